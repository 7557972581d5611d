"""The coding of a vector: size, shape, raw bits and overflow."""

from dataclasses import dataclass

from ..common.arithmetic import ZERO, Vector, wrapped
from ..common.bits import Bits
from .codes import symbol


@dataclass
class Coded:
    """A vector, which is read in stages since a relative update interleaves four. At first it is zero."""

    label: str = ""
    size: int = 0
    classes: Vector = (5, 5, 5)
    value: Vector = ZERO

    @property
    def level(self) -> int:
        return min(self.size, 11)

    @property
    def small(self) -> int:
        return sum(1 << axis for axis, group in enumerate(self.classes) if group > 2)

    @property
    def mark(self) -> int:
        return 8 * self.level + self.small

    def read_raw(self, bits: Bits) -> None:
        axes = zip("xyz", self.classes, strict=True)
        self.value = tuple(self._axis(bits, f"{self.label}: {axis}", group) for axis, group in axes)

    def read_overflow(self, bits: Bits) -> None:
        if self.size == 15:
            bits.meet("an overflow" if self.label.startswith("R") else "a lone overflow")
            n = bits.number(f"{self.label}: overflow", 0, 17) + 1
            extras = [bits.u(f"{self.label}: low bits", n + 1) for _ in range(3)]
            signed = (extra - (extra >> n << (n + 1)) for extra in extras)
            self.value = wrapped((axis << n) + extra for axis, extra in zip(self.value, signed, strict=True))

    def _axis(self, bits: Bits, label: str, group: int) -> int:
        m = min(self.size, 14)
        width = max((m, m - 1, m - 2, m - 2, 1, 0)[group], 0)
        f = bits.u(label, width)
        if group == 4 or (group <= 2 and width > 0):
            f += 1 << width
        bits.meet(f"class {group}", self.size > 0)
        return -(f >> 1) if f % 2 else f >> 1


def read_outline(bits: Bits, label: str, slot: str, cause: int, previous: int, expected: int) -> Coded:
    """The size and the shape."""
    size = symbol(bits, f"{label}: size", f"size.{slot}", cause, previous // 8)
    if size == 0:
        return Coded(label)
    s = symbol(bits, f"{label}: shape", f"shape.{slot}", min(size, 5), expected)
    if s < 36:
        return Coded(label, size, (0, s % 6, s // 6))
    high, low = divmod(s - (36 if s < 66 else 66), 5)
    return Coded(label, size, (low + 1, 0, high) if s < 66 else (low + 1, high + 1, 0))


def read_lone(bits: Bits, label: str, role: int, previous: int) -> Coded:
    bits.meet(f"role {role}")
    vector = read_outline(bits, label, "lone", role, previous, previous % 8)
    vector.read_raw(bits)
    vector.read_overflow(bits)
    return vector
