"""The header and the body of a session's datagram."""

import struct
import zlib

from ..common.bits import Bits, require
from ..messages.frames import Ack, read_bitmap
from ..messages.parts import Parts, ack_parts
from ..v2.schema import Schema
from .commands import read_run

HEADER_BYTES = 5
WRAP = 2**15


def whole_number(low_bits: int, highest: int) -> int:
    nearest = highest + (low_bits - highest + WRAP // 2) % WRAP - WRAP // 2
    return nearest if nearest >= 0 else low_bits


def check_of(body: bytes, nonce: int, ticket: int, number: int, is_from_server: bool) -> int:
    return zlib.crc32(struct.pack("<IIQ", nonce, ticket, 2 * number + is_from_server) + body) % 2**24


def read_header(bits: Bits, nonce: int, ticket: int, highest: int, is_from_server: bool) -> int:
    """The datagram's whole number."""
    low, one, high = bits.u("number: low bits", 7), bits.flag("one"), bits.u("number: next bits", 8)
    number = whole_number(low + 128 * high, highest)
    check = check_of(bits.packet[HEADER_BYTES:], nonce, ticket, number, is_from_server)
    require(one and bits.u("check", 24) == check, "the check is wrong")
    bits.meet("a datagram's number above 127", number > 127)
    return number


def read_from_client(bits: Bits, schema: Schema) -> Parts:
    parts: Parts = {}
    if bits.flag("an ack of the stream follows"):
        parts["ack"] = ack_parts(Ack(bits.u("highest", 16), read_bitmap(bits)))
    if bits.flag("commands follow"):
        parts["commands"] = {"first_tick": bits.u("first tick", 12)} | read_run(bits, schema, has_views=True)
    return parts


def read_from_server(bits: Bits, schema: Schema) -> Parts:
    parts: Parts = {"tick": bits.count("tick", 16)}
    if bits.flag("a report follows"):
        report: Parts = {"buffered": bits.count("buffered", 2)}
        if bits.flag("an earliness follows"):
            bits.meet("an earliness")
            report["earliness"] = [bits.fitting("ticks ahead", 3, 16), bits.fitting("subticks", 7, 16)]
        parts["report"] = report
    if bits.flag("a fence follows"):
        parts["fence"] = bits.count("fence", 7)
    forwarded = [_read_forwarded(bits, schema) for _ in bits.each("forwarded commands follow")]
    return parts | ({"forwarded": forwarded} if forwarded else {})


def read_packets(bits: Bits) -> list[bytes]:
    lengths = [bits.number("length", 4) for _ in bits.each("a length follows")]
    bits.meet("several packets in a datagram", bool(lengths))
    bits.padding()
    packets = [bits.raw("packet", length) for length in lengths]
    require(bits.left > 0 or not lengths, "the last packet is missing")
    return [*packets, bits.rest("packet")] if bits.left else []


def _read_forwarded(bits: Bits, schema: Schema) -> Parts:
    player, run = bits.number("player", 3, 2**32 - 1), Bits(bits.string("commands"), bits.met)
    parts = {"player": player, "first_tick": run.count("first tick", 16)} | read_run(
        run, schema, has_views=False
    )
    run.finish()
    return parts
