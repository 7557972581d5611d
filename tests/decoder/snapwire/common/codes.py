"""Canonical prefix codes."""

from pathlib import Path

SCHEMA = Path(__file__).resolve().parents[4] / "schema"


def canonical(digits: str) -> dict[str, int]:
    """The symbol of each word, which is written in the order of the stream. A length of 0 gives no word."""
    symbols = {}
    value, previous = -1, 0
    for length, symbol in sorted((int(digit, 16), symbol) for symbol, digit in enumerate(digits)):
        if length:
            value = (value + 1) << (length - previous)
            symbols[f"{value:0{length}b}"] = symbol
            previous = length
    return symbols
