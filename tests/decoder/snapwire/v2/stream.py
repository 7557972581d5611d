"""What a receiver keeps of a stream, and how it reads a packet's body against that."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.bits import Bits
from ..common.entities import Entry
from ..common.profile import Profile
from ..common.state import State
from ..common.stream import KEPT_PACKETS, BaseStream, Ignored
from ..common.values import values_of
from .fields import Changes, Fields, FieldTuning, Tuning, read_changes
from .header import Header
from .marks import Mark, Marks
from .motion import Motion
from .parameters import KeptParameters, Parameters, read_parameters
from .roster import Roster, read_roster
from .runs import Runs
from .schema import Schema
from .transfers import Parcel, Transfers, read_sections

KEPT_STATES = 32
SPARE_STATES = 5
KEPT_FIELDS = 48
KEPT_TUNINGS = 2
LEAST_MOTIONS_IN_HALVES = 24


class Body(NamedTuple):
    parameters: Parameters | None
    roster: Roster
    marks: list[Mark]
    parcel: Parcel | None
    #: By entity number.
    states: dict[int, State]
    changes: Changes


@dataclass(kw_only=True)
class Stream(BaseStream):
    profile: Profile
    sender: str
    schema: Schema
    #: The newest received packet for each sequence modulo 128.
    rosters: dict[int, Roster] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._parameters, self._transfers = KeptParameters(), Transfers()
        self._states: dict[int, Runs[State]] = defaultdict(lambda: Runs(KEPT_STATES))
        self._fields: dict[int, Runs[Fields]] = defaultdict(lambda: Runs(KEPT_FIELDS))
        self._tunings: Runs[Tuning] = Runs(KEPT_TUNINGS)
        self._tunings.keep(0, dict.fromkeys(self.schema, FieldTuning()))

    def read(self, bits: Bits, header: Header) -> Body:
        """Changes nothing."""
        has_parameters = has_marks = has_sections = False
        if not bits.flag("contents: nothing optional"):
            has_parameters, has_marks, has_sections = map(bits.flag, ("parameters", "marks", "sections"))
        parameters = read_parameters(bits) if has_parameters else None
        roster = read_roster(bits, header, self.rosters)
        marks = Marks(bits, header, self.profile).read(roster.numbers, has_marks)
        for mark in marks:
            mark.attributes |= {name: self._transfers.payload(id) for name, id in mark.references.items()}
        if parcel := read_sections(bits) if has_sections else None:
            self._transfers.check(parcel)
        states = {mark.number: mark.full for mark in marks if mark.full}
        if moving := [mark for mark in marks if not mark.is_removal and not mark.full]:
            states |= self._read_motions(bits, moving, parameters or self._parameters.newest(header.horizon))
        for state in states.values():
            state.check_halves(self.profile)
        changes = self._read_changes(bits, header, marks) if self.schema else Changes(None, {})
        bits.finish()
        if any(self._states[n].would_split(header.sequence, state) for n, state in states.items()):
            raise Ignored("a packet that would split a run of states")
        if any(self._fields[n].would_split(header.sequence, new) for n, new in changes.fields.items()):
            raise Ignored("a packet that would split a run of fields")
        return Body(parameters, roster, marks, parcel, states, changes)

    def keep(self, body: Body, bits: Bits) -> None:
        sequence = body.roster.header.sequence
        held = self.rosters.get(sequence % KEPT_PACKETS)
        if held is None or held.header.sequence < sequence:
            self.rosters[sequence % KEPT_PACKETS] = body.roster
        if body.parameters:
            self._parameters.keep(sequence, body.parameters)
        if body.changes.tuning and sequence > self._tunings.runs[-1].first:
            self._tunings.keep(sequence, body.changes.tuning)
        if body.parcel:
            self._transfers.take(body.parcel, sequence, bits)
        for mark in body.marks:
            if (state := body.states.get(mark.number)) and state.kind != "empty":
                bits.meet(f"a state {self._keep_state(mark, state, sequence)}")
        for number, fields in body.changes.fields.items():
            bits.meet(f"fields {self._fields[number].keep(sequence, fields)}")

    def entry(self, body: Body, mark: Mark) -> Entry:
        state, fields = body.states.get(mark.number), body.changes.fields.get(mark.number)
        values = values_of(state, self.profile) if state else None
        shown = None if fields is None else {key.name: key.shown(value) for key, value in fields.items()}
        return Entry(mark.number, values, mark.introduction, mark.attributes, mark.is_out_of_range, shown)

    def _keep_state(self, mark: Mark, state: State, sequence: int) -> str:
        states, outgrown = self._states[mark.number], 0
        if not mark.full and sequence > states.runs[-1].last and state.time != states.runs[-1].value.time:
            outgrown = states.up_to(mark.reach) - 1 - SPARE_STATES
        return states.keep(sequence, state, outgrown)

    def _read_motions(self, bits: Bits, marks: list[Mark], parameters: Parameters) -> dict[int, State]:
        def read(mark: Mark) -> State:
            states = self._states[mark.number]
            base, earlier = states.newest(mark.reach), lambda: states.newest(mark.reach, back=2)
            return Motion(bits, self.profile, parameters, base, earlier, mark.time).read()

        if len(marks) < LEAST_MOTIONS_IN_HALVES:
            return {mark.number: read(mark) for mark in marks}
        bits.meet("motions in two halves")
        with bits.part(bits.number("first half", 12)):
            first = {mark.number: read(mark) for mark in marks[::2]}
        return first | {mark.number: read(mark) for mark in marks[1::2]}

    def _read_changes(self, bits: Bits, header: Header, marks: list[Mark]) -> Changes:
        return read_changes(
            bits,
            self.schema,
            marks,
            lambda: self._tunings.newest(header.sequence),
            lambda mark: self._fields[mark.number].newest(mark.reach),
        )
