"""A replaying receiver: it follows one sender, and sends nothing back."""

from dataclasses import dataclass, field

from ..common.bits import Bits, require
from ..common.control import read_control
from ..common.entities import Entry, Outcome
from ..common.profile import Profile
from ..common.stream import KEPT_PACKETS, BaseReceiver, BaseStream, MissingBaseline
from ..common.values import values_of
from .body import Change, Walk
from .header import Header, read_anchor, read_long, read_opening, read_short
from .state import State

KEPT_STATES = 30
SPARE_STATES = 4


@dataclass
class Stream(BaseStream):
    tag: int | None = None
    previous_tag: int | None = None
    headers: dict[int, Header] = field(default_factory=dict)
    history: dict[int, dict[int, State]] = field(default_factory=dict)
    #: The entity numbers that have had a state dropped.
    trimmed: set[int] = field(default_factory=set)

    def has_tag(self, tag: int) -> bool:
        return tag != self.previous_tag if self.tag is None else tag == self.tag

    def keep(self, change: Change, state: State, sequence: int, bits: Bits) -> None:
        states = self.history.setdefault(change.number, {})
        if change.number in self.trimmed and sequence < min(states):
            bits.meet("a state too old to keep")
            return
        older = sum(kept < (change.baseline or 0) for kept in states)
        states[sequence] = state
        outgrown = older > SPARE_STATES and self.entities.would_apply(change.number, sequence)
        bits.meet("an outgrown state", outgrown)
        if outgrown or len(states) > KEPT_STATES:
            del states[min(states)]
            self.trimmed.add(change.number)


class Receiver(BaseReceiver[Stream]):
    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.profile = profile

    def _receive(self, first: int, bits: Bits) -> Outcome:
        stream, tag, header = self.stream, None, None
        if first == 1:
            bits.meet("an opening header")
            nonce, profile, _, header = read_opening(bits)
            require(profile == self.profile, "the profile differs")
            if self._is_old(nonce):
                return Outcome()
            if stream is None or stream.nonce != nonce:
                stream = Stream(nonce, previous_tag=stream.tag if stream else None)
        elif first == 2:
            bits.meet("a long header")
            tag, header = read_long(bits)
        elif first >= 0x80:
            bits.meet("a short header")
            tag, anchor = read_anchor(bits)
            if stream and stream.has_tag(tag):
                header = read_short(bits, anchor, stream.headers)
        else:
            bits.meet("a pong", first == 6)
            read_control(bits)
        if stream is None or header is None or (tag is not None and not stream.has_tag(tag)):
            return Outcome()
        outcome = self._read_state(bits, stream, header)
        if tag is not None:
            stream.tag = tag
        return outcome

    def _read_state(self, bits: Bits, stream: Stream, header: Header) -> Outcome:
        sequence = header.sequence
        if not stream.takes(sequence, header.horizon, bits):
            return Outcome()
        try:
            changes = Walk(bits, self.profile, header, stream.history).changes()
        except MissingBaseline:
            if not stream.is_late(sequence):
                raise
            bits.meet("a late packet whose baseline is gone")
            return Outcome()
        bits.meet("several packets a tick", any(kept.time == header.time for kept in stream.headers.values()))

        outcome = self._accept(stream, sequence, bits)
        stream.headers[sequence] = header
        stream.headers = {n: kept for n, kept in stream.headers.items() if n > sequence - KEPT_PACKETS}
        for change in changes:
            if change.state:
                stream.keep(change, change.state, sequence, bits)
            values = values_of(change.state, self.profile) if change.state else None
            entry = Entry(
                change.number, values, change.introduction, change.attributes, header.is_out_of_range
            )
            stream.entities.apply(entry, sequence, outcome, bits.meet)
        return outcome
