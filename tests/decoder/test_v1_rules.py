"""Rules of `packet.md` that no golden recording shows, on packets that are written here."""

import unittest

from golden import DEFAULT_PROFILE, lines
from snapwire.common.bits import Bits
from snapwire.v1.body import Hint, Op
from snapwire.v1.codes import code
from snapwire.v1.receiver import Receiver
from writing import number, pack, string, unsigned

SPECIAL_HINTS = 7
EMPTY_KIND = 4
INPUT_MASK = 1 << 6
NO_CHANGE = "0"
CHANGE_OF_ZEROS = "111111"


def operation(op: int, hint: Hint = Hint.NO_LIST) -> str:
    return next(bits for bits, symbol in code("op", SPECIAL_HINTS, hint).items() if symbol == op)


def introduce(name: str, count: int = 0, inputs: bytes = b"") -> str:
    """An empty entity. Each byte of `inputs` is one payload, oldest first."""
    bits = operation(Op.INTRODUCE) + "0" + number(0, 0) + string(name.encode()) + number(0, 0)
    if inputs:
        bits += operation(Op.ATTRIBUTES, Hint.AFTER_FULL) + unsigned(INPUT_MASK, 9)
        bits += unsigned(count, 16) + unsigned(len(inputs) - 1, 2)
        bits += "".join("10" + string(bytes([byte])) for byte in inputs)
    bits += operation(Op.SWITCHES, Hint.AFTER_FULL) + unsigned(EMPTY_KIND, 11)
    return bits + operation(0, Hint.AFTER_FULL)


def opening(sequence: int, body: str, physics: str = NO_CHANGE) -> bytes:
    """A packet that starts as the golden opening does."""
    golden = next(
        bytes.fromhex(line["hex"]) for line in lines("packets-v1.jsonl") if line["kind"] == "opening"
    )
    Receiver(DEFAULT_PROFILE).receive(golden, read := Bits(golden))
    end = [field.label for field in read.fields].index("sequence")
    start = "".join(bits for _, _, bits, _ in read.fields[:end])
    return pack(start + number(sequence, 12) + number(0, 20) + physics + body + operation(Op.END))


def short(anchor: int, body: str, physics: str) -> bytes:
    """The packet after its anchor, at the same time, without a list."""
    start = unsigned(anchor, 4) + unsigned(0, 3) + "1" + unsigned(anchor >> 4, 16) + 2 * number(0, 0)
    return pack(start + "0" + physics + number(0, 0) + body + operation(Op.END))


def input_events(inputs: bytes) -> list[list[object]]:
    return [["input", "a", {"hex": f"{byte:02x}"}] for byte in inputs]


class Rules(unittest.TestCase):
    def test_only_a_change_of_zeros_marks_removals_as_out_of_range(self) -> None:
        change_of_step = "11111" + number(2, 0)
        for physics in (NO_CHANGE, CHANGE_OF_ZEROS, change_of_step):
            for packet in (
                opening(2, operation(Op.REMOVE), physics),
                short(1, operation(Op.REMOVE), physics),
            ):
                receiver = Receiver(DEFAULT_PROFILE)
                receiver.receive(opening(1, introduce("a")))
                outcome = receiver.receive(packet)
                event = "out of range" if physics == CHANGE_OF_ZEROS else "removed"
                self.assertEqual(outcome.events, [[event, "a"]])

    def test_a_first_input_with_a_count_of_zero_is_in_force_but_no_event(self) -> None:
        receiver = Receiver(DEFAULT_PROFILE)
        outcome = receiver.receive(opening(1, introduce("a", 0, b"x")))
        self.assertEqual(outcome.events, [["spawned", "a"]])
        self.assertEqual(outcome.updates[0].attributes, {"input": {"hex": "78"}})
        self.assertEqual(receiver.receive(opening(2, introduce("a", 0, b"x"))).events, [])
        self.assertEqual(receiver.receive(opening(3, introduce("a", 1, b"xy"))).events, input_events(b"y"))

    def test_a_first_update_hands_out_its_earlier_inputs_once(self) -> None:
        receiver = Receiver(DEFAULT_PROFILE)
        outcome = receiver.receive(opening(1, introduce("a", 3, b"xyz")))
        self.assertEqual(outcome.events, [["spawned", "a"], *input_events(b"xyz")])
        self.assertEqual(receiver.receive(opening(2, introduce("a", 3, b"xyz"))).events, [])

    def test_a_late_introduction_does_not_bring_back_a_removed_name(self) -> None:
        for ending in (operation(Op.REMOVE), introduce("b")):
            receiver, skip = Receiver(DEFAULT_PROFILE), operation(Op.SKIP)
            receiver.receive(opening(2, skip + introduce("a")))
            self.assertIn(["removed", "a"], receiver.receive(opening(3, skip + ending)).events)
            self.assertEqual(receiver.receive(opening(1, introduce("a"))).events, [])
            self.assertEqual(receiver.receive(opening(4, introduce("a"))).events, [["spawned", "a"]])
