"""Full states."""

from ..common.arithmetic import ZERO, Vector, add
from ..common.bits import Bits, require, unfold
from ..common.profile import Profile
from ..common.state import KINDS, State

EMPTY = KINDS.index("empty")


class FullStates:
    """Reads the full states of one packet, each against the one before."""

    def __init__(self, bits: Bits, profile: Profile) -> None:
        self.bits, self.profile = bits, profile
        self._last = State()
        self._strides = dict.fromkeys("prvwa", ZERO)
        self._widths = {name: [0, 0, 0] for name in "prvwa"}

    def read(self, time: int) -> State:
        bits, switches, chart = self.bits, self._last.switches, self._last.chart
        if not bits.flag("same flags"):
            switches, chart = bits.u("switches", 11), bits.u("chart", 2)
        require(switches & 7 < EMPTY or (switches, chart) == (EMPTY, 0), "the flags are of no state")
        state = State(time, switches, chart)
        bits.meet(f"full {state.kind}")
        if state.kind != "empty":
            bits.meet("a full state after an empty one", self._last.kind == "empty")
            linear = self.profile.linear_velocity is not None
            has_w = linear if state.is_mover else self.profile.angular_velocity is not None
            follows = zip("prvwa", (True, True, linear, has_w, linear and state.is_mover), strict=True)
            p, r, v, w, a = (self._stride(name) if is_sent else ZERO for name, is_sent in follows)
            state = State(time, switches, chart, add(self._last.p, p), r, v, w, a)
        self._last = state
        return state

    def _stride(self, name: str) -> Vector:
        if self.bits.flag(f"{name}: same stride"):
            self.bits.meet("a stride that is kept", self._strides[name] != ZERO)
        else:
            self._strides[name] = tuple(self._axis(name, axis) for axis in range(3))
        return self._strides[name]

    def _axis(self, name: str, axis: int) -> int:
        label, width = f"{name}.{'xyz'[axis]}", self._widths[name][axis]
        width += self.bits.signed(f"{label}: change of width", 1, -width, 32 - width)
        self._widths[name][axis] = width
        return unfold((2**width + self.bits.u(label, width) - 1) % 2**32)
