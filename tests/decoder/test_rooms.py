"""The golden rooms and saved rooms decode to their values, and damaged ones are refused."""

import json
import re
import unittest
import zlib
from collections import Counter
from functools import cache
from itertools import chain
from typing import Any

from golden import DEFAULT_PROFILE, GOLDEN, at_line, check, damaged, lines, same, singles
from snapwire.common.attributes import Payload
from snapwire.common.bits import Bits, Malformed
from snapwire.common.codes import SCHEMA
from snapwire.common.recording import read_recording
from snapwire.json_format.fields import without_fields
from snapwire.json_format.receiver import Receiver as JsonReceiver
from snapwire.room.packet import read_packet, unwrapped
from snapwire.room.reader import RoomReader
from snapwire.room.saved import HEADER, Saved, checksum, read_saved_room
from snapwire.v2.header import read_opening
from snapwire.v2.receiver import Receiver
from snapwire.v2.schema import Schema

JSON_ROOM = "v2/json-room-v2.jsonl"
ROOMS = ("v2/room-v2.jsonl", JSON_ROOM)
USED = {
    *("route 0", "route 1", "route 2", "a message about an entity", "a message with a time"),
    *("settled", "failed with reason 0", "a bitmap as bytes", "the next record", "a greeting's sum"),
    *("all of a reliable record", "part of a reliable record", "all of an unreliable record"),
}
#: No golden room has these. The sessions have the other parts of frames.
UNUSED = {"failed with reason 1", "failed with reason 2"}


@cache
def met_in(name: str) -> Counter[str]:
    reader = RoomReader("r", JsonReceiver if name == JSON_ROOM else lambda: Receiver(DEFAULT_PROFILE))
    for number, line in enumerate(lines(name), 1):
        with at_line(name, number):
            link = line["from"], line["to"]
            parts, outcome = reader.read(bytes.fromhex(line["hex"]), *link)
            same("parts", parts, line.get("parts"))
            check(outcome, line.get("values", {}))
            if (total := reader.notice(*link, f"$to:{line['to']}").get("sum")) is not None:
                counted = [name for name in reader.entities(*link) if re.match(r"[^$]|\$gone:|\$void:", name)]
                same("sum", sum(zlib.crc32(name.encode()) for name in counted) % 2**32, total)
                reader.met["a greeting's sum"] += bool(counted)
    return +reader.met


def schema_of_fields() -> Schema:
    return read_opening(
        Bits(read_recording((GOLDEN / "v2/fields-v2.snw").read_bytes()).records[0].packet)
    ).schema


def saved_room(body: bytes) -> bytes:
    start = b"SWRM", 1, HEADER.size + len(body)
    return HEADER.pack(*start, checksum(HEADER.pack(*start, 0) + body)) + body


class Rooms(unittest.TestCase):
    def test_each_decodes_to_its_parts_and_values(self) -> None:
        for name in ROOMS:
            with self.subTest(name):
                self.assertTrue(met_in(name))

    def test_between_them_they_use_the_format_but_for_the_listed_parts(self) -> None:
        met = {feature for name in ROOMS for feature in met_in(name)}
        self.assertEqual(met & UNUSED, set())
        self.assertEqual(met, USED)

    def test_a_damaged_packet_of_messages_is_refused(self) -> None:
        for name in ROOMS:
            packet = unwrapped(next(bytes.fromhex(line["hex"]) for line in lines(name) if "parts" in line))
            self.assertIsNotNone(read_packet(Bits(packet)).frame)
            for bad in damaged(packet):
                self.assertRaises(Malformed, read_packet, Bits(bad))


class SavedRooms(unittest.TestCase):
    with_fields = (GOLDEN / "v2/saved-room-v2.swrm").read_bytes()

    def test_fields_are_taken_out_of_the_data(self) -> None:
        entities = sorted(read_saved_room(self.with_fields, schema_of_fields()).entities.items())
        decoded = [
            {"name": name, "fields": e.fields, "data": e.item.attributes["data"]} for name, e in entities
        ]
        same("entities", decoded, lines("v2/saved-room-v2.jsonl"))

    def test_fields_go_to_the_nearest_step_and_null_is_not_set(self) -> None:
        # In doubles, 0.235 / 0.01 is below 23.5, and 0.235 * 100 is not.
        data = {"json": '{"fuel":0.235,"yaw":7,"label":null}'}
        same("fields", without_fields(data, schema_of_fields()), [{"fuel": 0.24, "yaw": 0.72}, None])

    def test_every_kind_of_entity_has_its_values(self) -> None:
        room = read_saved_room((GOLDEN / "room-v1.swrm").read_bytes())
        expected = json.loads((GOLDEN / "room-v1.json").read_text(encoding="utf-8"))
        same("names", sorted(room.entities), sorted(expected["entities"]))
        same("removals", len(room.removals), expected["removals"])
        for name, values in expected["entities"].items():
            self.check_entity(room.entities[name], values)

    def check_entity(self, saved: Saved, expected: Any) -> None:
        def value_of(payload: Payload) -> object:
            if payload and "hex" in payload:
                return {"bytes": list(bytes.fromhex(payload["hex"]))}
            return payload and {"json": json.loads(payload["json"])}

        (_, kind, vectors, switches), attributes = saved.item.values, saved.item.attributes
        state = expected["state"] or {"empty": []}
        listed = singles([vector if isinstance(vector, list) else [vector] for vector in state[kind]])
        same("floats", vectors[:3] if kind.startswith("mover") else vectors, listed)
        locks = sum(is_locked << bit for bit, is_locked in enumerate(chain(*state.get("locks", []))))
        flags = {key: state.get(key) for key in ("asleep", "crouching")} | {
            "kinematic": expected["kinematic"]
        }
        same("switches", switches, {key: value for key, value in (flags | {"locks": locks}).items() if value})
        same(
            "kinematic and parent",
            [saved.is_kinematic, attributes["parent"]],
            [expected["kinematic"], expected["parent"]],
        )
        for key in ("data", "description"):
            same(key, value_of(attributes[key]), expected[key])

    def test_the_example_of_the_page_is_a_saved_room(self) -> None:
        section = (SCHEMA / "room.md").read_text(encoding="utf-8").split("## The saved room")[1]
        header, body = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
        room = read_saved_room(bytes.fromhex(header) + body.encode())
        self.assertEqual((list(room.entities), room.removals), (["box"], [(0, "vase")]))

    def test_damage_is_found_wherever_it_is(self) -> None:
        for bad in damaged(self.with_fields):
            self.assertRaises(Malformed, read_saved_room, bad)

    def test_one_bad_line_refuses_the_whole(self) -> None:
        body, schema = self.with_fields[HEADER.size :], schema_of_fields()
        self.assertEqual(saved_room(body), self.with_fields)
        for old, new in (
            (b'"id":"pet"', b'"id":"hero"'),
            (b'"id":"pet"', b'"id":"$to:pet"'),
            (b'"birth"', b'"transient":true,"birth"'),
            (b'"t":"state"', b'"t":"ping"'),
            (b'"stick":127', b'"stick":128'),
            (b'"alive":true', b'"alive":1'),
        ):
            self.assertRaises(Malformed, read_saved_room, saved_room(body.replace(old, new)), schema)
