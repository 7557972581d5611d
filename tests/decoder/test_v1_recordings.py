"""The golden recordings decode to the values that the Rust receiver had, and use the whole format."""

import unittest
from collections import Counter
from functools import cache

from golden import GOLDEN, replay
from snapwire.common.attributes import FIELDS
from snapwire.common.bits import Malformed
from snapwire.common.recording import read_recording
from snapwire.common.state import KINDS
from snapwire.json_format.receiver import Receiver as JsonReceiver
from snapwire.v1.body import Hint, Op
from snapwire.v1.codes import rows
from snapwire.v1.receiver import Receiver

FEATURES = {
    *("an opening header", "a long header", "a short header", "a pong", "a restart"),
    *("no list", "the anchor's list", "an older list"),
    *("a duplicate", "a late packet", "a gap", "an overtaken update", "several packets a tick"),
    *("an outgrown state", "a state too old to keep", "a late packet whose baseline is gone"),
    *("a reused number", "a successor", "a longer successor", "a shared prefix", "a change of kind"),
    *("earlier inputs", "no payload", "a JSON payload", "a payload of bytes"),
    *("an overflow", "a lone overflow", "a correction", "a moment", "a jolt of spin"),
    *("lead", "gravity on a velocity", "gravity on a trend", "an angle that wraps"),
    *(f"{which} {form}" for which in ("linear", "angular") for form in ("omitted", "half", "in steps")),
    *(f"{coding} {kind}" for coding in ("full", "relative") for kind in KINDS),
    *(f"operation {op.name}" for op in Op),
    *(f"hint {hint.name}" for hint in Hint),
    *(f"hint row {row}" for row in range(7)),
    *(f"mode {mode}" for mode in range(16)),
    *(f"table {label.split('/')[0]}" for label in rows()),
    *(f"attribute {name}" for name in FIELDS),
    *(f"{group} {n}" for group in ("class", "role", "fall part") for n in range(6)),
    *(f"{group} {n}" for group in ("air part", "chart change") for n in range(4)),
}


@cache
def met_in(name: str) -> Counter[str]:
    return replay(name, Receiver)


class Recordings(unittest.TestCase):
    names = sorted({path.stem for path in GOLDEN.glob("*.snw")} - {"json-v1"})

    def test_each_decodes_to_its_values(self) -> None:
        for name in self.names:
            with self.subTest(name):
                self.assertTrue(met_in(name))

    def test_between_them_they_use_every_part_of_the_format(self) -> None:
        self.assertEqual({feature for name in self.names for feature in met_in(name)}, FEATURES)

    def test_the_json_recording_decodes_to_its_values(self) -> None:
        self.assertIsNone(read_recording((GOLDEN / "json-v1.snw").read_bytes()).profile)
        replay("json-v1", lambda _: JsonReceiver())

    def test_damage_is_found_wherever_it_is(self) -> None:
        data = (GOLDEN / "json-v1.snw").read_bytes()
        for at in range(len(data)):
            for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
                self.assertRaises(Malformed, read_recording, damaged)
