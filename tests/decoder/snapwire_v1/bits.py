"""The fields of "Notation"."""

import struct
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .codes import code

T = TypeVar("T")


class Malformed(Exception):
    """The input breaks the specification."""


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise Malformed(fault)


class Field(NamedTuple):
    label: str
    coding: str
    bits: str
    value: object


class Bits:
    """Reads a packet. Keeps each field that it read, and counts the parts of the format that were `met`."""

    def __init__(self, packet: bytes) -> None:
        self._bits = "".join(f"{byte:08b}"[::-1] for byte in packet)
        self._at = 0
        self.fields: list[Field] = []
        self.met: Counter[str] = Counter()

    def meet(self, feature: str, condition: bool = True) -> None:
        if condition:
            self.met[feature] += 1

    def u(self, label: str, width: int) -> int:
        return self._field(label, f"u({width})", lambda: self._u(width))

    def flag(self, label: str) -> bool:
        return self._field(label, "flag", lambda: self._u(1)) == 1

    def number(self, label: str, k: int, most: int = 2**63) -> int:
        value = self._field(label, f"number({k})", lambda: self._number(k))
        require(value <= most, f"{label} is over {most}")
        return value

    def signed(self, label: str, k: int) -> int:
        def read() -> int:
            n = self._number(k)
            return -(n + 1) // 2 if n % 2 else n // 2

        return self._field(label, f"signed({k})", read)

    def string(self, label: str, most: int) -> bytes:
        length = self.number(f"{label}: length", 2, most)
        return self._field(label, f"{length} × u(8)", lambda: bytes(self._u(8) for _ in range(length)))

    def name(self, label: str) -> str:
        return text(self.string(label, 255))

    def f64(self, label: str) -> float:
        return self._field(
            label, "f64", lambda: float(*struct.unpack("<d", self._u(64).to_bytes(8, "little")))
        )

    def symbol(self, label: str, table: str, row: int, column: int) -> int:
        def read() -> int:
            symbols, word = code(table, row, column), ""
            while word not in symbols:
                word += str(self._u(1))
            return symbols[word]

        self.meet(f"table {table}")
        return self._field(label, f"symbol({table}, {row}, {column})", read)

    def finish(self) -> None:
        require(self.u("padding", -self._at % 8) == 0, "the padding is not zero")
        require(self._at == len(self._bits), "bytes follow the last field")

    def _field(self, label: str, coding: str, read: Callable[[], T]) -> T:
        start = self._at
        value = read()
        if self._at > start:
            self.fields.append(Field(label, coding, self._bits[start : self._at], value))
        return value

    def _u(self, width: int) -> int:
        start, self._at = self._at, self._at + width
        require(self._at <= len(self._bits), "the packet ends early")
        return int("0" + self._bits[start : self._at][::-1], 2)

    def _number(self, k: int) -> int:
        width = k
        while not self._u(1):
            width += 1
            require(width <= 62, "a number is too long")
        return (1 << width) + self._u(width) - (1 << k)


def text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise Malformed("text is not UTF-8") from error
