"""The canonical prefix codes of `code-lengths.txt`."""

from functools import cache

from ..common.bits import Bits
from ..common.codes import SCHEMA, canonical


@cache
def rows() -> dict[str, list[str]]:
    lines = (line.split() for line in (SCHEMA / "code-lengths.txt").read_text().splitlines())
    return {words[0]: words[1:] for words in lines}


@cache
def code(table: str, row: int, column: int) -> dict[str, int]:
    return canonical(rows()[f"{table}/{row}"][column])


def symbol(bits: Bits, label: str, table: str, row: int, column: int) -> int:
    bits.meet(f"table {table}")
    return bits.word(label, f"symbol({table}, {row}, {column})", code(table, row, column))
