"""The headers of state packets, and their check."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..common.arithmetic import limit
from ..common.bits import Bits, log2, require
from ..common.profile import Profile, read_profile
from ..common.stream import KEPT_PACKETS, MAX_SEQUENCE, MAX_WIRE_TIME
from .schema import Schema, read_schema

OPENING, LONG, SHORT = 1, 7, 0x80
MOST_BYTES_WITHOUT_TRAILER = 1500
K = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Header:
    nonce: int
    sequence: int
    time: int
    horizon: int | None = None
    #: Whether the horizon is an anchor.
    is_short: bool = False
    #: `P`, `T` and `J`.
    period: int = 1
    duration: int = 0
    jitter: int = 0

    def __post_init__(self) -> None:
        is_in_range = self.sequence <= MAX_SEQUENCE and abs(self.time) <= MAX_WIRE_TIME
        require(is_in_range, "the header is out of range")


class Opening(NamedTuple):
    header: Header
    profile: Profile
    sender: str
    schema: Schema


def trailer_length(packet: bytes) -> int:
    return 2 if len(packet) > MOST_BYTES_WITHOUT_TRAILER else 0


def check_offset(packet: bytes) -> int:
    return {OPENING: 6, LONG: 5}.get(packet[0], 1)


def check_of(packet: bytes, nonce: int, sequence: int) -> bytes:
    """The two bytes for the header, and the two for a trailer."""
    x = ((nonce << 32) ^ (sequence >> 16)) * K % 2**64
    y = (x ^ (x >> 32)) * K % 2**64
    seed = sequence * (nonce | 1) + (y >> 32) + 256 * packet[0]
    covered = packet[check_offset(packet) + 2 : len(packet) - trailer_length(packet)]
    return (seed % 2**32 ^ zlib.crc32(covered)).to_bytes(4, "little")


def read_opening(bits: Bits) -> Opening:
    bits.u("first byte", 8)
    require(bits.u("version", 8) == 2, "the version is not 2")
    return Opening(_absolute(bits), read_profile(bits), bits.name("sender"), read_schema(bits))


def read_long(bits: Bits) -> Header:
    bits.u("first byte", 8)
    header = _absolute(bits)
    d = bits.number("d", 6, header.sequence)
    bits.meet("a long header with a horizon" if d else "a long header without a horizon")
    return Header(header.nonce, header.sequence, header.time, header.sequence - d if d else None)


def read_short(bits: Bits, kept: Mapping[int, Header]) -> Header:
    """`kept` has the newest received packet for each sequence modulo 128."""
    a, _, _ = bits.u("a", log2(KEPT_PACKETS)), bits.flag("one"), bits.u("check", 16)
    require(a in kept, "there is no anchor")
    anchor = kept[a]
    period = anchor.period + bits.signed("change of P", 0, 1 - anchor.period, 63 - anchor.period)
    order = log2(anchor.jitter // 4 + 1)
    m = bits.signed("m", order)
    bits.meet("jitter", order > 0)
    elapsed = (2 * anchor.duration * period + anchor.period) // (2 * anchor.period) + m
    jitter = anchor.jitter - (anchor.jitter + 3) // 4 + min(abs(m), anchor.jitter + 8, 4096)
    sequence, time, duration = anchor.sequence + period, anchor.time + elapsed, limit(elapsed, 0, 65535)
    return _checked(
        bits, Header(anchor.nonce, sequence, time, anchor.sequence, True, period, duration, jitter)
    )


def _absolute(bits: Bits) -> Header:
    nonce, _ = bits.u("nonce", 32), bits.u("check", 16)
    return _checked(bits, Header(nonce, bits.number("sequence", 12), bits.signed("time", 20)))


def _checked(bits: Bits, header: Header) -> Header:
    packet, at = bits.packet, check_offset(bits.packet)
    found = packet[at : at + 2] + packet[len(packet) - trailer_length(packet) :]
    require(check_of(packet, header.nonce, header.sequence).startswith(found), "the check is wrong")
    bits.meet("a trailer", trailer_length(packet) > 0)
    bits.meet("a sequence above 2^16", header.sequence >> 16 > 0)
    return header
