"""The section "Prediction": from a baseline and residuals to a state."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..common.arithmetic import (
    ZERO,
    Vector,
    add,
    limit,
    mul,
    near,
    scale_near,
    shift,
    subtract,
    unwound,
    wrap,
    wrapped,
)
from ..common.profile import Precision, Profile
from . import constants
from .header import Physics
from .rotation import turn_between, turned
from .state import Marks, Memo, State


class Coding(NamedTuple):
    """What a relative update says."""

    mode: int
    correction: int
    moment: int
    chart: int | None
    rv: Vector
    rw: Vector
    rp: Vector
    rr: Vector
    marks: Marks


def linearised(code: int) -> int:
    magnitude = ((1024 + abs(code) % 1024) << 18) >> (31 - abs(code) // 1024 % 32)
    return magnitude * ((code > 0) - (code < 0))


def elapsed(quarters: int, step: int, correction: int) -> int:
    e = limit(8 * wrap(quarters), 0, 65535)
    if step == 0:
        return e
    n = (256 * e + step // 2) // step + correction
    return limit((n * step + 128) >> 8, 0, 65535)


@dataclass
class Prediction:
    profile: Profile
    physics: Physics
    base: State
    #: Has the new time and switches.
    blank: State
    coding: Coding
    meet: Callable[[str, bool], None]

    def __post_init__(self) -> None:
        memo = self.base.memo
        self.e = elapsed(self.blank.time - self.base.time, self.physics.step, self.coding.correction)
        ratio = min(4096 * self.e // max(memo.span, 1), 16384)
        self.tv, self.tw = scale_near(memo.first_trend, ratio, 12), scale_near(memo.second_trend, ratio, 12)

    def state(self) -> State:
        base, linear = self.base, self.profile.linear_velocity is not None
        v, p = self._by_velocity() if linear else (ZERO, self._by_trend())
        spins = self.blank.is_body and self.profile.angular_velocity is not None
        w, change = self._by_spin() if spins else (ZERO, self._by_turn())
        r, chart, turn = self._angle(change[2]) if self.blank.is_flat else self._rotation(change)
        first = subtract(v, base.v) if linear else subtract(p, base.p)
        second = subtract(w, base.w) if spins else turn
        first, second = (tuple(limit(axis, -32768, 32767) for axis in trend) for trend in (first, second))
        memo = Memo(first, second, self.e, self.coding.marks)
        return replace(self.blank, chart=chart, p=p, r=r, v=v, w=w, memo=memo)

    def _sweep(self, x0: Vector, x: Vector, precision: Precision, k: int, n: int) -> Vector:
        if precision == "f16":
            x0, x = tuple(map(linearised, x0)), tuple(map(linearised, x))
        self.meet("lead", self.physics.lead != 0 and x0 != x)
        early, late = (mul(self.e + side * self.physics.lead, k, 12) for side in (-2, 2))
        return tuple(near(a * early + b * late, n) for a, b in zip(x0, x, strict=True))

    def _jolt(self, residual: Vector, k: int, n: int) -> Vector:
        return scale_near(residual, mul(self.e * self.coding.moment, k, 14), n)

    def _by_velocity(self) -> tuple[Vector, Vector]:
        base, coding, profile = self.base, self.coding, self.profile
        fall = scale_near(self.physics.gravity, mul(self.e, constants.fall(profile), 16), 24)
        self.meet("gravity on a velocity", coding.mode % 4 == 2 and fall != ZERO)
        v = add(coding.rv, (base.v, add(base.v, self.tv), add(base.v, fall), ZERO)[coding.mode % 4])
        swept = self._sweep(base.v, v, profile.linear_velocity, constants.travel(profile), 20)
        return v, add(base.p, swept, self._jolt(coding.rv, constants.travel(profile), 20), coding.rp)

    def _by_trend(self) -> Vector:
        g = mul(mul(self.e, self.e + self.base.memo.span, 4), 537, 10)
        fall = scale_near(self.physics.gravity, g, 26)
        self.meet("gravity on a trend", self.coding.mode % 4 == 2 and fall != ZERO)
        change = (ZERO, self.tv, add(self.tv, fall), shift(self.tv, 1))[self.coding.mode % 4]
        return add(self.coding.rp, self.base.p, change)

    def _by_spin(self) -> tuple[Vector, Vector]:
        """The spin, and the change of angle in 2D or the half angle in 3D."""
        w0, coding, precision = self.base.w, self.coding, self.profile.angular_velocity
        w = add(coding.rw, (w0, add(w0, self.tw), add(w0, shift(self.tw, 1)), ZERO)[coding.mode // 4])
        k, n = (constants.spin(self.profile), 20) if self.blank.is_flat else (constants.turn(self.profile), 6)
        jolt = ZERO if precision == "f16" else self._jolt(coding.rw, k, n)
        self.meet("a jolt of spin", jolt != ZERO)
        return w, add(self._sweep(w0, w, precision, k, n), jolt)

    def _by_turn(self) -> Vector:
        tw = self.tw
        turn = (ZERO, tw, shift(tw, 1), subtract(tw, shift(tw, 2)))[self.coding.mode // 4]
        return turn if self.blank.is_flat else wrapped(axis << 14 for axis in turn)

    def _angle(self, change: int) -> tuple[Vector, int, Vector]:
        start, circle = self.base.r[2], self.profile.circle
        angle = wrap(start + change)
        if abs(start) <= circle // 2 + 1:
            self.meet("an angle that wraps", unwound(angle, circle) != angle)
            angle = unwound(angle, circle)
        r = add((0, 0, angle), self.coding.rr)
        return r, self.coding.chart or 0, (0, 0, unwound(wrap(r[2] - start), circle))

    def _rotation(self, half_angle: Vector) -> tuple[Vector, int, Vector]:
        base, lattice = self.base, self.profile.lattice
        point, chart = turned(base.r, base.chart, half_angle, self.coding.chart, lattice)
        self.meet(f"chart change {base.chart ^ chart}", self.coding.chart is None)
        r = add(point, self.coding.rr)
        return r, chart, turn_between(base.r, r, base.chart ^ chart, lattice)
