"""A replaying receiver: it follows one sender, and sends nothing back."""

from collections import Counter
from dataclasses import dataclass, field

from .bits import Bits, require
from .body import Change, MissingBaseline, Walk
from .control import read_control
from .entities import Entities, Outcome
from .header import Header, read_anchor, read_long, read_opening, read_short
from .profile import Profile
from .state import State

KEPT_PACKETS = 128
KEPT_STATES = 30
SPARE_STATES = 4
KEPT_NONCES = 8
MAX_AHEAD = 32767
MAX_BEHIND = 32703


@dataclass
class Stream:
    nonce: int
    tag: int | None = None
    previous_tag: int | None = None
    received: set[int] = field(default_factory=set)
    headers: dict[int, Header] = field(default_factory=dict)
    history: dict[int, dict[int, State]] = field(default_factory=dict)
    #: The entity numbers that have had a state dropped.
    trimmed: set[int] = field(default_factory=set)
    entities: Entities = field(default_factory=Entities)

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


class Receiver:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.stream: Stream | None = None
        self.met: Counter[str] = Counter()
        self._old_nonces: list[int] = []

    def receive(self, packet: bytes, bits: Bits | None = None) -> Outcome:
        """Raises `Malformed`, and then nothing has changed. Pass `bits` to see the packet's fields."""
        require(bool(packet), "the packet is empty")
        bits = bits or Bits(packet)
        outcome = self._receive(packet[0], bits)
        self.met += bits.met
        return outcome

    def _receive(self, first: int, bits: Bits) -> Outcome:
        stream, tag, header = self.stream, None, None
        if first == 1:
            bits.meet("an opening header")
            nonce, profile, _, header = read_opening(bits)
            require(profile == self.profile, "the profile differs")
            if nonce in self._old_nonces[-KEPT_NONCES:]:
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
        sequence, highest = header.sequence, max(stream.received, default=header.sequence - 1)
        bits.meet("a duplicate", sequence in stream.received)
        strange = header.horizon is not None and header.horizon not in stream.received
        if strange or sequence in stream.received or highest - sequence > MAX_BEHIND:
            return Outcome()
        require(sequence - highest <= MAX_AHEAD, "the sequence is too far ahead")
        try:
            changes = Walk(bits, self.profile, header, stream.history).changes()
        except MissingBaseline:
            if sequence > highest:
                raise
            bits.meet("a late packet whose baseline is gone")
            return Outcome()
        bits.meet("a late packet", sequence < highest)
        bits.meet("a gap", sequence > highest + 1)
        bits.meet("several packets a tick", any(kept.time == header.time for kept in stream.headers.values()))

        outcome = Outcome(sequence if sequence > highest else None, is_out_of_range=header.is_out_of_range)
        if self.stream and self.stream is not stream:
            bits.meet("a restart")
            self._old_nonces.append(self.stream.nonce)
            outcome.events.append(["restarted"])
            for number in list(self.stream.entities.live):
                self.stream.entities.remove(number, outcome)
        self.stream = stream
        stream.received.add(sequence)
        stream.headers[sequence] = header
        stream.headers = {n: kept for n, kept in stream.headers.items() if n > sequence - KEPT_PACKETS}
        for change in changes:
            if change.state:
                stream.keep(change, change.state, sequence, bits)
            stream.entities.apply(change, sequence, outcome, bits.meet)
        return outcome
