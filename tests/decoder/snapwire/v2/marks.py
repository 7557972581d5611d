"""Marks: all that the entries of a roster have besides motions and fields."""

from dataclasses import dataclass, field, replace
from enum import IntFlag

from ..common.attributes import Introduction, read_attributes, read_introduction
from ..common.bits import Bits, require
from ..common.profile import Profile
from ..common.state import State
from ..common.stream import MAX_WIRE_TIME
from .full import FullStates
from .header import Header
from .transfers import TransferId, read_id

Mask = IntFlag("Mask", "REMOVED BASELINE TIME INTRODUCED ATTRIBUTES FULL")
#: With attributes, the bit of a removal calls for references.
REFERENCES = Mask.REMOVED | Mask.ATTRIBUTES


@dataclass
class Mark:
    """What is known of an entry. An entry without a mark has one that says nothing new."""

    number: int
    time: int
    #: The newest packet that its baselines may come from.
    reach: int | None
    is_removal: bool = False
    is_out_of_range: bool = False
    introduction: Introduction | None = None
    attributes: dict[str, object] = field(default_factory=dict)
    references: dict[str, TransferId] = field(default_factory=dict)
    full: State | None = None


class Marks:
    """Reads the marks of one packet."""

    def __init__(self, bits: Bits, header: Header, profile: Profile) -> None:
        self.bits, self.header, self.full_states = bits, header, FullStates(bits, profile)
        self._time, self._distance = header.time, 0
        self._mask, self._name = Mask.INTRODUCED | Mask.FULL, ""

    def read(self, numbers: list[int], has_marks: bool) -> list[Mark]:
        marks: list[Mark] = []
        while has_marks and self.bits.flag("a mark follows"):
            index = len(marks) + self.bits.number("entries passed over", 0)
            require(index < len(numbers), "a mark is for no entry")
            marks += map(self._plain, numbers[len(marks) : index])
            if not self.bits.flag("same mask"):
                self._mask = Mask(self.bits.u("mask", 6))
            marks.append(
                self._removal(numbers[index]) if self._mask == Mask.REMOVED else self._update(numbers[index])
            )
        return [*marks, *map(self._plain, numbers[len(marks) :])]

    def _plain(self, number: int) -> Mark:
        horizon = self.header.horizon
        return Mark(number, self._time, None if horizon is None else horizon - self._distance)

    def _removal(self, number: int) -> Mark:
        is_out_of_range = self.bits.flag("out of range")
        self.bits.meet("an entity out of range" if is_out_of_range else "a despawn")
        return replace(self._plain(number), is_removal=True, is_out_of_range=is_out_of_range)

    def _update(self, number: int) -> Mark:
        bits, mask = self.bits, self._mask
        require(Mask.REMOVED not in mask or REFERENCES in mask, "a removal has other bits")
        require(Mask.INTRODUCED not in mask or Mask.FULL in mask, "an introduction has no full state")
        if Mask.BASELINE in mask:
            bits.meet("a baseline distance")
            self._distance = bits.number("baseline distance", 1)
        if Mask.TIME in mask:
            bits.meet("another time")
            self._time += bits.signed("time", 8)
            require(abs(self._time) <= MAX_WIRE_TIME, "a time is out of range")
        mark = self._plain(number)
        if Mask.INTRODUCED in mask:
            mark.introduction = read_introduction(bits, self._name)
            self._name = mark.introduction.name
        if Mask.ATTRIBUTES in mask:
            mark.attributes = read_attributes(bits)
        if REFERENCES in mask:
            for name in ("data", "description"):
                if bits.flag(f"a reference for the {name}"):
                    bits.meet(f"a reference for the {name}")
                    require(name not in mark.attributes, f"the {name} comes twice")
                    mark.references[name] = read_id(bits)
        if Mask.FULL in mask:
            state = self.full_states.read(self._time)
            mark.full = replace(state, time=self.header.time) if state.kind == "empty" else state
        return mark
