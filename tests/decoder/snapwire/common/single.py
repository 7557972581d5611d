"""Arithmetic in IEEE 754 single precision."""

import math
import struct
from collections.abc import Iterable

_FLOAT, _BITS = struct.Struct("<f"), struct.Struct("<I")


class Single:
    """A float whose every operation is rounded, as is any number that meets it.

    A double has over twice the digits, so computing in doubles and then rounding gives the exact result.
    """

    __slots__ = ("value",)

    def __init__(self, value: float) -> None:
        self.value: float = _FLOAT.unpack(_FLOAT.pack(value))[0]

    @staticmethod
    def from_bits(bits: int) -> "Single":
        return Single(*_FLOAT.unpack(_BITS.pack(bits)))

    @property
    def bits(self) -> int:
        return int(*_BITS.unpack(_FLOAT.pack(self.value)))

    def __add__(self, other: "Single | float") -> "Single":
        return Single(self.value + _rounded(other))

    def __sub__(self, other: "Single | float") -> "Single":
        return Single(self.value - _rounded(other))

    def __rsub__(self, other: float) -> "Single":
        return Single(_rounded(other) - self.value)

    def __mul__(self, other: "Single | float") -> "Single":
        return Single(self.value * _rounded(other))

    def __truediv__(self, other: "Single | float") -> "Single":
        return Single(self.value / _rounded(other))

    def __rtruediv__(self, other: float) -> "Single":
        return Single(_rounded(other) / self.value)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Single":
        return Single(-self.value)

    def __abs__(self) -> "Single":
        return Single(abs(self.value))

    def sqrt(self) -> "Single":
        return Single(math.sqrt(self.value))

    def limited(self, least: float, most: float) -> "Single":
        return Single(max(least, min(self.value, most)))


Floats = tuple[Single, ...]


def _rounded(number: Single | float) -> float:
    return (number if isinstance(number, Single) else Single(number)).value


def floats(axes: Iterable[float]) -> Floats:
    return tuple(map(Single, axes))


def plus(a: Floats, b: Floats) -> Floats:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def times(a: Floats, factor: Single) -> Floats:
    return tuple(axis * factor for axis in a)


def dot(a: Floats, b: Floats) -> Single:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Floats, b: Floats) -> Floats:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])
