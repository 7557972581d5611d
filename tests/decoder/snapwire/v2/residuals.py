"""Residuals: a symbol for the lengths of three axes, and their raw bits."""

from ..common.arithmetic import Vector
from ..common.bits import Bits, unfold

#: The axes that the first horizontal, the second horizontal and the vertical number go to.
Axes = tuple[int, int | None, int]
FLAT_ANGULAR: Axes = (0, None, 2)


def linear_axes(up: int, is_flat: bool) -> Axes:
    if is_flat:
        return (1, None, 0) if up == 0 else (0, None, 1)
    return (up + 1) % 3, (up + 2) % 3, up


def level(symbol: int) -> int:
    def coarse(n: int) -> int:
        return n if n < 7 else (n + 7) // 2

    c, vertical = divmod(symbol, 18)
    return 13 * coarse(max(divmod(c, 3)) if c < 9 else c - 6) + coarse(vertical)


def read_residual(bits: Bits, label: str, symbol: int, axes: Axes) -> Vector:
    c, vertical = divmod(symbol, 18)
    is_flat = axes[1] is None
    first, second = divmod(c, 3) if c < 9 else (c - 6, 0 if is_flat else c - 6)
    is_shared = c >= 9 and not is_flat
    bits.meet(f"a {'short' if c < 9 else 'long'} residual in {2 if is_flat else 3}D")
    residual = [0, 0, 0]
    for axis, length, shares in zip(
        axes, (first, second, vertical), (is_shared, is_shared, False), strict=True
    ):
        name = f"{label}.{'unused' if axis is None else 'xyz'[axis]}"
        f = bits.u(name, length + 1) if shares else 2**length + bits.u(name, length)
        if axis is not None:
            residual[axis] = unfold((f - 1) % 2**32)
    return tuple(residual)
