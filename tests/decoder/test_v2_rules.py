"""Refusals and rare rules of version 2, on packets that are written here with a sound check."""

import struct
import unittest

from golden import DEFAULT_PROFILE
from snapwire.common.bits import Malformed
from snapwire.common.entities import Outcome
from snapwire.v2.codes import code, family
from snapwire.v2.header import check_of, check_offset
from snapwire.v2.receiver import Receiver
from writing import number, pack, raw, signed, string, unsigned

NONCE = 7
NO_FIELDS = number(0, 0)
ONE_BOOLEAN = number(1, 0) + string(b"on") + "0" + unsigned(0, 4)
#: Contents.
PLAIN, PARAMETERS, MARKS, SECTIONS = "1", "0100", "0010", "0001"
#: Rosters that build on nothing.
NOBODY = "0" + number(0, 1) + number(0, 1)
ENTITY_0 = "0" + number(0, 1) + number(1, 1) + number(0, 2) + number(0, 0) + number(0, 0)
NAME = "0" + number(0, 0) + string(b"a") + number(0, 0)
EMPTY = "0" + unsigned(4, 11) + unsigned(0, 2)


def with_check(bits: str, nonce: int, sequence: int) -> bytes:
    packet = pack(bits)
    at = check_offset(packet)
    return packet[:at] + check_of(packet, nonce, sequence)[:2] + packet[at + 2 :]


def absolute(nonce: int, sequence: int) -> str:
    return unsigned(nonce, 32) + unsigned(0, 16) + number(sequence, 12) + signed(0, 20)


def opening(sequence: int, body: str, schema: str = NO_FIELDS, nonce: int = NONCE) -> bytes:
    profile = raw(struct.pack("<ddBdBd", 0.001, 0.001, 2, 0.01, 2, 0.01))
    return with_check(
        raw(b"\1\2") + absolute(nonce, sequence) + profile + string(b"s") + schema + body, nonce, sequence
    )


def long(sequence: int, horizon: int, body: str, nonce: int = NONCE) -> bytes:
    return with_check(
        raw(b"\7") + absolute(nonce, sequence) + number(sequence - horizon, 6) + body, nonce, sequence
    )


def short(anchor: int, body: str) -> bytes:
    """The packet after its anchor, at the same time."""
    return with_check(
        unsigned(anchor, 7) + "1" + unsigned(0, 16) + 2 * signed(0, 0) + body, NONCE, anchor + 1
    )


def marked(mask: int, parts: str) -> str:
    """A body, up to its fields, in which entity 0 has a mark."""
    return MARKS + ENTITY_0 + "1" + number(0, 0) + "0" + unsigned(mask, 6) + parts + "0"


def body_at(x: int) -> str:
    """Introduces a 3D body at rest, 0 or -1 steps along x."""
    position = "0" + signed(-x, 1) + "0" * -x + 2 * signed(0, 1)
    return marked(40, NAME + "1" + position + "111")


def parcel(transfer: int, offset: int, data: bytes, length: int = 2, slots: int = 1) -> str:
    """A body with a fragment for slot 0."""
    fragment = unsigned(0, 6) + number(transfer, 6) + "0" + unsigned(length - 1, 14) + unsigned(offset, 14)
    section = unsigned(2, 7) + unsigned(slots, 2) + (fragment + raw(data) if data else "")
    return SECTIONS + NOBODY + number(0, 2) + number(len(section), 6) + section + "0"


def reference(transfer: int) -> str:
    return marked(57, NAME + unsigned(0, 9) + "1" + unsigned(0, 6) + number(transfer, 6) + "0" + EMPTY)


def receiver_of(*packets: bytes) -> Receiver:
    receiver = Receiver(DEFAULT_PROFILE)
    for packet in packets:
        receiver.receive(packet)
    return receiver


