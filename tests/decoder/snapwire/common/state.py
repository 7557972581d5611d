"""An entity's state, as both ends keep it."""

from dataclasses import dataclass

from .arithmetic import ZERO, Vector
from .bits import require
from .profile import Profile

KINDS = ("body3", "body2", "mover3", "mover2", "empty")
ASLEEP = CROUCHING = 1 << 3
KINEMATIC = HAS_VELOCITY = 1 << 4
MAX_HALF = 0x7BFF


@dataclass(frozen=True)
class State:
    time: int = 0
    switches: int = 0
    chart: int = 0
    p: Vector = ZERO
    r: Vector = ZERO
    v: Vector = ZERO
    w: Vector = ZERO
    a: Vector = ZERO

    @property
    def kind(self) -> str:
        return KINDS[self.switches & 7]

    @property
    def is_body(self) -> bool:
        return self.kind in ("body2", "body3")

    @property
    def is_mover(self) -> bool:
        return self.kind in ("mover2", "mover3")

    @property
    def is_flat(self) -> bool:
        return self.kind in ("body2", "mover2")

    def check_halves(self, profile: Profile) -> None:
        halves = []
        if profile.linear_velocity == "f16":
            halves += [self.v] if self.is_body or self.switches & HAS_VELOCITY else []
            halves += [self.w, self.a] if self.is_mover else []
        if profile.angular_velocity == "f16" and self.is_body:
            halves.append(self.w)
        require(all(abs(axis) <= MAX_HALF for vector in halves for axis in vector), "a half is not finite")
