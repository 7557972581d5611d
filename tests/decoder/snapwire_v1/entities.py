"""Which updates and removals apply, and what they do to a stream's entities."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .attributes import Inputs, Introduction
from .body import Change
from .state import State


class Applied(NamedTuple):
    name: str
    state: State
    #: Those that are not at their defaults.
    attributes: dict[str, object]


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
    input_count: int | None = None


class Entities:
    def __init__(self) -> None:
        self.live: dict[int, Entity] = {}
        self._mentioned: dict[int, int] = {}

    def would_apply(self, number: int, sequence: int) -> bool:
        return self._mentioned.get(number, -1) <= sequence

    def apply(self, change: Change, sequence: int, out: Outcome, meet: Callable[[str, bool], None]) -> None:
        number, mentioned = change.number, self._mentioned.get(change.number, -1)
        meet("an overtaken update", mentioned > sequence)
        if mentioned > sequence:
            return
        self._mentioned[number] = out.sequence = sequence
        if change.state is None:
            self.remove(number, out)
            return
        known = self.live.get(number)
        old_input = known.attributes.get("input") if known else None
        if change.introduction:
            if known and known.introduction == change.introduction:
                known.attributes = {}
            else:
                old_input = None
                meet("a reused number", mentioned >= 0)
                self._introduce(number, change.introduction, out)
        if entity := self.live.get(number):
            _edit(entity, change.attributes, old_input, out)
            attributes = {name: value for name, value in entity.attributes.items() if value not in (None, 0)}
            out.updates.append(Applied(entity.introduction.name, change.state, attributes))

    def remove(self, number: int, out: Outcome) -> None:
        if entity := self.live.pop(number, None):
            out.events.append(["removed", entity.introduction.name])

    def _introduce(self, number: int, introduction: Introduction, out: Outcome) -> None:
        self.remove(number, out)
        for other in [n for n, entity in self.live.items() if entity.introduction.name == introduction.name]:
            if self._mentioned[other] >= self._mentioned[number]:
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
        new = 0 if known is None else (inputs.latest_number - known) % 2**16
    if new or payloads[-1] != old_input:
        out.events += [["input", entity.introduction.name, payload] for payload in payloads[-max(new, 1) :]]
