"""The symbols of a motion."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..common.arithmetic import ZERO, Vector, add, subtract
from ..common.bits import Bits
from ..common.profile import Profile
from ..common.state import State
from .codes import read_symbol
from .parameters import Parameters
from .predict import Head, Prediction, Residuals, seconds
from .residuals import FLAT_ANGULAR, level, linear_axes, read_residual

WAKING = 1


def hint_of(u: Vector, up: int) -> int:
    s, z = abs(u[0]) | abs(u[1]) | abs(u[2]), u[up]
    speed = min(((s % 2**31).bit_length() + 1) // 2, 7)
    return 4 * speed + (0 if abs(z) <= 1 else 1 if abs(z) <= s // 16 else 2 if z < 0 else 3)


@dataclass
class Motion:
    bits: Bits
    profile: Profile
    parameters: Parameters
    base: State
    #: Raises if the earlier state is not kept.
    earlier: Callable[[], State]
    time: int

    def read(self) -> State:
        bits, base, up = self.bits, self.base, self.parameters.up
        linear, hint = self.profile.linear_velocity is not None, 0
        if linear:
            is_waking = base.v == ZERO and seconds(base.time, self.time).value > 0.25
            hint = WAKING if is_waking else hint_of(base.v, up)
        head = Head.of(self._symbol("H", hint))
        if not linear and head.mode < 2:
            hint = hint_of(subtract(base.p, self.earlier().p), up)
        bits.meet(f"motion of {base.kind}")
        bits.meet(f"up {'xyz'[up]} in {2 if base.is_flat else 3}D")
        for choice in ("mode", "still", "surprise"):
            bits.meet(f"{choice} {getattr(head, choice)}")
        prediction = Prediction(
            self.profile, self.parameters, base, self.earlier, self.time, head, hint == WAKING, bits.meet
        )
        state = prediction.state(self._residuals(head, hint, linear))
        return self._with_fall_and_air(state, head) if linear and base.is_mover else state

    def _symbol(self, label: str, place: int) -> int:
        return read_symbol(self.bits, label, place, self.parameters.code(self.base.switches & 7, place))

    def _residuals(self, head: Head, hint: int, linear: bool) -> Residuals:
        spins = self.base.is_body and self.profile.angular_velocity is not None
        s1 = self._symbol("S1", 32 * (1 + head.mode) + hint)
        s2 = self._symbol("S2", 168 + 169 * head.still + level(s1))
        symbols = {"v" if linear else "p": s1, "w" if spins else "r": s2}
        if linear:
            symbols["p"] = self._symbol("S3", 506 + level(s1))
        if spins:
            symbols["r"] = self._symbol("S4", 675 + level(s2))
        axes, residuals = linear_axes(self.parameters.up, self.base.is_flat), dict.fromkeys("vwpr", ZERO)
        for name, symbol in symbols.items():
            is_angle = self.base.is_flat and name in "wr"
            residuals[name] = read_residual(self.bits, f"R{name}", symbol, FLAT_ANGULAR if is_angle else axes)
        return Residuals(**residuals)

    def _with_fall_and_air(self, state: State, head: Head) -> State:
        up = self.parameters.up

        def part(name: str, choice: int, from_v: Vector, old: Vector, place: int) -> Vector:
            self.bits.meet(f"{name} velocity {choice}")
            if choice < 3:
                return (ZERO, from_v, old)[choice]
            return add(
                from_v, read_residual(self.bits, name, self._symbol(name, place), linear_axes(up, False))
            )

        s = self._symbol("fall and air", 162 + 2 * min(head.mode, 2) + any(self.base.w))
        vertical = tuple(speed if axis == up else 0 for axis, speed in enumerate(state.v))
        w = part("fall", s % 4, vertical, self.base.w, 160)
        return replace(state, w=w, a=part("air", s // 4 % 4, subtract(state.v, w), self.base.a, 161))
