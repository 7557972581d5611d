"""The motion of full and of relative updates."""

from dataclasses import replace

from ..common.arithmetic import ZERO, Vector, add, subtract
from ..common.bits import Bits
from ..common.profile import Profile
from .codes import symbol
from .header import Physics
from .predict import Coding, Prediction
from .state import BLANK_MARK, Marks, State
from .vectors import Coded, read_lone, read_outline


class MotionReader:
    """Reads the motion of one packet's updates. A `blank` state has the update's time and switches."""

    def __init__(self, bits: Bits, profile: Profile, physics: Physics) -> None:
        self.bits, self.profile, self.physics = bits, profile, physics
        self.linear = profile.linear_velocity is not None
        self.last_full = State()
        self._lone_marks = [BLANK_MARK] * 5
        self._last_steps = 15

    def full(self, blank: State, chart: int | None) -> State:
        last, parts = self.last_full, blank.is_mover and self.linear
        sent = (True, True, self.linear, parts or self._spins(blank), parts)
        vectors = [last.p, last.r, last.v, last.w, last.a]
        for role, label in enumerate("prvwa"):
            if sent[role] and blank.kind != "empty":
                vector = read_lone(self.bits, label, role, self._lone_marks[role])
                vectors[role], self._lone_marks[role] = add(vectors[role], vector.value), vector.mark
            else:
                vectors[role] = ZERO
        p, r, v, w, a = vectors
        self.last_full = replace(blank, chart=last.chart if chart is None else chart, p=p, r=r, v=v, w=w, a=a)
        return self.last_full

    def relative(self, base: State, blank: State, chart: int | None, mode: int) -> tuple[State, int]:
        """The state of an entity that is not empty, and the hint that it leaves unless it rests."""
        bits, correction, moment = self.bits, 0, 0
        if self.physics.step:
            self._last_steps = symbol(bits, "steps", "steps", 0, self._last_steps)
            correction = self._last_steps - 7
        rv, rw, rp, rr = residuals = self._outlines(base.memo.marks, blank, mode)
        if self.profile.linear_in_steps and rv.level >= 4:
            moment = symbol(bits, "moment", "moment", int(blank.is_mover), mode) - 4
        for residual in residuals:
            residual.read_raw(bits)
        for residual in residuals:
            residual.read_overflow(bits)
        bits.meet(f"mode {mode}")
        bits.meet("a correction", correction != 0)
        bits.meet("a moment", moment != 0)

        marks = Marks(rv.mark, rw.mark, rp.mark, rr.mark)
        coding = Coding(mode, correction, moment, chart, rv.value, rw.value, rp.value, rr.value, marks)
        state = Prediction(self.profile, self.physics, base, blank, coding, bits.meet).state()
        if blank.is_mover:
            return self._with_parts(state, base) if self.linear else state, 16 * 6 + mode
        return state, 16 * (min(rv.level // 2, 2) if self.linear else 3 + min(rp.level // 2, 2)) + mode

    def _spins(self, state: State) -> bool:
        return state.is_body and self.profile.angular_velocity is not None

    def _outlines(self, marks: Marks, blank: State, mode: int) -> tuple[Coded, Coded, Coded, Coded]:
        def read(label: str, slot: str, cause: int, previous: int, like: Coded | None = None) -> Coded:
            return read_outline(self.bits, label, slot, cause, previous, like.small if like else previous % 8)

        m, mover = min(mode, 8 + mode % 4), "mover-" if blank.is_mover else ""
        rv = read("Rv", f"{mover}linear", m, marks.v) if self.linear else Coded()
        rw = read("Rw", "angular", rv.level, marks.w) if self._spins(blank) else Coded()
        if self.linear:
            rp = read("Rp", f"{mover}position", rv.level, marks.p, like=rv)
        else:
            rp = read("Rp", "trend-position", m, marks.p)
        if self._spins(blank):
            rr = read("Rr", "rotation", rw.level, marks.r, like=rw)
        elif blank.is_mover:
            rr = read("Rr", "mover-rotation", mode // 4, marks.r)
        else:
            rr = read("Rr", "trend-rotation", rp.level, marks.r)
        return rv, rw, rp, rr

    def _with_parts(self, state: State, base: State) -> State:
        def changed(label: str, old: Vector) -> Vector:
            return add(old, read_lone(self.bits, label, 5, BLANK_MARK).value)

        previous = base.memo.marks.w
        s = symbol(self.bits, "parts", "parts", 0, previous if previous < 24 else 0)
        fall, air = divmod(s, 4)
        self.bits.meet(f"fall part {fall}")
        self.bits.meet(f"air part {air}")
        x, y, z = state.v
        w = changed("w", base.w) if fall == 5 else (ZERO, (x, 0, 0), (0, y, 0), (0, 0, z), base.w)[fall]
        a = changed("a", base.a) if air == 3 else (ZERO, subtract(state.v, w), base.a)[air]
        return replace(state, w=w, a=a, memo=state.memo._replace(marks=state.memo.marks._replace(w=s)))
