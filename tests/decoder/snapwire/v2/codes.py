"""The prefix codes and families of `codes-v2.txt`."""

from functools import cache

from ..common.bits import Bits, require
from ..common.codes import SCHEMA, canonical

ESCAPE = 432
PLACES = 844


@cache
def lines(label: str) -> list[list[str]]:
    split = (line.split() for line in (SCHEMA / "codes-v2.txt").read_text().splitlines())
    return [words[1:] for words in split if words[0] == label]


@cache
def family(number: int) -> bytes:
    """The code of each place."""
    return bytes.fromhex("".join(lines("family")[number][1:]))


@cache
def code(number: int) -> dict[str, int]:
    return canonical(lines("code")[number - 1][0]) if number else {"": 0}


def read_symbol(bits: Bits, label: str, place: int, code_number: int) -> int:
    bits.meet("code 0", code_number == 0)
    symbol = bits.word(label, f"symbol({place})", code(code_number))
    if symbol == ESCAPE:
        bits.meet("an escape")
        symbol = bits.u(f"{label}: escaped", 9)
        require(symbol < ESCAPE, "an escaped symbol is out of range")
    return symbol
