"""The roster, and the cast that it may be chosen from."""

from collections.abc import Mapping
from typing import NamedTuple

from ..common.bits import Bits, log2, require
from ..common.stream import KEPT_PACKETS, Ignored
from .header import Header

MAX_ENTRIES = 1024


class Cast(NamedTuple):
    recent: frozenset[int] = frozenset()
    earlier: frozenset[int] = frozenset()
    base: int = 0

    def spans(self, numbers: list[int]) -> bool:
        return all(self.base <= number <= self.base + 63 for number in numbers)


class Roster(NamedTuple):
    """A packet's entity numbers, in rising order, and the cast that it leaves."""

    header: Header
    numbers: list[int]
    cast: Cast


def read_roster(bits: Bits, header: Header, kept: Mapping[int, Roster]) -> Roster:
    """`kept` has the newest received packet for each sequence modulo 128."""

    def earlier(d: int) -> Roster:
        if not header.is_short or header.horizon is None:
            raise Ignored("a packet without an anchor that builds on a roster")
        sequence = header.horizon + 1 - d
        roster = kept.get(sequence % KEPT_PACKETS)
        if roster is None or roster.header.sequence != sequence:
            raise Ignored("a roster that is not kept")
        return roster

    cast = _inherited(bits, header, earlier(1)) if header.is_short else Cast()
    members = sorted(cast.recent | cast.earlier)
    if members and bits.flag("roster: a bitmap of the cast"):
        bits.meet("a roster from the cast")
        numbers = [number for number in members if bits.flag("roster: member")]
    elif bits.flag("roster: the anchor's"):
        bits.meet("the anchor's roster")
        numbers = earlier(1).numbers
    else:
        d = bits.number("roster: d", 1, 64)
        bits.meet(
            ("a roster from nothing", "a roster from the anchor's", "a roster from an older one")[min(d, 2)]
        )
        remaining = _after_drops(bits, earlier(d).numbers) if d else set()
        numbers = sorted(remaining | _additions(bits))
    require(len(numbers) <= MAX_ENTRIES and max(numbers, default=0) < 2**24, "the roster is out of range")
    return Roster(header, numbers, _joined(bits, cast, numbers))


def _inherited(bits: Bits, header: Header, anchor: Roster) -> Cast:
    if header.time >> 12 == anchor.header.time >> 12:
        return anchor.cast
    bits.meet("a cast that ages")
    return Cast(frozenset(), anchor.cast.recent, anchor.cast.base)


def _joined(bits: Bits, cast: Cast, numbers: list[int]) -> Cast:
    if not cast.spans(numbers):
        cast = Cast(base=numbers[0] // 32 * 32)
        bits.meet("a cast that moves" if cast.spans(numbers) else "a roster too wide for a cast")
    return cast._replace(recent=cast.recent.union(numbers)) if cast.spans(numbers) else cast


def _after_drops(bits: Bits, earlier: list[int]) -> set[int]:
    front, back, count = bits.number("front", 0), bits.number("back", 0), bits.number("count", 1)
    n = len(earlier) - front - back
    require(n >= count, "too many entries are dropped")
    for where, dropped in (("at the front", front), ("at the back", back), ("between", count)):
        bits.meet(f"drops {where}", dropped > 0)
    remaining, index = set(earlier[front : front + n]), front
    for _ in range(count):
        index += bits.number("drop: gap", log2(max(1, 3 * n // (4 * count + 4))))
        require(index < len(earlier), "a dropped entry does not exist")
        remaining.discard(earlier[index])
        index += 1
    return remaining


def _additions(bits: Bits) -> set[int]:
    runs = bits.number("roster: runs", 1)
    bits.meet("several runs of additions", runs > 1)
    k = bits.number("roster: k", 2, 24) if runs else 0
    added: list[int] = []
    for _ in range(runs):
        start = bits.number("roster: gap", k) + (added[-1] + 2 if added else 0)
        added += range(start, start + 1 + bits.number("roster: length less one", 0, MAX_ENTRIES))
        require(len(added) <= MAX_ENTRIES, "too many entries are added")
    return set(added)
