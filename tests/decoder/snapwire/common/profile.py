"""The precision of a stream, and its coding."""

import math
from dataclasses import dataclass
from typing import Literal

from .bits import Bits, require

Precision = float | Literal["f16"] | None


@dataclass(frozen=True)
class Profile:
    position: float
    rotation: float
    linear_velocity: Precision
    angular_velocity: Precision

    @property
    def linear_in_steps(self) -> bool:
        return self.linear_velocity not in (None, "f16")

    @property
    def lattice(self) -> int:
        return int(3.3125 / self.rotation) + 1

    @property
    def circle(self) -> int:
        return int(math.tau / self.rotation + 0.5)


def read_profile(bits: Bits) -> Profile:
    position, rotation = _step(bits, "position", 1e-9, 1e9), _step(bits, "rotation", 1e-6, 0.5)
    return Profile(position, rotation, _precision(bits, "linear"), _precision(bits, "angular"))


def _step(bits: Bits, label: str, least: float, most: float) -> float:
    step = bits.f64(f"{label} step")
    require(least <= step <= most, f"the {label} step is out of range")
    return step


def _precision(bits: Bits, label: str) -> Precision:
    form = bits.u(f"{label} velocity", 8)
    require(form <= 2, f"the {label} velocity has no known form")
    bits.meet(f"{label} {('omitted', 'half', 'in steps')[form]}")
    return None if form == 0 else "f16" if form == 1 else _step(bits, label, 1e-9, 1e9)
