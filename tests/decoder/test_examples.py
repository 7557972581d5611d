"""The tables of `examples-v2.md` show what this decoder reads from the bytes above them."""

import re
import unittest

from golden import DEFAULT_PROFILE
from snapwire.common.bits import Bits, Field
from snapwire.common.codes import SCHEMA
from snapwire.common.single import Single, dot
from snapwire.common.state import State
from snapwire.room.packet import read_packet
from snapwire.session.reader import SessionReader
from snapwire.v2.parameters import Parameters
from snapwire.v2.predict import Head, Prediction
from snapwire.v2.receiver import Receiver
from snapwire.v2.rotation import lattice_point, turned

PAGE = (SCHEMA / "examples-v2.md").read_text(encoding="utf-8")
TABLE = r"\|.*\n\|[-|]+\n((?:\|.*\n)+)"


def rows(table: str) -> list[list[str]]:
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()]


def examples(heading: str) -> list[tuple[Bits, list[list[str]]]]:
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    found = re.findall(rf"```text\n([^`]*)```\n\n{TABLE}", section)
    return [(Bits(bytes.fromhex(dump)), rows(table)) for dump, table in found]


def spellings(field: Field) -> list[str]:
    """The ways in which the page may give a value."""
    if isinstance(field.value, bytes):
        return [field.value.hex(" "), field.value.decode(errors="replace")]
    return [str(field.value), *([hex(field.value)] if isinstance(field.value, int) else [])]


class Examples(unittest.TestCase):
    def assert_shown(self, bits: Bits, table: list[list[str]]) -> None:
        self.assertEqual([field.coding for field in bits.fields], [row[1] for row in table])
        for field, (part, _, shown_bits, value) in zip(bits.fields, table, strict=True):
            self.assertIn(shown_bits.replace(" ", ""), (field.bits, f"{len(field.bits)}bits"), part)
            self.assertIn(value, spellings(field), part)

    def test_no_example_is_passed_over(self) -> None:
        counts = [len(examples(heading)) for heading in ("A stream", "A session", "A message in a room")]
        self.assertEqual((min(counts) > 0, sum(counts)), (True, PAGE.count("```text")))

    def test_the_stream(self) -> None:
        receiver = Receiver(DEFAULT_PROFILE)
        for bits, table in examples("A stream"):
            receiver.receive(bits.packet, bits)
            self.assert_shown(bits, table)

    def test_the_session(self) -> None:
        reader = SessionReader()
        for bits, table in examples("A session"):
            reader.read(bits, is_from_server=any(row[0] in ("kind of answer", "tick") for row in table))
            self.assert_shown(bits, table)

    def test_the_room(self) -> None:
        for bits, table in examples("A message in a room"):
            read_packet(bits)
            self.assert_shown(bits, table)

    def test_the_floats_of_the_prediction(self) -> None:
        base, lattice = State(4000, p=(1000, 2000, 0), v=(300, 0, 0), w=(0, 0, 200)), DEFAULT_PROFILE.lattice
        parameters = Parameters(0, (0, 0, 0), 0, 0, 0, [], {})
        prediction = Prediction(
            DEFAULT_PROFILE, parameters, base, lambda: base, 4200, Head.of(0), False, Bits(b"").meet
        )
        (early, late), turn, h = (
            prediction.travel((305, 0, 0)),
            prediction.turn(base.w),
            prediction.half_angle(base.w),
        )
        q = turned(base.r, h, lattice)
        floats = [
            *(prediction.e, Single(prediction.travel_factor), early[0], late[0], early[0] + late[0]),
            *(Single(prediction.turn_factor), turn[0][2], turn[1][2], h[2], dot(h, h)),
            *(q.w, q.u[2], q.length(), lattice_point(q, lattice)[2]),
        ]
        (table,) = re.findall(rf"(?=\| Quantity){TABLE}", PAGE)
        for decoded, (quantity, value, bits) in zip(floats, rows(table), strict=True):
            self.assertEqual([decoded.bits] * 2, [Single(float(value)).bits, int(bits, 16)], quantity)
