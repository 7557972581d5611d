"""Fields in formats without a schema, where they are keys of the data."""

from ..common.attributes import Payload, parse_json
from ..common.bits import Malformed
from ..v2.schema import Field, Kind, Schema, Value, round_away
from .items import from_base64, json_payload


def without_fields(data: Payload, schema: Schema) -> tuple[dict[str, object], Payload]:
    """The fields that are set, and the data that remains."""
    keys = parse_json(data["json"]) if data and "json" in data else None
    if not isinstance(keys, dict):
        return {}, data
    fields = {f.name: f.shown(f.checked(_value(f, keys.pop(f.name)))) for f in schema if f.name in keys}
    return fields, data if not fields else json_payload(keys) if keys else None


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
    return round_away(number / field.step)
