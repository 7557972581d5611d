"""What a replaying receiver does with the streams of its sender, in every format."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .bits import Bits, Malformed, require
from .entities import Entities, Outcome

MAX_SEQUENCE = 2**53
MAX_WIRE_TIME = 2**52 // 250 + 1
KEPT_PACKETS = 128
KEPT_NONCES = 8
MAX_AHEAD = 32767
MAX_BEHIND = 32703


class Ignored(Exception):
    """The packet is sound, but the receiver does not read it."""


class MissingBaseline(Malformed):
    """Is no fault in a late packet."""


@dataclass
class BaseStream:
    nonce: int
    received: set[int] = field(default_factory=set)
    entities: Entities = field(default_factory=Entities)

    def is_late(self, sequence: int) -> bool:
        return sequence < max(self.received, default=sequence)

    def takes(self, sequence: int, horizon: int | None, bits: Bits) -> bool:
        """Whether a packet is read any further than its header."""
        highest = max(self.received, default=sequence)
        bits.meet("a duplicate", sequence in self.received)
        if horizon is not None and horizon not in self.received:
            return False
        require(sequence - highest <= MAX_AHEAD, "the sequence is too far ahead")
        return sequence not in self.received and highest - sequence <= MAX_BEHIND


S = TypeVar("S", bound=BaseStream)


class BaseReceiver(Generic[S]):
    """Follows one sender, and sends nothing back."""

    def __init__(self) -> None:
        self.stream: S | None = None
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
        raise NotImplementedError

    def _is_old(self, nonce: int) -> bool:
        return nonce in self._old_nonces[-KEPT_NONCES:]

    def _accept(self, stream: S, sequence: int, bits: Bits) -> Outcome:
        """Counts a packet as received. Its stream replaces any other."""
        bits.meet("a late packet", stream.is_late(sequence))
        bits.meet("a gap", sequence > max(stream.received, default=sequence) + 1)
        outcome = Outcome(None if stream.is_late(sequence) else sequence)
        if self.stream and self.stream is not stream:
            bits.meet("a restart")
            self._old_nonces.append(self.stream.nonce)
            outcome.events.append(["restarted"])
            for number in list(self.stream.entities.live):
                self.stream.entities.remove(number, outcome)
        self.stream = stream
        stream.received.add(sequence)
        return outcome
