"""The golden recordings and packets of version 2 decode to their values, and damaged ones do not."""

import unittest
from collections import Counter
from contextlib import suppress
from functools import cache

from golden import DEFAULT_PROFILE, GOLDEN, check, damaged, lines, replay, same
from snapwire.common.attributes import FIELDS
from snapwire.common.bits import Bits, Malformed
from snapwire.common.entities import Outcome
from snapwire.common.recording import read_recording
from snapwire.common.state import KINDS
from snapwire.v1.header import read_anchor
from snapwire.v2 import codes
from snapwire.v2.control import read_control
from snapwire.v2.header import trailer_length
from snapwire.v2.receiver import Receiver
from snapwire.v2.schema import Kind

PACKETS = lines("v2/packets-v2.jsonl")
STATE_KINDS = ("opening", "short", "long", "unknown sections")
RECORDINGS = sorted(f"v2/{path.stem}" for path in GOLDEN.glob("v2/*.snw"))

USED = {
    *("an opening header", "a short header", "jitter", "a trailer", "a sequence above 2^16", "a pong"),
    *("a long header with a horizon", "a long header without a horizon", "an unknown section"),
    *("a duplicate", "a late packet", "a gap", "an overtaken update", "a restart", "a reused number"),
    "ignored: a late packet that lacks a baseline",
    "ignored: a sequence or a horizon that does not fit",
    "ignored: a short header that cannot be followed",
    *(f"{which} {form}" for which in ("linear", "angular") for form in ("omitted", "half", "in steps")),
    *(f"a roster from {source}" for source in ("the cast", "nothing", "the anchor's", "an older one")),
    *("the anchor's roster", "drops at the front", "drops at the back", "drops between"),
    *("several runs of additions", "a cast that ages", "a cast that moves", "a roster too wide for a cast"),
    *("a despawn", "an entity out of range", "a baseline distance", "another time"),
    *("a successor", "a longer successor", "a shared prefix", *(f"attribute {name}" for name in FIELDS)),
    *("earlier inputs", "no payload", "a JSON payload", "a payload of bytes"),
    *(*(f"full {kind}" for kind in KINDS), "a stride that is kept", "a full state after an empty one"),
    *("a fragment of JSON", "a fragment of bytes", "a parcel without a fragment", "a slot that is emptied"),
    *("a reference for the data", "a reference for the description"),
    *("a state beginning a run", "a state joining a run", "a state outgrowing others"),
    *("a state at the limit", "a state too old to keep"),
    *(*(f"motion of {kind}" for kind in KINDS[:4]), "motions in two halves", "an exception", "an escape"),
    *(
        f"{choice} {n}"
        for choice, count in (("mode", 4), ("still", 2), ("surprise", 6))
        for n in range(count)
    ),
    *(f"{group} {n}" for group in ("fall velocity", "air velocity", "chart change") for n in range(4)),
    *(f"up {axis} in {n}D" for axis in "xyz" for n in (2, 3)),
    *(
        f"a {what} in {n}D"
        for what in ("short residual", "long residual", "trend of rotation")
        for n in (2, 3)
    ),
    *(f"{what} in {form}" for what in ("a fall", "damping") for form in ("steps", "halves")),
    *("a fall on a trend", "lead", "a correction of steps", "a waking body's timing", "an angle that wraps"),
    *("a decimal step", "a step as a double", "a field for the holder only", "a tuning", "a favourite"),
    *("a form with a baseline", "a form without a baseline", "a form from a later change on"),
    *(f"{kind.name.lower()} {how}" for kind in Kind for how in ("newly set", "altered")),
    *("an altered busy field", "a field that is no longer set", "an integer whose range lacks zero"),
    *(
        "an angle that goes the short way round",
        "fields beginning a run",
        "fields joining a run",
        "fields at the limit",
    ),
    *("code 0", "an angle beyond half a turn", "a fragment that is dropped", "a transfer that is replaced"),
    "ignored: a packet of another stream",
    "ignored: a packet without an anchor that builds on a roster",
    "ignored: a roster that is not kept",
    "ignored: a packet that would split a run of states",
    "ignored: a packet that would split a run of fields",
}
#: No golden stream has this, because a receiver is free to choose when it drops old fields.
UNUSED = {"fields too old to keep"}


