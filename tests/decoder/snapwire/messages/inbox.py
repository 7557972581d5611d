"""The receiving end of frames. Its game reads each record at once."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.bits import Bits, require
from ..common.stream import MAX_AHEAD, MAX_BEHIND
from .frames import Frame, Piece

MAX_UNFINISHED_BYTES = 5 * 2**20
MAX_UNFINISHED_UNRELIABLE = 4
OVERHEAD = 128
#: The most that a record may have after its header.
MAX_MESSAGE = 262144


class Record(NamedTuple):
    is_reliable: bool
    data: bytes


@dataclass
class Unfinished:
    length: int
    arrived: dict[int, int] = field(default_factory=dict)


class Inbox:
    def __init__(self) -> None:
        self._taken: set[int] = set()
        self._turn = 0
        #: By whether it is reliable, and its number. A whole record stays until its turn.
        self._unfinished: dict[tuple[bool, int], Unfinished] = {}

    def take(self, frame: Frame, bits: Bits) -> list[Record]:
        """The records to hand over. Raises `Malformed` to refuse the frame, and then nothing has changed."""
        highest = max(self._taken, default=0)
        if frame.number in self._taken or highest - frame.number > MAX_BEHIND:
            bits.meet("a frame that has come before")
            return []
        require(frame.number - highest <= MAX_AHEAD, "a frame is too far ahead")
        self._check_lengths(frame)
        self._taken.add(frame.number)
        return [record for piece in frame.pieces for record in self._take_piece(piece, bits)]

    def _is_stale(self, piece: Piece) -> bool:
        return piece.is_reliable and piece.record is not None and piece.record < self._turn

    def _check_lengths(self, frame: Frame) -> None:
        lengths = {key: record.length for key, record in self._unfinished.items()}
        for piece in frame.pieces:
            if piece.record is not None and not self._is_stale(piece):
                known = lengths.setdefault((piece.is_reliable, piece.record), piece.length)
                require(known == piece.length, "pieces disagree on their record's length")
        require(
            sum(lengths.values()) + OVERHEAD * len(lengths) <= MAX_UNFINISHED_BYTES, "too much is unfinished"
        )

    def _take_piece(self, piece: Piece, bits: Bits) -> list[Record]:
        if piece.record is None:
            return [Record(False, piece.data)]
        if self._is_stale(piece):
            bits.meet("a piece of a record that was handed over")
            return []
        record = self._unfinished.setdefault((piece.is_reliable, piece.record), Unfinished(piece.length))
        record.arrived.update(enumerate(piece.data, piece.offset))
        if not piece.is_reliable:
            records = self._finished(False, piece.record)
            if len(others := [key for key in self._unfinished if not key[0]]) > MAX_UNFINISHED_UNRELIABLE:
                bits.meet("a fifth unfinished unreliable record")
                del self._unfinished[min(others)]
            return records
        bits.meet("a record before its turn", piece.record > self._turn)
        records = []
        while due := self._finished(True, self._turn):
            records += due
            self._turn += 1
        return records

    def _finished(self, is_reliable: bool, number: int) -> list[Record]:
        record = self._unfinished.get((is_reliable, number))
        if record is None or len(record.arrived) < record.length:
            return []
        del self._unfinished[is_reliable, number]
        return [Record(is_reliable, bytes(byte for _, byte in sorted(record.arrived.items())))]
