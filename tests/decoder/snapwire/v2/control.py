"""Sealed acks, pings and pongs, resets, and lists of versions."""

from ..common import control
from ..common.bits import Bits, require
from ..common.checksum import checked

RESET, VERSIONS = 4, 12
#: The first bytes that a sealed request and a sealed reply may hold.
SEALED = {8: (3, 5), 11: (6,)}


def read_control(bits: Bits) -> dict[str, object]:
    if bits.packet[:1] == bytes([RESET]):
        return control.read_control(bits)
    first = bits.u("first byte", 8)
    if first == VERSIONS:
        nonce, mask = bits.u("stream nonce", 32), bits.number("versions", 3)
        bits.finish()
        return {"stream": nonce, "versions": [n for n in range(mask.bit_length()) if mask >> n & 1]}
    require(first in SEALED, "the packet is not of this format")
    with checked(bits, 2):
        require(bits.packet[1] in SEALED[first], "the seal is around another kind of packet")
        return control.read_control(bits)
