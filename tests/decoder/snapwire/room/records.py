"""The records of a room."""

import re

from ..common.bits import Bits, require, text
from ..messages.inbox import MAX_MESSAGE
from ..messages.parts import Parts

SETTLED, FAILED = 16, 17
DIRECT, RELAYED, TO_ALL = range(3)
ABOUT_AN_ENTITY, TIMED = 4, 8


def is_entity_name(name: str) -> bool:
    return 1 <= len(name.encode()) <= 200 and not name.startswith("$")


def read_record(bits: Bits, is_reliable: bool, is_from_relay: bool, is_to_relay: bool) -> Parts:
    first = bits.u("first byte", 8)
    if first < SETTLED:
        routes = (
            (DIRECT, RELAYED, TO_ALL) if is_to_relay else (DIRECT, RELAYED) if is_from_relay else (DIRECT,)
        )
        require(first % 4 in routes, "the route is not the sender's to take")
        return _read_message(bits, first)
    require(first in (SETTLED, FAILED) and is_from_relay, "the record is not the sender's to send")
    parts: Parts
    if first == SETTLED:
        bits.meet("settled")
        parts = {"kind": "settled", "count": bits.u("count", 64)}
    else:
        reason = bits.u("reason", 8)
        require(reason <= 2, "the reason is unknown")
        bits.meet(f"failed with reason {reason}")
        parts = {"kind": "failed", "reason": reason, "number": bits.u("number", 64), "peer": _peer(bits)}
    bits.finish()
    return parts


def _read_message(bits: Bits, first: int) -> Parts:
    route, entity, time = first % 4, None, None
    bits.meet(f"route {route}")
    peer = _peer(bits) if route == RELAYED else None
    if first & ABOUT_AN_ENTITY:
        bits.meet("a message about an entity")
        entity = bits.u("birth", 32), _name(bits)
        require(is_entity_name(entity[1]), "an entity's name is not valid")
    if first & TIMED:
        bits.meet("a message with a time")
        time = int.from_bytes(bits.raw("time", 8), "little", signed=True)
        require(abs(time) <= 2**52, "the time is out of range")
    data = bits.rest("bytes")
    require(len(data) <= MAX_MESSAGE, "a message is too long")
    return {
        "kind": "message",
        "route": route,
        "peer": peer,
        "entity": entity,
        "time": time,
        "hex": data.hex(),
    }


def _name(bits: Bits) -> str:
    return text(bits.raw("name", bits.u("name: length", 8)))


def _peer(bits: Bits) -> str:
    name = _name(bits)
    is_valid = 1 <= len(name.encode()) <= 64 and not re.search(r'["\\\x00-\x1f\x7f-\x9f]', name)
    require(is_valid, "a peer's name is not valid")
    return name
