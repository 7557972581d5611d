"""The saved room."""

import re
import struct
import zlib
from typing import NamedTuple

from ..common.attributes import parse_json
from ..common.bits import require
from ..json_format.fields import without_fields
from ..json_format.items import Item, items_of, parse_message
from ..v2.schema import Schema
from .records import is_entity_name

HEADER = struct.Struct("<4sIQI")
GONE = re.compile(r"\$gone:(0|[1-9][0-9]*):(.*)", re.DOTALL)


class Saved(NamedTuple):
    #: Its data lacks the keys that are fields.
    item: Item
    fields: dict[str, object]
    birth: int
    is_kinematic: bool


class SavedRoom(NamedTuple):
    entities: dict[str, Saved]
    #: The birth and the name of each.
    removals: list[tuple[int, str]]


def checksum(data: bytes) -> int:
    return zlib.crc32(data[:16] + data[HEADER.size :])


def read_saved_room(data: bytes, schema: Schema = ()) -> SavedRoom:
    require(len(data) >= HEADER.size, "the header is cut short")
    require(HEADER.unpack_from(data) == (b"SWRM", 1, len(data), checksum(data)), "the header does not fit")
    *lines, unended = data[HEADER.size :].split(b"\n")
    require(not unended, "the last line has no end")
    room, names = SavedRoom({}, []), set()
    for line in lines:
        message = parse_message(line)
        require(len(line) <= 65535 and message["t"] == "state", "a line is no state message")
        items = items_of(message)
        require(len(items) == 1 and items[0].name not in names, "a line has not just one new item")
        names.add(items[0].name)
        if (gone := GONE.fullmatch(items[0].name)) and int(gone[1]) < 2**32 and is_entity_name(gone[2]):
            room.removals.append((int(gone[1]), gone[2]))
        else:
            room.entities[items[0].name] = _entity(items[0], schema)
    return room


def _entity(item: Item, schema: Schema) -> Saved:
    payload = item.attributes["room"]
    room = parse_json(payload.get("json", "")) if payload else {}
    require(is_entity_name(item.name), "an item has another kind of name")
    require(isinstance(room, dict) and not room.get("transient"), "an item is not persistent")
    fields, data = without_fields(item.attributes["data"], schema)
    item = item._replace(attributes=item.attributes | {"data": data})
    return Saved(item, fields, room.get("birth", 0), room.get("kinematic", False))
