"""The records of a session."""

from ..common.bits import Bits, require, text
from ..common.stream import MAX_WIRE_TIME
from ..messages.inbox import MAX_MESSAGE
from ..messages.parts import Parts

MESSAGE, UNSEEN, GOODBYE = range(3)


def read_record(bits: Bits, is_reliable: bool, is_from_server: bool) -> Parts:
    kind = bits.u("kind", 2)
    require(is_reliable or kind == MESSAGE, "only a message may be unreliable")
    parts: Parts
    if kind == MESSAGE:
        has_serial, has_time = bits.flag("has a serial number"), bits.flag("has a time")
        serial = bits.count("serial number", 10) if has_serial else None
        time = bits.signed("time", 20, -MAX_WIRE_TIME, MAX_WIRE_TIME) if has_time else None
        bits.meet("a message about an entity", has_serial)
        bits.meet("a message with a time", has_time)
        parts, most = {"kind": "message", "serial": serial, "time": time}, MAX_MESSAGE
    elif kind == UNSEEN:
        require(is_from_server, "a client says unseen")
        parts, most = {"kind": "unseen", "serial": bits.count("serial number", 10)}, 255
    else:
        require(kind == GOODBYE, "a record's kind is unknown")
        parts, most = {"kind": "goodbye"}, 0
    require(bits.padding() == 0, "the padding is not zero")
    data = bits.rest("bytes")
    require(len(data) <= most, "a record is too long")
    if kind == UNSEEN:
        text(data)
    bits.meet(f"record {parts['kind']}")
    return parts | {"hex": data.hex()}
