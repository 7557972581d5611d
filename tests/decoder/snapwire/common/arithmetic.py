"""Wrapping 32-bit arithmetic, on integers and on vectors of them."""

from collections.abc import Iterable

Vector = tuple[int, ...]
ZERO: Vector = (0, 0, 0)


def wrap(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def wrapped(axes: Iterable[int]) -> Vector:
    return tuple(map(wrap, axes))


def limit(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))


def floor(products: int, n: int) -> int:
    return wrap(products >> n)


def near(products: int, n: int) -> int:
    return wrap((products + (1 << (n - 1))) >> n)


def mul(a: int, b: int, n: int) -> int:
    return floor(wrap(a) * wrap(b), n)


def add(*vectors: Vector) -> Vector:
    return wrapped(map(sum, zip(*vectors, strict=True)))


def subtract(a: Vector, b: Vector) -> Vector:
    return wrapped(x - y for x, y in zip(a, b, strict=True))


def shift(vector: Vector, n: int) -> Vector:
    return tuple(axis >> n for axis in vector)


def scale_near(vector: Vector, factor: int, n: int) -> Vector:
    return tuple(near(axis * factor, n) for axis in vector)


def unwound(angle: int, circle: int) -> int:
    half = circle // 2
    return angle - circle if angle > half else angle + circle if angle < -half else angle
