"""Frames, their acks, and bitmaps."""

from typing import NamedTuple

from ..common.bits import Bits, require

MAX_RECORD = 262656
MAX_BITMAP = 512


class Piece(NamedTuple):
    is_reliable: bool
    #: None if the piece is both whole and unreliable.
    record: int | None
    #: That of the record.
    length: int
    offset: int
    data: bytes


class Frame(NamedTuple):
    number: int
    pieces: list[Piece]


class Ack(NamedTuple):
    highest: int
    bitmap: bytes


def read_frame(bits: Bits) -> Frame:
    frame, last = Frame(bits.count("frame number", 7), []), None
    for _ in bits.each("a piece follows"):
        piece = _read_piece(bits, last)
        frame.pieces.append(piece)
        last = last if piece.record is None else piece.record
    return frame


def read_ack(bits: Bits) -> Ack:
    return Ack(bits.count("highest frame", 7), read_bitmap(bits))


def read_bitmap(bits: Bits) -> bytes:
    if not bits.flag("bitmap: a list of gaps"):
        bits.meet("a bitmap as bytes")
        return bits.string("bitmap", MAX_BITMAP)
    bits.meet("a bitmap as a list")
    length = bits.number("bitmap: length less one", 2, MAX_BITMAP - 1) + 1
    bitmap, index = (1 << 8 * length) - 1, -1
    for _ in bits.each("a clear bit follows"):
        bits.meet("a clear bit in a list")
        index += 1 + bits.number("set bits", 3)
        require(index < 8 * length, "a clear bit is past the bitmap")
        bitmap ^= 1 << index
    return bitmap.to_bytes(length, "little")


def _read_piece(bits: Bits, last: int | None) -> Piece:
    is_reliable, is_whole, record = bits.flag("reliable"), bits.flag("whole"), None
    bits.meet(f"{'all' if is_whole else 'part'} of {'a reliable' if is_reliable else 'an unreliable'} record")
    if is_reliable or not is_whole:
        if bits.flag("next record"):
            bits.meet("the next record")
            require(last is not None, "no record number comes before")
            record = (last or 0) + 1
        else:
            record = bits.count("record number", 7)
    length, offset = (0, 0) if is_whole else (bits.count("record length", 12), bits.count("offset", 12))
    data = bits.string("piece")
    length = len(data) if is_whole else length
    require(offset < offset + len(data) <= length <= MAX_RECORD, "a piece is not within its record")
    return Piece(is_reliable, record, length, offset, data)