class Rules(unittest.TestCase):
    def assert_ignored(self, receiver: Receiver, packet: bytes, reason: str) -> None:
        self.assertEqual(receiver.receive(packet), Outcome())
        self.assertEqual(receiver.met[f"ignored: {reason}"], 1)

    def test_a_malformed_packet_is_refused_and_changes_nothing(self) -> None:
        receiver = receiver_of(opening(1, body_at(0)))
        for fault, body in {
            "the padding is not zero": PLAIN + NOBODY + "1",
            "bytes follow": PLAIN + NOBODY + "0" * 8,
            "a mark is for no entry": MARKS + NOBODY + "1" + number(0, 0),
            "a removal has other bits": marked(3, number(0, 1)),
            "an introduction has no full state": marked(8, NAME),
            "the flags are of no state": marked(32, "0" + unsigned(4, 11) + unsigned(1, 2)),
            "the parameters are not kept": PLAIN + ENTITY_0,
            "a transfer is not whole": reference(0),
            "slot is not in use": parcel(0, 0, b"x", slots=2),
            "not within its payload": parcel(0, 1, b"xy"),
        }.items():
            self.assertRaisesRegex(Malformed, fault, receiver.receive, long(2, 1, body))
        self.assertRaisesRegex(Malformed, "too far ahead", receiver.receive, long(32769, 1, PLAIN + NOBODY))
        self.assertEqual(receiver.receive(long(2, 1, marked(1, "0"))).events, [["removed", "a"]])

    def test_an_old_stream_does_not_come_back(self) -> None:
        for packet in (opening(3, PLAIN + NOBODY), long(3, 3, PLAIN + NOBODY)):
            receiver = receiver_of(opening(1, body_at(0)), opening(2, PLAIN + NOBODY, nonce=NONCE + 1))
            self.assert_ignored(receiver, packet, "a packet of another stream")

    def test_only_a_short_packet_builds_on_a_roster_and_only_on_one_that_is_kept(self) -> None:
        receiver = receiver_of(opening(2, PLAIN + NOBODY))
        self.assert_ignored(
            receiver, long(3, 2, PLAIN + "1"), "a packet without an anchor that builds on a roster"
        )
        self.assert_ignored(receiver, short(2, PLAIN + "0" + number(2, 1)), "a roster that is not kept")
        self.assertEqual(receiver.receive(short(2, PLAIN + "1")).sequence, 3)

    def test_a_late_packet_does_not_split_a_run_of_states(self) -> None:
        receiver = receiver_of(opening(1, body_at(0)), opening(3, body_at(0)))
        self.assert_ignored(receiver, opening(2, body_at(-1)), "a packet that would split a run of states")
        receiver.receive(opening(2, body_at(0)))
        self.assertEqual(receiver.met["a late packet"], 1)

    def test_a_late_packet_does_not_split_a_run_of_fields(self) -> None:
        def packet(sequence: int, value: str) -> bytes:
            fields = "1" + number(1, 0) + "0" + "1" + "101" + value
            return opening(sequence, marked(40, NAME + EMPTY) + fields, ONE_BOOLEAN)

        receiver = receiver_of(packet(1, "1"))
        self.assertEqual(receiver.receive(packet(3, "1")).updates[0].fields, {"on": True})
        self.assert_ignored(receiver, packet(2, "0"), "a packet that would split a run of fields")

    def test_a_slot_holds_the_transfer_with_the_highest_number(self) -> None:
        fragments = (parcel(1, 0, b"ab"), parcel(2, 0, b"x"), parcel(1, 1, b"b"))
        receiver = receiver_of(*(opening(n, body) for n, body in enumerate(fragments, 1)))
        for body in (reference(1), reference(2), parcel(2, 1, b"y", length=3)):
            self.assertRaises(Malformed, receiver.receive, opening(4, body))
        receiver.receive(opening(4, parcel(2, 1, b"y")))
        self.assertEqual(
            receiver.receive(opening(5, reference(2))).updates[0].attributes, {"data": {"hex": "7879"}}
        )

    def test_a_late_fragment_does_not_fill_a_slot_that_was_given_up(self) -> None:
        receiver = receiver_of(opening(2, parcel(1, 0, b"", slots=0)), opening(1, parcel(1, 0, b"ab")))
        self.assertRaisesRegex(Malformed, "not whole", receiver.receive, opening(3, reference(1)))

    def test_mode_3_stops_a_body_and_code_0_takes_no_bits(self) -> None:
        moving = marked(40, NAME + "1" + "11" + "0" + signed(1, 1) + "1" + 2 * signed(0, 1) + "1")
        receiver = receiver_of()
        self.assertGreater(receiver.receive(opening(1, moving)).updates[0].values.vectors[2][0], 0)
        hint, gaps = 4, (32 * 4 + 4, 168 - 133, 506 - 169, 675 - 507)
        exceptions = number(4, 0) + "".join(number(gap, 2) + unsigned(0, 7) for gap in gaps)
        words = {symbol: word for word, symbol in code(family(0)[hint]).items()}
        head = words.get(3, words[432] + unsigned(3, 9))
        body = PARAMETERS + 7 * signed(0, 2) + unsigned(0, 16) + exceptions + ENTITY_0 + head
        self.assertEqual(receiver.receive(long(2, 1, body)).updates[0].values.vectors[2], [0, 0, 0])
        self.assertEqual((receiver.met["mode 3"], receiver.met["code 0"]), (1, 4))
