"""Sections, and the large payloads that cross in them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..common.attributes import Payload, payload_of
from ..common.bits import Bits, require
from ..common.stream import MissingBaseline

PARCEL = 0


class TransferId(NamedTuple):
    slot: int
    number: int


class Fragment(NamedTuple):
    id: TransferId
    is_json: bool
    #: That of the whole payload.
    length: int
    offset: int
    data: bytes


class Parcel(NamedTuple):
    #: A bit for each slot that is in use.
    slots: int
    fragment: Fragment | None


def read_id(bits: Bits) -> TransferId:
    return TransferId(bits.u("slot", 6), bits.number("transfer", 6))


def read_sections(bits: Bits) -> Parcel | None:
    parcel = None
    while True:
        kind = bits.number("section: kind", 2)
        with bits.part(bits.number("section: length", 6)):
            if kind == PARCEL:
                require(parcel is None, "there are two parcels")
                parcel = _read_parcel(bits)
            else:
                bits.meet("an unknown section")
                bits.u("section", bits.left)
        if not bits.flag("another section follows"):
            return parcel


def _read_parcel(bits: Bits) -> Parcel:
    width = bits.u("slots: width", 7)
    require(width <= 64, "there are too many slots")
    slots = bits.u("slots", width)
    if bits.left == 0:
        bits.meet("a parcel without a fragment")
        return Parcel(slots, None)
    transfer, is_json, length = read_id(bits), bits.flag("JSON"), bits.u("length less one", 14) + 1
    offset, data = bits.u("offset", 14), bits.rest("fragment")
    require(slots >> transfer.slot & 1 == 1, "a fragment's slot is not in use")
    require(0 < len(data) <= length - offset, "a fragment is not within its payload")
    bits.meet("a fragment of JSON" if is_json else "a fragment of bytes")
    return Parcel(slots, Fragment(transfer, is_json, length, offset, data))


@dataclass
class Transfer:
    first: Fragment
    arrived: dict[int, int] = field(default_factory=dict)


class Transfers:
    def __init__(self) -> None:
        self._slots: dict[int, Transfer] = {}
        self._in_use, self._sequence = 0, -1

    def payload(self, id: TransferId) -> Payload:
        transfer = self._slots.get(id.slot)
        if transfer is None or transfer.first.id != id or len(transfer.arrived) < transfer.first.length:
            raise MissingBaseline("a transfer is not whole")
        return payload_of(bytes(byte for _, byte in sorted(transfer.arrived.items())), transfer.first.is_json)

    def check(self, parcel: Parcel) -> None:
        if (new := parcel.fragment) and (held := self._slots.get(new.id.slot)) and held.first.id == new.id:
            agrees = (held.first.is_json, held.first.length) == (new.is_json, new.length)
            require(agrees, "the fragments of a transfer disagree")

    def take(self, parcel: Parcel, sequence: int, bits: Bits) -> None:
        if sequence > self._sequence:
            self._in_use, self._sequence = parcel.slots, sequence
            in_use = {slot: held for slot, held in self._slots.items() if parcel.slots >> slot & 1}
            bits.meet("a slot that is emptied", len(in_use) < len(self._slots))
            self._slots = in_use
        if (new := parcel.fragment) is None:
            return
        held = self._slots.get(new.id.slot)
        if not self._in_use >> new.id.slot & 1 or (held and held.first.id.number > new.id.number):
            bits.meet("a fragment that is dropped")
            return
        if held is None or held.first.id != new.id:
            bits.meet("a transfer that is replaced", held is not None)
            held = self._slots[new.id.slot] = Transfer(new)
        if len(held.arrived) < new.length:
            held.arrived.update(enumerate(new.data, new.offset))
