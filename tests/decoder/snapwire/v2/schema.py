"""The schema of the game's fields, and the values that they can have."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from ..common.arithmetic import Vector
from ..common.bits import Bits, require, text

Kind = IntEnum("Kind", "BOOLEAN INTEGER FLOAT ANGLE VECTOR2 VECTOR3 TEXT BYTES NAME", start=0)
STEPPED = (Kind.FLOAT, Kind.ANGLE, Kind.VECTOR2, Kind.VECTOR3)
#: A field of the kinds 1 to 5 has its numbers, in steps.
Value = bool | Vector | bytes


def round_away(x: float) -> int:
    whole = int(x)
    return whole + (x - whole >= 0.5) - (x - whole <= -0.5)


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    is_holder_only: bool = False
    #: An integer's.
    bounds: tuple[int, int] = (0, 0)
    step: float = 1.0

    def __post_init__(self) -> None:
        require(1 <= len(self.name.encode()) <= 64, "a field's name is empty or too long")
        require(-(2**53) < self.bounds[0] <= self.bounds[1] < 2**53, "a field's bounds are out of range")
        require(1e-9 <= self.step <= (math.pi if self.kind == Kind.ANGLE else 1e9), "a step is out of range")

    @cached_property
    def decimal(self) -> tuple[float, int]:
        """The step as `n` and `10^k`."""
        for k in range(16):
            n = round_away(self.step * 10**k)
            if n / 10**k == self.step and (k == 0 or n < 10**6):
                return float(n), 10**k
        return self.step, 1

    @cached_property
    def limits(self) -> tuple[int, int]:
        if self.kind == Kind.INTEGER:
            return self.bounds
        if self.kind == Kind.ANGLE:
            most = round_away(math.pi / self.step)
        else:
            most = int((10**15 - 1) / max(self.decimal[0], 1))
        return -most, most

    @cached_property
    def neutral(self) -> Value:
        """False, empty, or as near zero as the range allows."""
        if self.kind == Kind.BOOLEAN:
            return False
        if self.kind >= Kind.TEXT:
            return b""
        count = {Kind.VECTOR2: 2, Kind.VECTOR3: 3}.get(self.kind, 1)
        return (max(self.limits[0], min(0, self.limits[1])),) * count

    def checked(self, value: Value) -> Value:
        if isinstance(value, bytes):
            require(len(value) <= 255, f"{self.name} is too long")
            if self.kind != Kind.BYTES:
                text(value)
        elif isinstance(value, tuple):
            require(all(self.limits[0] <= n <= self.limits[1] for n in value), f"{self.name} is out of range")
        return value

    def moved(self, old: Vector, differences: list[int], bits: Bits) -> Value:
        numbers = tuple(a + b for a, b in zip(old, differences, strict=True))
        if self.kind == Kind.ANGLE and abs(numbers[0]) > (m := self.limits[1]):
            bits.meet("an angle that goes the short way round")
            numbers = (numbers[0] - (2 * m + 1) if numbers[0] > 0 else numbers[0] + 2 * m + 1,)
        return self.checked(numbers)

    def shown(self, value: Value, in_steps: bool = False) -> object:
        """What the application gets."""
        if isinstance(value, bool):
            return value
        if isinstance(value, bytes):
            return {"hex": value.hex()} if self.kind == Kind.BYTES else text(value)
        n, power = self.decimal
        numbers = [steps if in_steps or self.kind == Kind.INTEGER else steps * n / power for steps in value]
        return numbers if len(numbers) > 1 else numbers[0]


Schema = tuple[Field, ...]


def schema_of(fields: list[Field]) -> Schema:
    require(len({field.name for field in fields}) == len(fields) <= 64, "the fields are too many, or repeat")
    return tuple(fields)


def read_schema(bits: Bits) -> Schema:
    return schema_of([_read_field(bits) for _ in range(bits.number("schema: fields", 0, 64))])


def _read_field(bits: Bits) -> Field:
    name, is_holder_only, number = bits.name("field's name"), bits.flag("holder only"), bits.u("kind", 4)
    require(number < len(Kind), "a field's kind is unknown")
    bits.meet("a field for the holder only", is_holder_only)
    if (kind := Kind(number)) == Kind.INTEGER:
        return Field(name, kind, is_holder_only, bounds=(bits.signed("least", 0), bits.signed("greatest", 6)))
    return Field(name, kind, is_holder_only, step=_read_step(bits) if kind in STEPPED else 1.0)


def _read_step(bits: Bits) -> float:
    k = bits.u("step: k", 4)
    bits.meet("a step as a double" if k == 15 else "a decimal step")
    return bits.f64("step") if k == 15 else float(bits.number("step", 1)) / float(10**k)
