"""The precision of a stream, and the constants that follow from it."""

import math
from dataclasses import dataclass
from typing import Literal

Precision = float | Literal["f16"] | None


def step_of(precision: Precision) -> float:
    return 1 / 4096 if isinstance(precision, str) else precision or 0.0


def constant(value: float) -> int:
    return min(int(value), 2**31 - 1)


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
    def travel(self) -> int:
        return constant(step_of(self.linear_velocity) / self.position * 2**31 / 32000)

    @property
    def turn(self) -> int:
        return constant(step_of(self.angular_velocity) * 2**44 / 32000)

    @property
    def spin(self) -> int:
        return constant(step_of(self.angular_velocity) / self.rotation * 2**31 / 32000)

    @property
    def fall(self) -> int:
        if not self.linear_in_steps:
            return 0
        return constant(self.position / step_of(self.linear_velocity) * 2**40 / 32000)

    @property
    def circle(self) -> int:
        return constant(math.tau / self.rotation + 0.5)