@cache
def met_in(name: str) -> Counter[str]:
    return replay(name, Receiver)


def met_in_packets() -> Counter[str]:
    """Checks the single packets against their values and their fields."""
    receiver = Receiver(DEFAULT_PROFILE)
    for line in PACKETS:
        packet, kind = bytes.fromhex(line["hex"]), line["kind"]
        if "values" in line:
            check(receiver.receive(packet), line["values"])
        if kind not in STATE_KINDS:
            same(kind, read_control(Bits(packet)), line["fields"])
            continue
        assert receiver.stream
        header = receiver.stream.rosters[line["values"]["sequence"] % 128].header
        fields: dict[str, object] = {"time": header.time} | (
            {} if kind == "short" else {"nonce": header.nonce}
        )
        fields |= {"sender": receiver.stream.sender} if kind == "opening" else {"horizon": header.horizon}
        same(kind, fields, line["fields"])
    return receiver.met


class Streams(unittest.TestCase):
    def test_each_recording_decodes_to_its_values(self) -> None:
        for name in RECORDINGS:
            with self.subTest(name):
                self.assertTrue(met_in(name))

    def test_each_kind_of_packet_has_its_fields_and_values(self) -> None:
        self.assertEqual(
            {min(int(line["hex"][:2], 16), 0x80) for line in PACKETS}, {1, 4, 7, 8, 11, 12, 0x80}
        )
        self.assertTrue(met_in_packets())

    def test_between_them_they_use_the_format_but_for_the_listed_parts(self) -> None:
        met = set(met_in_packets()).union(*map(met_in, RECORDINGS))
        self.assertEqual(met & UNUSED, set())
        self.assertEqual(met, USED)

    def test_the_reset_echoes_the_short_packet(self) -> None:
        short, reset = (next(line for line in PACKETS if line["kind"] == kind) for kind in ("short", "reset"))
        tag, anchor = read_anchor(Bits(bytes.fromhex(short["hex"])))
        self.assertEqual({"stream": tag, "sequence": anchor}, reset["fields"])

    def test_every_code_is_complete_and_every_family_has_all_places(self) -> None:
        self.assertEqual([len(words[0]) for words in codes.lines("code")], [codes.ESCAPE + 1] * 127)
        for number in range(128):
            self.assertEqual(sum(2.0 ** -len(word) for word in codes.code(number)), 1, f"code {number}")
        families = [codes.family(number) for number in range(len(codes.lines("family")))]
        self.assertEqual(
            [(len(family), max(family) < 128) for family in families], [(codes.PLACES, True)] * 16
        )


class Damage(unittest.TestCase):
    def assert_not_read(self, receiver: Receiver, packet: bytes) -> None:
        with suppress(Malformed):
            self.assertEqual(receiver.receive(packet), Outcome(), packet.hex())

    def test_a_damaged_state_packet_is_not_read_and_changes_nothing(self) -> None:
        receiver = Receiver(DEFAULT_PROFILE)
        for line in (line for line in PACKETS if line["kind"] in STATE_KINDS):
            packet = bytes.fromhex(line["hex"])
            for bad in damaged(packet):
                if line["kind"] != "short" and bad[:1] == packet[:1]:
                    self.assertRaises(Malformed, receiver.receive, bad)
                else:
                    self.assert_not_read(receiver, bad)
            check(receiver.receive(packet), line["values"])

    def test_a_damaged_sealed_packet_is_refused(self) -> None:
        for line in (line for line in PACKETS if line["kind"] in ("ack", "ping", "pong")):
            for bad in damaged(bytes.fromhex(line["hex"])):
                self.assertRaises(Malformed, read_control, Bits(bad))

    def test_a_damaged_trailer_is_found(self) -> None:
        profile, records = read_recording((GOLDEN / "v2/jumbo-v2.snw").read_bytes())
        receiver = Receiver(profile)
        for (_, _, packet), values in zip(records, lines("v2/jumbo-v2.jsonl"), strict=True):
            for bad in damaged(packet[-2:]) if trailer_length(packet) else ():
                self.assert_not_read(receiver, packet[:-2] + bad)
            check(receiver.receive(packet), values)
