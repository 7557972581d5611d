"""What a receiver keeps of states, fields and tunings, where equal neighbours count as one run."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from ..common.stream import MissingBaseline

T = TypeVar("T")


@dataclass
class Run(Generic[T]):
    first: int
    last: int
    value: T


class Runs(Generic[T]):
    """In the order of their packets."""

    def __init__(self, capacity: int) -> None:
        self.runs: list[Run[T]] = []
        self._capacity, self._has_dropped = capacity, False

    def up_to(self, sequence: int | None) -> int:
        """How many runs began in packets up to this one."""
        return 0 if sequence is None else sum(run.first <= sequence for run in self.runs)

    def newest(self, sequence: int | None, back: int = 0) -> T:
        """The newest value up to a packet, or one that is so many runs before it."""
        index = self.up_to(sequence) - 1 - back
        if index < 0:
            raise MissingBaseline("a baseline is not kept")
        return self.runs[index].value

    def would_split(self, sequence: int, value: T) -> bool:
        return any(run.first < sequence < run.last and run.value != value for run in self.runs)

    def keep(self, sequence: int, value: T, outgrown: int = 0) -> str:
        """Says what became of the value. If it begins a run, at least the `outgrown` oldest are dropped."""
        at = self.up_to(sequence)
        if at == 0 and (self._has_dropped or len(self.runs) == self._capacity):
            return "too old to keep"
        for run in self.runs[max(at - 1, 0) : at + 1]:
            if run.value == value:
                run.first, run.last = min(run.first, sequence), max(run.last, sequence)
                return "joining a run"
        dropped = max(outgrown, len(self.runs) + 1 - self._capacity, 0)
        self.runs.insert(at, Run(sequence, sequence, value))
        del self.runs[:dropped]
        self._has_dropped |= dropped > 0
        return (
            "beginning a run"
            if not dropped
            else "outgrowing others"
            if dropped == outgrown
            else "at the limit"
        )
