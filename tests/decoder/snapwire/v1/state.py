"""A state with its memo."""

from dataclasses import dataclass
from typing import NamedTuple

from ..common import state
from ..common.arithmetic import ZERO, Vector
from ..common.state import ASLEEP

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
class State(state.State):
    memo: Memo = BLANK_MEMO

    @property
    def is_resting(self) -> bool:
        return self.kind == "empty" or (self.is_body and bool(self.switches & ASLEEP))
