"""The canonical prefix codes of `code-lengths.txt`."""

from functools import cache
from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[3] / "schema"


@cache
def rows() -> dict[str, list[str]]:
    lines = (line.split() for line in (SCHEMA / "code-lengths.txt").read_text().splitlines())
    return {words[0]: words[1:] for words in lines}


@cache
def code(table: str, row: int, column: int) -> dict[str, int]:
    """The symbol of each code, which is written in the order of the stream."""
    lengths = [int(digit, 16) for digit in rows()[f"{table}/{row}"][column]]
    symbols = {}
    value, previous = -1, 0
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths)):
        value = (value + 1) << (length - previous)
        symbols[f"{value:0{length}b}"] = symbol
        previous = length
    return symbols
