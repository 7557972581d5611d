"""The golden sessions decode to their parts and values, and damaged datagrams are refused."""

import unittest
from collections import Counter, defaultdict
from functools import cache

from golden import at_line, check, damaged, lines, same
from snapwire.common.bits import Bits, Malformed
from snapwire.session.datagram import whole_number
from snapwire.session.reader import SessionReader
from snapwire.v2.control import read_control
from snapwire.v2.receiver import Receiver
from snapwire.v2.schema import Kind

SESSIONS = [f"v2/{name}-v2.jsonl" for name in ("example-session", "session", "old-server")]
BOTH_ENDS = ("frame_ack", "frame", "records", "packets")
USED = {
    *("a hello", "a ticket", "a refusal", "an earliness", "several packets in a datagram"),
    *(f"{key} from a client" for key in ("ack", "commands", *BOTH_ENDS)),
    *(f"{key} from a server" for key in ("tick", "report", "fence", "forwarded", *BOTH_ENDS)),
    *(*(f"a command's {kind.name.lower()}" for kind in Kind), "an angle that goes the short way round"),
    *("a bitmap as bytes", "a bitmap as a list", "a clear bit in a list", "the next record"),
    *(f"{share} of {kind} record" for share in ("all", "part") for kind in ("a reliable", "an unreliable")),
    *("a piece of a record that was handed over", "a record before its turn"),
    *(
        "record message",
        "record unseen",
        "record goodbye",
        "a message about an entity",
        "a message with a time",
    ),
}
#: No golden session has these, so they rest on the pages alone.
UNUSED = {
    "a frame that has come before",
    "further bytes in a ticket",
    "a datagram's number above 127",
    "a fifth unfinished unreliable record",
}


@cache
def met_in(name: str) -> Counter[str]:
    readers: dict[str, SessionReader] = defaultdict(SessionReader)
    receivers: dict[str, Receiver] = defaultdict(Receiver)
    for number, line in enumerate(lines(name), 1):
        with at_line(name, number):
            client, is_from_server = line["client"], line["from"] == "server"
            parts, packets = readers[client].read(Bits(bytes.fromhex(line["hex"])), is_from_server)
            same("parts", parts, line["parts"])
            if is_from_server:
                for packet, values in zip(packets, line.get("values", []), strict=True):
                    check(receivers[client].receive(packet), values)
            else:
                for packet in packets:
                    read_control(Bits(packet))
    return sum((reader.met for reader in readers.values()), Counter())


class Sessions(unittest.TestCase):
    def test_each_decodes_to_its_parts_and_values(self) -> None:
        for name in SESSIONS:
            with self.subTest(name):
                self.assertTrue(met_in(name))

    def test_between_them_they_use_the_format_but_for_the_listed_parts(self) -> None:
        met = {feature for name in SESSIONS for feature in met_in(name)}
        self.assertEqual(met & UNUSED, set())
        self.assertEqual(met, USED)

    def test_a_damaged_or_reflected_datagram_is_refused_and_changes_nothing(self) -> None:
        reader = SessionReader()
        for line in lines(SESSIONS[0]):
            datagram, is_from_server = bytes.fromhex(line["hex"]), line["from"] == "server"
            for bad in damaged(datagram):
                self.assertRaises(Malformed, reader.read, Bits(bad), is_from_server)
            self.assertRaises(Malformed, reader.read, Bits(datagram), not is_from_server)
            same("parts", reader.read(Bits(datagram), is_from_server).parts, line["parts"])

    def test_a_whole_number_is_the_nearest_the_lower_and_never_negative(self) -> None:
        for highest in (0, 5, 16384, 32767, 32768, 100000):
            for low_bits in (0, 1, 16383, 16384, 16389, 32767, highest % 2**15):
                nearest = min((abs(n - highest), n) for n in range(low_bits, 2**18, 2**15))[1]
                self.assertEqual(whole_number(low_bits, highest), nearest)
