"""Packets that end with a CRC-32, or with its low half."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from .bits import Bits, require


@contextmanager
def checked(bits: Bits, length: int = 4) -> Iterator[None]:
    """Verifies the packet's last `length` bytes. What is read inside must be all that comes before them."""
    body, check = bits.packet[:-length], bits.packet[-length:]
    require(zlib.crc32(body).to_bytes(4, "little")[:length] == check, "the check is wrong")
    with bits.part(bits.left - 8 * length):
        yield
    bits.u("check", 8 * length)
