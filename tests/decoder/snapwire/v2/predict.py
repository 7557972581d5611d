"""The section "Prediction": from a baseline and residuals to a state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..common.arithmetic import ZERO, Vector, add, limit, subtract, unwound, wrap
from ..common.bits import unfold
from ..common.profile import Precision, Profile
from ..common.single import Floats, Single, cross, floats, plus, times
from ..common.state import ASLEEP, State
from .parameters import Parameters
from .rotation import bound, change_of_chart, half_angle_between, lattice_point, nearest, turned

#: The difference between the biases of a float's exponent and a half's.
REBIAS = 112 * 2**23


class Head(NamedTuple):
    mode: int
    still: int
    timing: int
    surprise: int

    @staticmethod
    def of(symbol: int) -> "Head":
        return Head(symbol % 4, symbol // 4 % 2, symbol // 8 % 10, symbol // 80)


class Residuals(NamedTuple):
    v: Vector
    w: Vector
    p: Vector
    r: Vector


def seconds(start: int, end: int) -> Single:
    return Single(limit(end - start, 0, 8191)) * 0.00025


def step_of(precision: Precision) -> float:
    return 1.0 if precision is None or isinstance(precision, str) else precision


def rate(vector: Vector, precision: Precision) -> Floats:
    if precision != "f16":
        return floats(vector)
    return tuple(Single.from_bits(abs(c) % 2**15 * 2**13 + REBIAS | (c < 0) << 31) for c in vector)


def half(vector: Floats) -> Vector:
    return tuple((max(abs(x).bits + 2**12 - REBIAS, 0) >> 13) * (-1 if x.value < 0 else 1) for x in vector)


def rounded(vector: Floats) -> Vector:
    return tuple(map(nearest, vector))


@dataclass
class Prediction:
    profile: Profile
    parameters: Parameters
    base: State
    #: Raises if the earlier state is not kept.
    earlier: Callable[[], State]
    time: int
    head: Head
    #: Whether the hint is 1.
    is_waking: bool
    meet: Callable[[str, bool], None]

    def __post_init__(self) -> None:
        self.e = self._elapsed()
        self.lead = Single(self.parameters.lead / 32000 if self.e.value else 0)
        self.travel_factor = step_of(self.profile.linear_velocity) / self.profile.position
        self.turn_factor = step_of(self.profile.angular_velocity) / 2

    def state(self, residuals: Residuals) -> State:
        """All but a mover's fall and air velocities."""
        base, profile = self.base, self.profile
        if profile.linear_velocity is None:
            v, p = ZERO, add(base.p, residuals.p, self._trend())
        else:
            v = add(self._velocity(), residuals.v)
            p = add(base.p, rounded(plus(*self.travel(v))), residuals.p)
        if base.is_flat:
            v, p = (*v[:2], 0), (*p[:2], 0)
        spins = base.is_body and profile.angular_velocity is not None
        w = add(self._spin(), residuals.w) if spins else ZERO
        h = self.half_angle(w) if spins else self._half_angle_of_trend()
        r, chart = ((0, 0, self._angle(h)), 0) if base.is_flat else self._rotation(h)
        switches = base.switches ^ (ASLEEP if self.head.surprise == 4 else 0)
        return State(self.time, switches, chart, p, add(r, residuals.r), v, w)

    def travel(self, v: Vector) -> tuple[Floats, Floats]:
        """`early` and `late` of the linear velocity."""
        return self._early_and_late(self.base.v, v, self.profile.linear_velocity, self.travel_factor)

    def turn(self, w: Vector) -> tuple[Floats, Floats]:
        """`early` and `late` of the spin."""
        return self._early_and_late(self.base.w, w, self.profile.angular_velocity, self.turn_factor)

    def half_angle(self, w: Vector) -> Floats:
        a, b = map(bound, self.turn(w))
        return plus(plus(a, b), times(cross(b, a), Single(2) / 3))

    def _elapsed(self) -> Single:
        e, timing = seconds(self.base.time, self.time), self.head.timing
        if self.is_waking:
            self.meet("a waking body's timing", timing > 0)
            return timing * Single(0.02)
        if self.profile.linear_velocity is None or self.parameters.timestep == 0:
            return e
        self.meet("a correction of steps", timing > 0)
        step = Single(self.parameters.timestep / 8192000)
        return (wrap(nearest(e * (1 / step)) + unfold(timing)) * step).limited(0, 4)

    def _early_and_late(
        self, old: Vector, new: Vector, precision: Precision, k: float
    ) -> tuple[Floats, Floats]:
        self.meet("lead", self.lead.value != 0 and old != new)
        early, late = (0.5 * self.e - self.lead) * k, (0.5 * self.e + self.lead) * k
        return times(rate(old, precision), early), times(rate(new, precision), late)

    def _velocity(self) -> Vector:
        if self.head.mode != 1:
            return self.base.v if self.head.mode == 0 else ZERO
        precision = self.profile.linear_velocity
        fall = times(floats(axis / self.travel_factor for axis in self.parameters.gravity), self.e)
        self.meet(f"a fall in {'halves' if precision == 'f16' else 'steps'}", any(self.parameters.gravity))
        if precision == "f16":
            return half(plus(rate(self.base.v, precision), fall))
        return add(self.base.v, rounded(fall))

    def _span(self) -> Single:
        return seconds(self.earlier().time, self.base.time)

    def _gain(self) -> Single:
        return (self.e / (self._span() + 1e-9)).limited(0, 16)

    def _trend(self) -> Vector:
        if self.head.mode >= 2:
            return ZERO
        t = times(floats(subtract(self.base.p, self.earlier().p)), self._gain())
        if self.head.mode == 1:
            self.meet("a fall on a trend", any(self.parameters.gravity))
            t = plus(t, times(floats(self.parameters.gravity), 0.5 * self.e * (self.e + self._span())))
        return rounded(t)

    def _spin(self) -> Vector:
        if self.head.still:
            return ZERO
        w0, precision = self.base.w, self.profile.angular_velocity
        d = self.parameters.damping / 1024 * self.e
        lost = d / (1 + 0.5 * d)
        self.meet(f"damping in {'halves' if precision == 'f16' else 'steps'}", d.value > 0 and any(w0))
        if precision == "f16":
            return half(times(rate(w0, precision), 1 - lost))
        return subtract(w0, rounded(times(floats(w0), lost)))

    def _half_angle_of_trend(self) -> Floats:
        if self.profile.angular_velocity is not None or self.head.still:
            return floats(ZERO)
        base, earlier, profile = self.base, self.earlier(), self.profile
        self.meet(f"a trend of rotation in {2 if base.is_flat else 3}D", True)
        if base.is_flat:
            z = unwound(wrap(base.r[2] - earlier.r[2]), profile.circle)
            trend = tuple(axis / (2 / profile.rotation) for axis in floats((0, 0, z)))
        else:
            trend = half_angle_between(earlier.r, base.r, base.chart ^ earlier.chart, profile.lattice)
        return bound(times(trend, self._gain()))

    def _angle(self, h: Floats) -> int:
        start, circle = self.base.r[2], self.profile.circle
        angle = wrap(start + nearest(h[2] * (2 / self.profile.rotation)))
        if abs(start) > circle // 2 + 1:
            self.meet("an angle beyond half a turn", True)
            return angle
        self.meet("an angle that wraps", unwound(angle, circle) != angle)
        return unwound(angle, circle)

    def _rotation(self, h: Floats) -> tuple[Vector, int]:
        q = turned(self.base.r, h, self.profile.lattice)
        predicted = change_of_chart(q)
        self.meet(f"chart change {predicted}", True)
        change = predicted ^ self.head.surprise % 4
        return rounded(lattice_point(q.rechart(change), self.profile.lattice)), self.base.chart ^ change
