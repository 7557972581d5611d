"""A room's packet of messages."""

import struct
import zlib
from typing import NamedTuple

from ..common.bits import Bits, require, text
from ..common.checksum import checked
from ..json_format.items import from_base64
from ..messages.frames import Ack, Frame, read_ack, read_frame

FIRST_BYTE = 0x7F
TEXT_START, TEXT_END = b'{"t":"sw-messages","data":"', b'"}'


class Packet(NamedTuple):
    channel: int
    escort: bytes | None
    ack: Ack | None
    frame: Frame | None


def channel_id(senders_token: int, recipients_token: int) -> int:
    return zlib.crc32(struct.pack("<II", senders_token, recipients_token))


def unwrapped(packet: bytes) -> bytes:
    """The bytes of a packet of messages that came as text. Any other packet stays as it is."""
    if packet.startswith(TEXT_START) and packet.endswith(TEXT_END):
        return from_base64(text(packet[len(TEXT_START) : -len(TEXT_END)]))
    return packet


def read_packet(bits: Bits) -> Packet:
    with checked(bits):
        require(bits.u("first byte", 8) == FIRST_BYTE, "this is no packet of messages")
        channel = bits.u("channel id", 32)
        has_escort, has_ack, has_frame = map(bits.flag, ("an escort", "an ack", "a frame"))
        escort = bits.string("escort") if has_escort else None
        ack = read_ack(bits) if has_ack else None
        frame = read_frame(bits) if has_frame else None
        bits.finish()
    return Packet(channel, escort, ack, frame)
