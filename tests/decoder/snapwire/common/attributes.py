"""Introductions and attributes."""

import json
from typing import Any, NamedTuple

from .bits import Bits, Malformed, require, text

FIELDS = ("owner", "epoch", "holder", "parent", "teleports", "data", "input", "description", "room")
Payload = dict[str, str] | None


class Introduction(NamedTuple):
    name: str
    incarnation: int


class Inputs(NamedTuple):
    latest_number: int
    #: Oldest first, ending with the latest.
    payloads: list[Payload]


def successor(name: bytes) -> bytes:
    stem = name.rstrip(b"9")
    zeros = b"0" * (len(name) - len(stem))
    return (stem[:-1] + bytes([stem[-1] + 1]) if stem[-1:].isdigit() else stem + b"1") + zeros


def read_introduction(bits: Bits, last_name: str) -> Introduction:
    last = last_name.encode()
    if bits.flag("successor"):
        name = successor(last)
        bits.meet("a longer successor" if len(name) > len(last) else "a successor")
    else:
        shared = bits.number("shared bytes", 0, len(last))
        bits.meet("a shared prefix", shared > 0)
        name = last[:shared] + bits.string("name", 255)
    require(len(name) <= 255, "a name is too long")
    return Introduction(text(name), bits.number("incarnation", 0, 255))


def read_attributes(bits: Bits) -> dict[str, object]:
    """The fields that are sent. An owner of None is the sender."""
    mask = bits.u("mask", 9)
    return {name: _field(bits, name) for bit, name in enumerate(FIELDS) if mask >> bit & 1}


def _field(bits: Bits, name: str) -> object:
    bits.meet(f"attribute {name}")
    match name:
        case "owner" | "holder" | "parent":
            return bits.name(name) if bits.flag(f"has {name}") else None
        case "epoch":
            return bits.number(name, 2, 2**53) - 1
        case "teleports":
            return bits.number(name, 2, 2**32 - 1)
        case "input":
            count, earlier = bits.u("count", 16), bits.u("earlier", 2)
            bits.meet("earlier inputs", earlier > 0)
            return Inputs(count, [_payload(bits) for _ in range(earlier + 1)])
        case _:
            return _payload(bits)


def _payload(bits: Bits) -> Payload:
    if not bits.flag("has payload"):
        bits.meet("no payload")
        return None
    is_json, data = bits.flag("JSON"), bits.string("payload", 16384)
    bits.meet("a JSON payload" if is_json else "a payload of bytes")
    return payload_of(data, is_json)


def payload_of(data: bytes, is_json: bool) -> Payload:
    if not is_json:
        return {"hex": data.hex()}
    require(_depth(parse_json(text(data))) <= 32, "a payload nests too deep")
    return {"json": text(data)}


def parse_json(written: str) -> Any:
    """Keeps the sign of -0, which Python would read as the integer 0."""
    try:
        return json.loads(written, parse_constant=int, parse_int=lambda n: -0.0 if n == "-0" else int(n))
    except (ValueError, RecursionError) as error:
        raise Malformed("the text is not JSON") from error


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
