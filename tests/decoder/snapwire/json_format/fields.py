"""Fields in formats without a schema, where they are keys of the data."""

import math

from ..common.arithmetic import limit
from ..common.attributes import Payload, parse_json
from ..common.bits import Malformed
from ..v2.schema import Field, Kind, Schema, Value, round_away
from .items import from_base64, json_payload


def without_fields(data: Payload, schema: Schema) -> tuple[dict[str, object], Payload]:
    """The fields that are set, and the data that remains."""
    keys = parse_json(data["json"]) if data and "json" in data else None
    if not isinstance(keys, dict):
        return {}, data
    found = {field: keys.pop(field.name) for field in schema if field.name in keys}
    fields = {f.name: f.shown(f.checked(_value(f, value))) for f, value in found.items() if value is not None}
    return fields, data if not found else json_payload(keys) if keys else None


def _value(field: Field, written: object) -> Value:
    match field.kind, written:
        case Kind.BOOLEAN, bool(value):
            return value
        case Kind.TEXT | Kind.NAME, str(string):
            return string.encode()
        case Kind.BYTES, str(string):
            return from_base64(string)
        case Kind.INTEGER | Kind.FLOAT | Kind.ANGLE, number:
            return (_steps(field, number),)
        case Kind.VECTOR2, {"x": x, "y": y}:
            return _steps(field, x), _steps(field, y)
        case Kind.VECTOR3, {"x": x, "y": y, "z": z}:
            return _steps(field, x), _steps(field, y), _steps(field, z)
    raise Malformed(f"{field.name} has a value of another kind")


def _steps(field: Field, number: object) -> int:
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise Malformed(f"{field.name} is not a number")
    n, power = field.decimal
    steps = round_away(number * power / n)
    if field.kind != Kind.ANGLE or abs(steps) <= field.limits[1]:
        return steps
    if abs(number) > math.pi:
        number = (math.fmod(number, math.tau) + math.pi) % math.tau - math.pi
    return limit(round_away(number * power / n), *field.limits)
