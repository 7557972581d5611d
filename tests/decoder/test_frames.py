"""Rules of `frames.md` that no golden file shows."""

import unittest

from snapwire.common.bits import Bits, Malformed
from snapwire.messages.frames import MAX_RECORD, Frame, Piece, read_frame
from snapwire.messages.inbox import Inbox
from writing import number, pack, string


def take(inbox: Inbox, frame: int, *pieces: Piece) -> list[bytes]:
    return [record.data for record in inbox.take(Frame(frame, list(pieces)), Bits(b""))]


class Frames(unittest.TestCase):
    def test_a_frame_that_has_come_before_gives_nothing(self) -> None:
        inbox, piece = Inbox(), Piece(False, None, 1, 0, b"x")
        self.assertEqual([take(inbox, frame, piece) for frame in (1, 1, 0)], [[b"x"], [], [b"x"]])

    def test_a_fifth_unfinished_unreliable_record_drops_the_lowest(self) -> None:
        inbox = Inbox()
        take(inbox, 0, *(Piece(False, n, 2, 0, bytes([n])) for n in range(5)))
        self.assertEqual(take(inbox, 1, *(Piece(False, n, 2, 1, b"x") for n in (1, 0))), [b"\1x"])

    def test_a_frame_is_taken_whole_or_not_at_all(self) -> None:
        inbox, first = Inbox(), Piece(True, 0, 1, 0, b"x")
        disagreeing = [Piece(True, 1, length, 0, b"y") for length in (2, 3)]
        too_much = [Piece(True, n, MAX_RECORD, 0, b"y") for n in range(1, 21)]
        for frame, pieces in ((0, disagreeing), (0, too_much), (32768, [])):
            self.assertRaises(Malformed, take, inbox, frame, first, *pieces)
        self.assertEqual(take(inbox, 0, first), [b"x"])

    def test_a_malformed_piece_is_refused(self) -> None:
        for fault, piece in (
            ("no record number comes before", "111" + string(b"x")),
            ("not within its record", "01" + string(b"")),
            ("not within its record", "100" + number(0, 7) + number(2, 12) + number(2, 12) + string(b"x")),
        ):
            self.assertRaisesRegex(Malformed, fault, read_frame, Bits(pack(number(0, 7) + "1" + piece + "0")))
