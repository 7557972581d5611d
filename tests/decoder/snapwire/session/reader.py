"""Reads both directions of one client's session, as someone who sees every datagram."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ..common.bits import Bits, require
from ..messages.frames import read_ack, read_frame
from ..messages.inbox import Inbox
from ..messages.parts import Parts, frame_parts
from ..v2.schema import Schema
from .datagram import read_from_client, read_from_server, read_header, read_packets
from .handshake import ANSWER, HELLO, read_handshake, schema_of_terms
from .records import read_record


class Datagram(NamedTuple):
    parts: Parts
    #: Those of the stream.
    packets: list[bytes]


@dataclass
class Direction:
    highest: int = 0
    inbox: Inbox = field(default_factory=Inbox)


class SessionReader:
    def __init__(self) -> None:
        self.met: Counter[str] = Counter()
        self.nonce = self.ticket = 0
        self._schema: Schema = ()
        self._directions = (Direction(), Direction())

    def read(self, bits: Bits, is_from_server: bool) -> Datagram:
        """Raises `Malformed`, and then nothing has changed."""
        is_handshake = bits.packet[:1] == bytes([ANSWER if is_from_server else HELLO])
        datagram = self._handshake(bits) if is_handshake else self._session(bits, is_from_server)
        self.met += bits.met
        return datagram

    def _handshake(self, bits: Bits) -> Datagram:
        parts = read_handshake(bits)
        if parts["kind"] == "hello":
            self._schema = schema_of_terms(parts["terms"])
        elif parts["kind"] == "ticket" and (parts["nonce"], parts["ticket"]) != (self.nonce, self.ticket):
            self.nonce, self.ticket = parts["nonce"], parts["ticket"]
            self._directions = (Direction(), Direction())
        return Datagram(parts, [])

    def _session(self, bits: Bits, is_from_server: bool) -> Datagram:
        require(self.ticket != 0, "there is no session")
        direction = self._directions[is_from_server]
        number = read_header(bits, self.nonce, self.ticket, direction.highest, is_from_server)
        parts = (read_from_server if is_from_server else read_from_client)(bits, self._schema)
        ack = read_ack(bits) if bits.flag("an ack of frames follows") else None
        frame = read_frame(bits) if bits.flag("a frame follows") else None
        packets = read_packets(bits)
        direction.highest = max(direction.highest, number)
        parts |= frame_parts(
            ack, frame, direction.inbox, partial(read_record, is_from_server=is_from_server), bits
        )
        parts |= {"packets": [packet.hex() for packet in packets]} if packets else {}
        for key in parts:
            bits.meet(f"{key} from a {'server' if is_from_server else 'client'}")
        return Datagram(parts | {"kind": "session", "number": number}, packets)
