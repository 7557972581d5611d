"""Turning a rotation, and measuring a turn, in single precision."""

import math
from typing import NamedTuple

from ..common.arithmetic import Vector, limit, wrap
from ..common.single import Floats, Single, cross, dot, floats, plus, times

ROUNDER = Single(12582912)


def nearest(x: Single) -> int:
    return wrap((x + ROUNDER).bits - ROUNDER.bits)


def bound(h: Floats) -> Floats:
    return tuple(axis.limited(-4, 4) for axis in h)


class Quaternion(NamedTuple):
    w: Single
    u: Floats

    def product(self, b: "Quaternion") -> "Quaternion":
        u = plus(plus(times(b.u, self.w), times(self.u, b.w)), cross(self.u, b.u))
        return Quaternion(self.w * b.w - dot(self.u, b.u), u)

    def conjugate(self) -> "Quaternion":
        return Quaternion(self.w, tuple(-axis for axis in self.u))

    def length(self) -> Single:
        return (self.w * self.w + dot(self.u, self.u)).sqrt()

    def sided(self, x: Single) -> Single:
        return Single(math.copysign(x.value, self.w.value))

    def rechart(self, c: int) -> "Quaternion":
        w, (x, y, z) = self
        if c & 1:
            w, x, y, z = -x, w, z, -y
        if c & 2:
            w, x, y, z = -y, -z, w, x
        return Quaternion(w, (x, y, z))


def lift(r: Vector, lattice: int) -> Quaternion:
    u = times(floats(limit(axis, -lattice, lattice) for axis in r), 1 / Single(lattice))
    return Quaternion(0.5 - 0.5 * dot(u, u), u)


def half_angle_between(r1: Vector, r0: Vector, chart_change: int, lattice: int) -> Floats:
    q = lift(r0, lattice).product(lift(r1, lattice).rechart(chart_change).conjugate())
    return times(q.u, q.sided(3 / (abs(q.w) + 2 * q.length())))


def turned(r0: Vector, h: Floats, lattice: int) -> Quaternion:
    s = dot(h, h)
    return Quaternion(1 - 0.4 * s, times(h, 1 - s * (Single(1) / 15))).product(lift(r0, lattice))


def change_of_chart(q: Quaternion) -> int:
    sizes = [abs(axis.value) for axis in q.u]
    return 0 if abs(q.w.value) >= (0.75 * Single(max(sizes))).value else sizes.index(max(sizes)) + 1


def lattice_point(q: Quaternion, lattice: int) -> Floats:
    """Before `nearest`."""
    return times(q.u, q.sided(lattice / (abs(q.w) + q.length())))
