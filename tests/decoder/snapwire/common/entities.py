"""Which updates and removals apply, and what they do to a stream's entities."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .attributes import Inputs, Introduction
from .values import Values

KEPT_TOMBSTONES = 4096


class Entry(NamedTuple):
    """An update, or without values a removal."""

    number: int
    values: Values | None
    introduction: Introduction | None
    attributes: dict[str, object]
    #: Whether a removed entity still exists.
    is_out_of_range: bool = False
    #: All that are set, if they have changed.
    fields: dict[str, object] | None = None


class Applied(NamedTuple):
    name: str
    values: Values
    #: Those that are not at their defaults.
    attributes: dict[str, object]
    fields: dict[str, object]


@dataclass
class Outcome:
    """What a packet did. It has a sequence if it was the newest state packet, or some of it applied."""

    sequence: int | None = None
    events: list[list[object]] = field(default_factory=list)
    updates: list[Applied] = field(default_factory=list)


@dataclass
class Entity:
    introduction: Introduction
    attributes: dict[str, object] = field(default_factory=dict)
    fields: dict[str, object] = field(default_factory=dict)
    input_count: int | None = None
    #: That of its last update.
    sequence: int = 0


class Tombstones:
    """For each name that was lately removed, the sequence of its entity's last update."""

    def __init__(self) -> None:
        self._sequences: dict[str, int] = {}
        self._order: deque[tuple[str, int]] = deque()

    def add(self, name: str, sequence: int) -> None:
        if self._sequences.get(name, -1) >= sequence:
            return
        self._sequences[name] = sequence
        self._order.append((name, sequence))
        if len(self._order) > KEPT_TOMBSTONES:
            name, sequence = self._order.popleft()
            if self._sequences[name] == sequence:
                del self._sequences[name]

    def buries(self, name: str, sequence: int) -> bool:
        return self._sequences.get(name, -1) > sequence


class Entities:
    def __init__(self) -> None:
        self.live: dict[int, Entity] = {}
        self._mentioned: dict[int, int] = {}
        self._tombstones = Tombstones()

    def would_apply(self, number: int, sequence: int) -> bool:
        return self._mentioned.get(number, -1) <= sequence

    def apply(self, entry: Entry, sequence: int, out: Outcome, meet: Callable[[str, bool], None]) -> None:
        number, mentioned = entry.number, self._mentioned.get(entry.number, -1)
        meet("an overtaken update", mentioned > sequence)
        if mentioned > sequence:
            return
        self._mentioned[number] = out.sequence = sequence
        if entry.values is None:
            self._bury(number, out, "out of range" if entry.is_out_of_range else "removed")
            return
        known = self.live.get(number)
        old_input = known.attributes.get("input") if known else None
        if entry.introduction:
            if known and known.introduction == entry.introduction:
                known.attributes = {}
            else:
                old_input = None
                meet("a reused number", mentioned >= 0)
                self._introduce(number, entry.introduction, sequence, out)
        if entity := self.live.get(number):
            entity.sequence = sequence
            entity.fields = entity.fields if entry.fields is None else entry.fields
            _edit(entity, entry.attributes, old_input, out)
            attributes = {name: value for name, value in entity.attributes.items() if value not in (None, 0)}
            out.updates.append(Applied(entity.introduction.name, entry.values, attributes, entity.fields))

    def remove(self, number: int, out: Outcome, event: str = "removed") -> None:
        if entity := self.live.pop(number, None):
            out.events.append([event, entity.introduction.name])

    def _bury(self, number: int, out: Outcome, event: str = "removed") -> None:
        if entity := self.live.get(number):
            self._tombstones.add(entity.introduction.name, entity.sequence)
        self.remove(number, out, event)

    def _introduce(self, number: int, introduction: Introduction, sequence: int, out: Outcome) -> None:
        self._bury(number, out)
        if self._tombstones.buries(introduction.name, sequence):
            return
        for other in [n for n, entity in self.live.items() if entity.introduction.name == introduction.name]:
            if self.live[other].sequence >= sequence:
                return
            self.remove(other, out)
        self.live[number] = Entity(introduction)
        out.events.append(["spawned", introduction.name])


def _edit(entity: Entity, fields: dict[str, object], old_input: object, out: Outcome) -> None:
    """Sets attributes, and hands out the inputs that are new."""
    entity.attributes |= fields
    known, new = entity.input_count, 0
    entity.input_count = known or 0
    payloads = [entity.attributes.get("input")]
    if isinstance(inputs := fields.get("input"), Inputs):
        entity.input_count, payloads = inputs.latest_number, [*inputs.payloads]
        entity.attributes["input"] = payloads[-1]
        if known is not None:
            new = (inputs.latest_number - known) % 2**16
        elif inputs.latest_number == 0:
            return
        elif len(payloads) > 1:
            new = len(payloads)
    if new or payloads[-1] != old_input:
        out.events += [["input", entity.introduction.name, payload] for payload in payloads[-max(new, 1) :]]
