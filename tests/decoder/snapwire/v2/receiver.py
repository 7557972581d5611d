"""A replaying receiver: it follows one sender, and sends nothing back."""

from ..common.bits import Bits, Malformed, require
from ..common.entities import Outcome
from ..common.profile import Profile
from ..common.stream import BaseReceiver, Ignored, MissingBaseline
from .control import read_control
from .header import LONG, OPENING, SHORT, Header, read_long, read_opening, read_short, trailer_length
from .stream import Stream

SEALED_REPLY = 11


class Receiver(BaseReceiver[Stream]):
    def __init__(self, profile: Profile | None = None) -> None:
        """Without a profile it takes each stream's own, as a session's client does."""
        super().__init__()
        self.profile = profile

    def _receive(self, first: int, bits: Bits) -> Outcome:
        if first not in (OPENING, LONG) and first < SHORT:
            bits.meet("a pong", first == SEALED_REPLY)
            read_control(bits)
            return Outcome()
        try:
            with bits.part(bits.left - 8 * trailer_length(bits.packet)):
                return self._read_state(bits, *self._read_header(first, bits))
        except Ignored as reason:
            bits.meet(f"ignored: {reason}")
            return Outcome()

    def _read_header(self, first: int, bits: Bits) -> tuple[Stream, Header]:
        stream = self.stream
        if first == OPENING:
            bits.meet("an opening header")
            header, profile, sender, schema = read_opening(bits)
            require(self.profile in (None, profile), "the profile differs")
            if (stream is None or stream.nonce != header.nonce) and not self._is_old(header.nonce):
                stream = Stream(header.nonce, profile=profile, sender=sender, schema=schema)
        elif first == LONG:
            header = read_long(bits)
        else:
            bits.meet("a short header")
            kept = {a: roster.header for a, roster in stream.rosters.items()} if stream else {}
            try:
                header = read_short(bits, kept)
            except Malformed:
                raise Ignored("a short header that cannot be followed") from None
        if stream is None or stream.nonce != header.nonce:
            raise Ignored("a packet of another stream")
        return stream, header

    def _read_state(self, bits: Bits, stream: Stream, header: Header) -> Outcome:
        sequence = header.sequence
        if not stream.takes(sequence, header.horizon, bits):
            raise Ignored("a sequence or a horizon that does not fit")
        try:
            body = stream.read(bits, header)
        except MissingBaseline:
            if stream.is_late(sequence):
                raise Ignored("a late packet that lacks a baseline") from None
            raise
        outcome = self._accept(stream, sequence, bits)
        if body.parcel:
            outcome.sequence = sequence
        stream.keep(body, bits)
        for mark in body.marks:
            stream.entities.apply(stream.entry(body, mark), sequence, outcome, bits.meet)
        return outcome
