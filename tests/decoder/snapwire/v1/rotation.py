"""Turning a rotation, and measuring a turn, in integers."""

from ..common.arithmetic import Vector, floor, mul, near, wrap, wrapped

ONE = 2**28


def times(a: int, b: int) -> int:
    return mul(a, b, 28)


def square(u: Vector) -> int:
    return floor(sum(axis * axis for axis in u), 28)


def lift(r: Vector, lattice: int) -> tuple[Vector, int]:
    """The quaternion and its length."""
    n = lattice.bit_length() + 1
    u = tuple(mul(axis, (1 << (28 + n)) // lattice, n) for axis in r)
    s = square(u)
    return wrapped((ONE - s, *(2 * axis for axis in u))), wrap(ONE + s)


def hamilton(left: Vector, right: Vector) -> Vector:
    """The exact product."""
    (a, b, c, d), (w, x, y, z) = left, right
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def product(left: Vector, right: Vector) -> Vector:
    return tuple(floor(part, 28) for part in hamilton(wrapped(left), wrapped(right)))


def rechart(q: Vector, change: int) -> Vector:
    w, x, y, z = q
    if change & 1:
        w, x, y, z = -x, w, z, -y
    if change & 2:
        w, x, y, z = -y, -z, w, x
    return wrapped((w, x, y, z))


def two_over(d: int) -> int:
    x = ONE - (wrap(d) >> 1)
    y = times(x, x)
    return times(times(ONE + x, ONE + y), ONE + times(y, y))


def turned(r0: Vector, chart0: int, h: Vector, chart: int | None, lattice: int) -> tuple[Vector, int]:
    """The lattice point and the chart that are predicted after a turn by twice `h`."""
    s = square(h)
    f = times(s, s)
    cos = ONE - (s >> 1) + times(f, ONE // 24 - times(s, ONE // 720))
    sin = ONE - times(s, ONE // 6) + times(f, ONE // 120 - times(s, ONE // 5040))
    start, length = lift(r0, lattice)
    q = product((cos, *(times(axis, sin) for axis in h)), start)
    if chart is None:
        w, *axes = wrapped(map(abs, q))
        m = max(axes)
        chart = chart0 ^ (0 if w >= m - (m >> 2) else axes.index(m) + 1)
    q = rechart(q, chart0 ^ chart)
    gain = mul(two_over(length + abs(q[0])), lattice, 21) * (-1 if q[0] < 0 else 1)
    return tuple(wrap(mul(axis, gain, 32) + 8) >> 4 for axis in q[1:]), chart


def turn_between(r0: Vector, r: Vector, chart_change: int, lattice: int) -> Vector:
    ((w, x, y, z), length0), (end, length) = lift(r0, lattice), lift(r, lattice)
    q = product(rechart(end, chart_change), (w, -x, -y, -z))
    gain = times(two_over(times(times(length, length0), 4 * (ONE // 3))), 2 * (ONE // 3))
    u = tuple(times(axis, -gain if q[0] < 0 else gain) for axis in q[1:])
    s = square(u)
    series = ONE + times(s, ONE // 6 + times(s, ONE // 8))
    return tuple(near(times(axis, series), 14) for axis in u)
