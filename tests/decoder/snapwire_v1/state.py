"""An entity's state, as both ends keep it."""

from dataclasses import dataclass
from typing import NamedTuple

from .arithmetic import ZERO, Vector

KINDS = ("body3", "body2", "mover3", "mover2", "empty")
ASLEEP = CROUCHING = 1 << 3
KINEMATIC = HAS_VELOCITY = 1 << 4
BLANK_MARK = 95


class Marks(NamedTuple):
    v: int = BLANK_MARK
    w: int = BLANK_MARK
    p: int = BLANK_MARK
    r: int = BLANK_MARK


class Memo(NamedTuple):
    first_trend: Vector = ZERO
    second_trend: Vector = ZERO
    span: int = 0
    marks: Marks = Marks()


BLANK_MEMO = Memo()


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
    memo: Memo = BLANK_MEMO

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

    @property
    def is_resting(self) -> bool:
        return self.kind == "empty" or (self.is_body and bool(self.switches & ASLEEP))
