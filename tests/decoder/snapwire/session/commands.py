"""Runs of commands."""

from ..common.arithmetic import limit
from ..common.bits import Bits
from ..v2.schema import Field, Kind, Schema, Value

SUBTICKS = 16


def read_run(bits: Bits, schema: Schema, has_views: bool) -> dict[str, object]:
    command = [field.neutral for field in schema]
    views: list[int] = []
    values = []
    for _ in range(bits.number("commands less one", 2, 63) + 1):
        if views:
            views.append((views[-1] + SUBTICKS + bits.signed("change of view", 0)) % 2**16)
        elif has_views:
            views.append(bits.u("view", 16))
        if bits.flag("any field changes"):
            command = [
                _changed(bits, field, old) if bits.flag(f"{field.name} changes") else old
                for field, old in zip(schema, command, strict=True)
            ]
        values.append(
            [field.shown(value, in_steps=True) for field, value in zip(schema, command, strict=True)]
        )
    return {"values": values} | ({"views": views} if has_views else {})


def _changed(bits: Bits, field: Field, old: Value) -> Value:
    bits.meet(f"a command's {field.kind.name.lower()}")
    if isinstance(old, bool):
        return not old
    if isinstance(old, bytes):
        return field.checked(bits.string(field.name))
    least, greatest = field.bounds
    k = limit((greatest - least).bit_length() - 5, 0, 6) if field.kind == Kind.INTEGER else 3
    return field.moved(old, [bits.signed(field.name, k) for _ in old], bits)
