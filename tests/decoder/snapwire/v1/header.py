"""The headers of state packets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.arithmetic import Vector, limit, wrap
from ..common.bits import Bits, require
from ..common.profile import Profile, read_profile
from ..common.stream import MAX_SEQUENCE, MAX_WIRE_TIME


class Physics(NamedTuple):
    gravity: Vector = (0, 0, 0)
    lead: int = 0
    step: int = 0


@dataclass
class Header:
    sequence: int
    time: int
    physics: Physics
    horizon: int | None = None
    #: The hint of each number on the list.
    listed: Mapping[int, int] | None = None
    period: int = 1
    duration: int = 0
    #: Whether its removals are of entities that still exist.
    is_out_of_range: bool = False
    #: The hints that this packet's own entities leave.
    entities: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(
            self.sequence <= MAX_SEQUENCE and abs(self.time) <= MAX_WIRE_TIME, "the header is out of range"
        )


class Opening(NamedTuple):
    nonce: int
    profile: Profile
    sender: str
    header: Header


def read_opening(bits: Bits) -> Opening:
    bits.u("first byte", 8)
    require(bits.u("version", 8) == 1, "the version is not 1")
    nonce = bits.u("nonce", 32)
    return Opening(nonce, read_profile(bits), bits.name("sender"), _absolute(bits))


def read_long(bits: Bits) -> tuple[int, Header]:
    bits.u("first byte", 8)
    tag, header = bits.u("tag", 3), _absolute(bits)
    if distance := bits.number("d", 6, header.sequence):
        header.horizon = header.sequence - distance
    return tag, header


def read_anchor(bits: Bits) -> tuple[int, int]:
    """The start of a short header: the tag, and the anchor's 20 bits."""
    low, tag, _ = bits.u("a", 4), bits.u("tag", 3), bits.flag("one")
    return tag, low + 16 * bits.u("b", 16)


def read_short(bits: Bits, low_bits: int, kept: Mapping[int, Header]) -> Header | None:
    """None if the anchor or the list is not among the `kept` packets."""
    anchor = next((header for header in kept.values() if header.sequence % 2**20 == low_bits), None)
    if anchor is None:
        return None
    period = anchor.period + bits.signed("change of P", 0)
    require(1 <= period <= 63, "P is out of range")
    expected = (2 * anchor.duration * period + anchor.period) // (2 * anchor.period)
    elapsed = expected + bits.signed("change of time", 0)
    change, back = None, 1
    if not bits.flag("as the anchor"):
        change, back = (
            _physics_change(bits, anchor.physics),
            bits.number("list", 0, min(64, anchor.sequence + 1)),
        )
    bits.meet(("no list", "the anchor's list", "an older list")[min(back, 2)])
    listed = None
    if back:
        if anchor.sequence + 1 - back not in kept:
            return None
        listed = kept[anchor.sequence + 1 - back].entities
    sequence, time = anchor.sequence + period, anchor.time + elapsed
    physics, duration = change or anchor.physics, limit(elapsed, 0, 65536)
    return Header(
        sequence, time, physics, anchor.sequence, listed, period, duration, change == anchor.physics
    )


def _absolute(bits: Bits) -> Header:
    sequence, time = bits.number("sequence", 12), bits.signed("time", 20)
    change = _physics_change(bits, Physics())
    return Header(sequence, time, change or Physics(), is_out_of_range=change == Physics())


def _physics_change(bits: Bits, old: Physics) -> Physics | None:
    """The new physics, if the flag is set."""
    if not bits.flag("physics change"):
        return None
    gravity = tuple(axis + bits.signed("gravity", 0) for axis in old.gravity)
    lead, step = old.lead + bits.signed("lead", 0), old.step + bits.signed("step", 0)
    fits = all(wrap(axis) == axis for axis in gravity) and -(2**15) <= lead < 2**15 and 0 <= step < 2**32
    require(fits, "the physics are out of range")
    return Physics(gravity, lead, step)
