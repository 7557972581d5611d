"""The golden packets have their fields, and the example in `packet.md` shows them as they are."""

import unittest

from golden import DEFAULT_PROFILE, check, lines
from snapwire.common.bits import Bits, Field, Malformed
from snapwire.common.codes import SCHEMA
from snapwire.common.control import read_control
from snapwire.v1.codes import rows
from snapwire.v1.receiver import Receiver

PACKETS = {packet["kind"]: packet for packet in lines("packets-v1.jsonl")}


def bytes_of(kind: str) -> bytes:
    return bytes.fromhex(PACKETS[kind]["hex"])


def example(kind: str) -> str:
    """The bytes and the table of fields that `packet.md` has to show."""
    packet, receiver = bytes_of(kind), Receiver(DEFAULT_PROFILE)
    if kind == "short":
        receiver.receive(bytes_of("opening"))
    receiver.receive(packet, bits := Bits(packet))
    dump = [packet[at : at + 32].hex(" ") for at in range(0, len(packet), 32)]
    heading = ["| Field | Coding | Bits | Value |", "|---|---|---|---|"]
    return "\n".join(["```text", *dump, "```", "", *heading, *map(row, bits.fields)]) + "\n"


def row(field: Field) -> str:
    label, coding, bits, value = field
    grouped = " ".join(bits[at : at + 8] for at in range(0, len(bits), 8))
    if isinstance(value, bytes):
        value = f'"{value.decode()}"'
    elif label.endswith("nonce"):
        value = f"{value:#x}"
    return f"| {label} | `{coding}` | `{grouped}` | {value} |"


class Packets(unittest.TestCase):
    def test_there_is_one_of_every_kind(self) -> None:
        self.assertEqual({min(bytes_of(kind)[0], 0x80) for kind in PACKETS}, {1, 2, 3, 4, 5, 6, 0x80})

    def test_control_packets_have_their_fields(self) -> None:
        for kind in ("ack", "reset", "ping", "pong"):
            self.assertEqual(read_control(Bits(bytes_of(kind))), PACKETS[kind]["fields"])

    def test_state_packets_have_their_fields_and_values(self) -> None:
        receiver = Receiver(DEFAULT_PROFILE)
        for kind in ("opening", "short", "long"):
            packet = bytes_of(kind)
            outcome = receiver.receive(packet, bits := Bits(packet))
            check(outcome, PACKETS[kind]["values"])
            assert receiver.stream and outcome.sequence is not None
            stream, header = receiver.stream, receiver.stream.headers[outcome.sequence]
            fields: dict[str, object] = {"tag": stream.tag, "horizon": header.horizon}
            if kind == "opening":
                sender = next(field.value for field in bits.fields if field.label == "sender")
                assert isinstance(sender, bytes)
                fields = {"nonce": stream.nonce, "sender": sender.decode()}
            self.assertEqual(fields | {"time": header.time}, PACKETS[kind]["fields"])

    def test_a_byte_more_or_less_is_malformed(self) -> None:
        for kind in PACKETS:
            receiver = Receiver(DEFAULT_PROFILE)
            if kind != "opening":
                receiver.receive(bytes_of("opening"))
            for packet in (bytes_of(kind)[:-1], bytes_of(kind) + b"\0"):
                self.assertRaises(Malformed, receiver.receive, packet)

    def test_the_specification_shows_the_golden_packets(self) -> None:
        page = (SCHEMA / "packet.md").read_text(encoding="utf-8")
        for kind in ("opening", "ack", "short"):
            self.assertTrue(example(kind) + "\n" in page, f"packet.md should have:\n{example(kind)}")

    def test_every_code_is_complete(self) -> None:
        for label, words in rows().items():
            self.assertEqual(
                {sum(1 << 12 - int(digit, 16) for digit in word) for word in words}, {4096}, label
            )
