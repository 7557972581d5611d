"""Hellos, tickets and refusals."""

from typing import Any

from ..common.attributes import parse_json
from ..common.bits import Bits, Malformed, require, text
from ..common.checksum import checked
from ..v2.schema import Field, Kind, Schema, schema_of

HELLO, ANSWER = 0x0E, 0x0F
PLAIN_KINDS = {"bool": Kind.BOOLEAN, "text": Kind.TEXT, "bytes": Kind.BYTES, "entity": Kind.NAME}
STEPPED_KINDS = {"angle": Kind.ANGLE, "vec2": Kind.VECTOR2, "vec3": Kind.VECTOR3}


def read_handshake(bits: Bits) -> dict[str, Any]:
    parts: dict[str, Any]
    with checked(bits):
        first, second, nonce = bits.u("first byte", 8), bits.u("version or kind", 8), bits.u("nonce", 32)
        if (first, second) == (HELLO, 1):
            parts = {"kind": "hello", "version": second, "ticket": bits.u("ticket", 32)}
            parts["terms"] = text(bits.rest("terms"))
        elif (first, second) == (ANSWER, 0):
            parts = {"kind": "ticket", "ticket": bits.u("ticket", 32), "player": bits.u("player number", 32)}
            require(parts["ticket"] != 0, "the ticket is 0")
            bits.meet("further bytes in a ticket", bool(bits.rest("further bytes")))
        else:
            require((first, second) == (ANSWER, 1), "the version or the kind of answer is unknown")
            parts = {"kind": "refusal", "reason": text(bits.rest("reason"))}
    bits.meet(f"a {parts['kind']}")
    return parts | {"nonce": nonce}


def schema_of_terms(terms: str) -> Schema:
    match parse_json(terms):
        case {"tick_rate": int(rate) | float(rate), "commands": dict(commands)} if 1 <= rate <= 240:
            return schema_of([_field(name, written) for name, written in commands.items()])
    raise Malformed("the terms lack a tick rate or commands")


def _field(name: str, written: object, is_holder_only: bool = False) -> Field:
    match written:
        case str(kind) if kind in PLAIN_KINDS:
            return Field(name, PLAIN_KINDS[kind], is_holder_only)
        case int(step) | float(step):
            return Field(name, Kind.FLOAT, is_holder_only, step=step)
        case {"int": [int(least), int(greatest)]}:
            return Field(name, Kind.INTEGER, is_holder_only, bounds=(least, greatest))
        case {"holder_only": inner}:
            return _field(name, inner, True)
        case dict(keys) if len(keys) == 1:
            ((kind, step),) = keys.items()
            if kind in STEPPED_KINDS and isinstance(step, int | float):
                return Field(name, STEPPED_KINDS[kind], is_holder_only, step=step)
    raise Malformed(f"the field {name} is of no kind")
