"""The codings that the pages define under "Notation"."""

import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Malformed(Exception):
    """The input breaks the specification, and is refused."""


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise Malformed(fault)


def unfold(n: int) -> int:
    return -(n + 1) // 2 if n % 2 else n // 2


def log2(n: int) -> int:
    return n.bit_length() - 1


def text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise Malformed("text is not UTF-8") from error


class Field(NamedTuple):
    label: str
    coding: str
    bits: str
    value: object


class Bits:
    """Reads a packet. Keeps each field that it read, and counts the parts of the format that were `met`."""

    def __init__(self, packet: bytes, met: Counter[str] | None = None) -> None:
        self.packet = packet
        self._bits = f"{int.from_bytes(packet, 'little'):0{8 * len(packet)}b}"[::-1]
        self._at, self._end = 0, 8 * len(packet)
        self.fields: list[Field] = []
        self.met: Counter[str] = Counter() if met is None else met

    @property
    def left(self) -> int:
        """The bits up to the end of the packet, or of the present `part`."""
        return self._end - self._at

    def meet(self, feature: str, condition: bool = True) -> None:
        if condition:
            self.met[feature] += 1

    def u(self, label: str, width: int) -> int:
        return self._field(label, f"u({width})", lambda: self._u(width))

    def flag(self, label: str) -> bool:
        return self._field(label, "flag", lambda: self._u(1)) == 1

    def number(self, label: str, k: int, most: int = 2**63, coding: str = "number") -> int:
        value = self._field(label, f"{coding}({k})", lambda: self._number(k))
        require(value <= most, f"{label} is over {most}")
        return value

    def count(self, label: str, k: int) -> int:
        return self.number(label, k, 2**48, "count")

    def signed(self, label: str, k: int, least: int = -(2**63), most: int = 2**63) -> int:
        value = self._field(label, f"signed({k})", lambda: unfold(self._number(k)))
        require(least <= value <= most, f"{label} is out of range")
        return value

    def fitting(self, label: str, k: int, width: int) -> int:
        """A `signed(k)` that fits so many bits, signed."""
        return self.signed(label, k, -(2 ** (width - 1)), 2 ** (width - 1) - 1)

    def rice(self, label: str, k: int) -> int:
        def read() -> int:
            for q in range(4):
                if self._u(1):
                    return (q << k) + self._u(k)
            return (4 << k) + self._number(k + 1)

        return self._field(label, f"rice({k})", read)

    def choice(self, label: str, c: int) -> int:
        def read() -> int:
            x, s = self._u(log2(c)), (2 << log2(c)) - c
            return x if x < s else 2 * x + self._u(1) - s

        return self._field(label, f"choice({c})", read)

    def raw(self, label: str, length: int) -> bytes:
        return self._field(label, f"{length} × u(8)", lambda: self._u(8 * length).to_bytes(length, "little"))

    def rest(self, label: str) -> bytes:
        require(self.left % 8 == 0, f"{label} is not whole bytes")
        return self.raw(label, self.left // 8)

    def string(self, label: str, most: int = 2**63) -> bytes:
        return self.raw(label, self.number(f"{label}: length", 2, most))

    def name(self, label: str) -> str:
        return text(self.string(label, 255))

    def f64(self, label: str) -> float:
        return self._field(
            label, "f64", lambda: float(*struct.unpack("<d", self._u(64).to_bytes(8, "little")))
        )

    def word(self, label: str, coding: str, symbols: Mapping[str, int]) -> int:
        """A symbol of a complete prefix code."""

        def read() -> int:
            word = ""
            while word not in symbols:
                word += "01"[self._u(1)]
            return symbols[word]

        return self._field(label, coding, read)

    def each(self, label: str) -> Iterator[None]:
        """A list: a set flag before each item, and a clear one at the end."""
        while self.flag(label):
            yield

    @contextmanager
    def part(self, length: int) -> Iterator[None]:
        """What is read inside must take exactly so many bits."""
        require(0 <= length <= self.left, "the packet ends early")
        outer, self._end = self._end, self._at + length
        yield
        require(self.left == 0, "bits follow the last field")
        self._end = outer

    def padding(self) -> int:
        return self.u("padding", -self._at % 8)

    def finish(self) -> None:
        require(self.padding() == 0, "the padding is not zero")
        require(self.left == 0, "bytes follow the last field")

    def _field(self, label: str, coding: str, read: Callable[[], T]) -> T:
        start = self._at
        value = read()
        if self._at > start:
            self.fields.append(Field(label, coding, self._bits[start : self._at], value))
        return value

    def _u(self, width: int) -> int:
        start, self._at = self._at, self._at + width
        require(self._at <= self._end, "the packet ends early")
        return int("0" + self._bits[start : self._at][::-1], 2)

    def _number(self, k: int) -> int:
        width = k
        while not self._u(1):
            width += 1
            require(width <= 62, "a number is too long")
        return (1 << width) + self._u(width) - (1 << k)
