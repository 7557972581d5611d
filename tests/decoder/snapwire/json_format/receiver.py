"""A replaying receiver of a stream in JSON."""

from dataclasses import dataclass, field

from ..common.attributes import Introduction
from ..common.bits import Bits
from ..common.entities import Entry, Outcome
from ..common.stream import BaseReceiver, BaseStream
from .items import items_of, parse_message


@dataclass(kw_only=True)
class Stream(BaseStream):
    sender: str
    #: JSON has no entity numbers, so each name is given one for good.
    numbers: dict[str, int] = field(default_factory=dict)

    def number(self, name: str) -> int:
        return self.numbers.setdefault(name, len(self.numbers))


class Receiver(BaseReceiver[Stream]):
    """Reads only the messages that have a stream header."""

    def _receive(self, first: int, bits: Bits) -> Outcome:
        message, stream = parse_message(bits.packet), self.stream
        if message["t"] != "state" or not (header := message.get("sw")):
            return Outcome()
        nonce, sequence, items = header["id"], message["n"], items_of(message)
        if header.get("open") and (stream is None or stream.nonce != nonce) and not self._is_old(nonce):
            stream = Stream(nonce, sender=header["from"])
        if stream is None or stream.nonce != nonce or not stream.takes(sequence, None, bits):
            return Outcome()
        is_far = header.get("far", False)
        entries = [Entry(stream.number(name), None, None, {}, is_far) for name in message.get("gone") or []]
        for name, incarnation, values, attributes in items:
            attributes |= {"owner": None} if attributes["owner"] == stream.sender else {}
            entries.append(Entry(stream.number(name), values, Introduction(name, incarnation), attributes))
        outcome = self._accept(stream, sequence, bits)
        for entry in entries:
            stream.entities.apply(entry, sequence, outcome, bits.meet)
        return outcome
