"""The walk over a state packet's operations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from ..common.attributes import Introduction, read_attributes, read_introduction
from ..common.bits import Bits, require
from ..common.profile import Profile
from ..common.state import ASLEEP, KINDS
from ..common.stream import MAX_WIRE_TIME, MissingBaseline
from .codes import symbol
from .header import Header
from .motion import MotionReader
from .state import State

Op = IntEnum(
    "Op",
    "END SKIP INSERT JUMP REMOVE INTRODUCE FULL BASELINE TIME ATTRIBUTES SWITCHES FLIP_SLEEP CHART",
    start=16,
)
Hint = IntEnum(
    "Hint", "NO_LIST PAST_LIST UNLISTED AFTER_PREFIX AFTER_FULL RESTING WAS_FULL AFTER_FLIP_SLEEP", start=0
)
#: For each entity number, its states by the sequence of their packets.
History = Mapping[int, Mapping[int, State]]


@dataclass
class Change:
    """An update, or without a state a removal."""

    number: int
    state: State | None = None
    introduction: Introduction | None = None
    attributes: dict[str, object] = field(default_factory=dict)
    #: The sequence of its baseline.
    baseline: int | None = None


@dataclass
class Prefixes:
    full: bool = False
    baseline: int | None = None
    switches: int | None = None
    flipped: int = 0
    chart: int | None = None


class Walk:
    """Reads a body. It changes nothing but the entities of its header."""

    def __init__(self, bits: Bits, profile: Profile, header: Header, history: History) -> None:
        self.bits, self.profile, self.header, self.history = bits, profile, header, history
        self.motion = MotionReader(bits, profile, header.physics)
        self.special = 112 if self.motion.linear else 128
        self.time, self.last_name = header.time, ""
        self.floor = self.candidate = self.hint = 0

    def changes(self) -> list[Change]:
        changes: list[Change] = []
        self._propose(0)
        while (op := self._operation(self.hint)) != Op.END:
            if op == Op.SKIP:
                self._propose(self.candidate + 1)
            elif op == Op.INSERT:
                room = self.candidate - self.floor
                offset = self.bits.u("offset", (room - 1).bit_length())
                require(offset < room, "an insertion is not below the candidate")
                self._move_to(self.floor + offset)
            elif op == Op.JUMP:
                self._move_to(self.candidate + 1 + self.bits.number("distance", 2))
            else:
                change = Change(self.candidate)
                left = self.special + Hint.RESTING if op == Op.REMOVE else self._update(change, op)
                self.header.entities[self.candidate] = left
                changes.append(change)
                self._propose(self.candidate + 1)
        require(len(changes) <= 1024, "there are too many updates and removals")
        self.bits.finish()
        return changes

    def _operation(self, hint: int) -> int:
        op = symbol(self.bits, "operation", "op", hint // 16, hint % 16)
        self.bits.meet(f"hint {Hint(hint % 16).name}" if hint >= 112 else f"hint row {hint // 16}")
        if op >= Op.END:
            self.bits.meet(f"operation {Op(op).name}")
        return op

    def _propose(self, floor: int) -> None:
        listed = self.header.listed
        entry = next(((number, hint) for number, hint in (listed or {}).items() if number >= floor), None)
        beyond = Hint.NO_LIST if listed is None else Hint.PAST_LIST
        self.floor, (self.candidate, self.hint) = floor, entry or (floor, self.special + beyond)

    def _move_to(self, number: int) -> None:
        self.floor = self.candidate = number
        self.hint = (self.header.listed or {}).get(number, self.special + Hint.UNLISTED)

    def _update(self, change: Change, op: int) -> int:
        """Fills in the change, and returns the hint that it leaves."""
        prefixes, mode = self._prefixes(change, op)
        base = self.motion.last_full if prefixes.full else self._baseline(change, prefixes.baseline)
        switches = (base.switches if prefixes.switches is None else prefixes.switches) ^ prefixes.flipped
        require(switches & 7 < len(KINDS), "the kind is unknown")
        state, hint = State(self.time, switches), self.special + Hint.WAS_FULL
        self.bits.meet(f"{'full' if prefixes.full else 'relative'} {state.kind}")
        self.bits.meet("a change of kind", not prefixes.full and state.kind != base.kind)
        if prefixes.full:
            state = self.motion.full(state, prefixes.chart)
        elif state.kind != "empty":
            state, hint = self.motion.relative(base, state, prefixes.chart, mode)
        state.check_halves(self.profile)
        change.state = state
        return self.special + Hint.RESTING if state.is_resting else hint

    def _prefixes(self, change: Change, op: int) -> tuple[Prefixes, int]:
        bits, prefixes, least = self.bits, Prefixes(), int(Op.INTRODUCE)
        while op >= Op.END:
            require(op >= least, "an operation is out of order")
            least = max(op, Op.BASELINE) + 1
            prefixes.full |= op <= Op.FULL
            match op:
                case Op.INTRODUCE:
                    change.introduction = read_introduction(bits, self.last_name)
                    self.last_name = change.introduction.name
                case Op.BASELINE:
                    prefixes.baseline = bits.number("baseline", 2)
                case Op.TIME:
                    self.time += bits.signed("time", 8)
                    require(abs(self.time) <= MAX_WIRE_TIME, "a time is out of range")
                case Op.ATTRIBUTES:
                    change.attributes = read_attributes(bits)
                case Op.SWITCHES:
                    prefixes.switches = bits.u("switches", 11)
                case Op.FLIP_SLEEP:
                    prefixes.flipped = ASLEEP
                case Op.CHART:
                    prefixes.chart = bits.u("chart", 2)
            after = Hint.AFTER_FLIP_SLEEP if op == Op.FLIP_SLEEP else Hint.AFTER_PREFIX
            op = self._operation(self.special + (Hint.AFTER_FULL if prefixes.full else after))
        return prefixes, op

    def _baseline(self, change: Change, back: int | None) -> State:
        horizon, states = self.header.horizon, self.history.get(self.candidate, {})
        usable = [
            sequence
            for sequence in states
            if horizon is not None and (sequence <= horizon if back is None else sequence == horizon - back)
        ]
        if not usable:
            raise MissingBaseline("the baseline is unknown")
        change.baseline = max(usable)
        return states[change.baseline]
