"""The fields of a packet: tunings and changes."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..common.bits import Bits, require, unfold
from .marks import Mark
from .schema import Field, Kind, Schema, Value

#: The value of each field that is set.
Fields = Mapping[Field, Value]


class FieldTuning(NamedTuple):
    is_busy: bool = False
    order: int = 3
    favourites: tuple[int, ...] = ()


Tuning = Mapping[Field, FieldTuning]


class Changes(NamedTuple):
    #: The packet's own.
    tuning: Tuning | None
    #: By entity number.
    fields: dict[int, Fields]


def read_changes(
    bits: Bits,
    schema: Schema,
    marks: list[Mark],
    kept_tuning: Callable[[], Tuning],
    baseline: Callable[[Mark], Fields],
) -> Changes:
    """`kept_tuning` and `baseline` raise if what they stand for is not kept."""
    n, tuning = 0, None
    if bits.flag("fields: a preamble follows"):
        n = bits.number("n", 0)
        bits.meet("a form from a later change on", n > 1)
        tuning = _read_tuning(bits, schema) if bits.flag("a tuning follows") else None
    changes, index = Changes(tuning, {}), 0
    while index < len(marks) and (index := index + bits.rice("gap", 0)) != len(marks):
        require(index < len(marks) and not marks[index].is_removal, "a change is for no update")
        mark, index = marks[index], index + 1
        if 0 < n <= len(changes.fields) + 1 and bits.flag("a form follows"):
            has_baseline = bits.flag("has a baseline")
            bits.meet("a form with a baseline" if has_baseline else "a form without a baseline")
            old = baseline(mark) if has_baseline else {}
            form = [field for field in schema if bits.flag(f"{field.name} is set")]
            bits.meet("a field that is no longer set", any(field not in form for field in old))
        else:
            old = baseline(mark)
            form = list(old)
        changes.fields[mark.number] = _read_change(bits, tuning or kept_tuning(), form, old)
    return changes


def _read_tuning(bits: Bits, schema: Schema) -> Tuning:
    bits.meet("a tuning")
    tuning = {field: FieldTuning(bits.flag(f"{field.name} is busy")) for field in schema}
    for field in schema:
        if Kind.INTEGER <= field.kind <= Kind.VECTOR3:
            order = bits.u("order", 5)
            favourites = tuple(bits.fitting("favourite", 4, 16) for _ in range(bits.u("favourites", 2)))
            tuning[field] = FieldTuning(tuning[field].is_busy, order, favourites)
    return tuning


def _read_change(bits: Bits, tuning: Tuning, form: list[Field], old: Fields) -> Fields:
    in_both = [field for field in form if field in old]
    altered = [field for field in in_both if tuning[field].is_busy and bits.flag(f"{field.name} is altered")]
    bits.meet("an altered busy field", bool(altered))
    candidates = [field for field in in_both if not tuning[field].is_busy]
    while candidates and bits.flag("another field is altered"):
        index = bits.choice("altered field", len(candidates))
        altered.append(candidates[index])
        candidates = candidates[index + 1 :]
    return {
        field: old[field]
        if field in old and field not in altered
        else _read_value(bits, field, tuning[field], old.get(field))
        for field in form
    }


def _read_value(bits: Bits, field: Field, tuning: FieldTuning, old: Value | None) -> Value:
    bits.meet(f"{field.kind.name.lower()} {'newly set' if old is None else 'altered'}")
    start = field.neutral if old is None else old
    if isinstance(start, bytes):
        return field.checked(bits.string(field.name))
    if isinstance(start, bool):
        return bits.flag(field.name) if old is None else not start
    is_scalar = len(start) == 1
    if is_scalar and tuning.favourites and bits.flag("a favourite"):
        bits.meet("a favourite")
        return field.checked((tuning.favourites[bits.choice(field.name, len(tuning.favourites))],))
    bits.meet("an integer whose range lacks zero", old is None and any(start))
    skipped = int(is_scalar and old is not None)
    return field.moved(start, [unfold(bits.rice(field.name, tuning.order) + skipped) for _ in start], bits)
