"""The parameters of motions."""

from typing import NamedTuple

from ..common.arithmetic import Vector
from ..common.bits import Bits, require
from ..common.stream import MissingBaseline
from .codes import PLACES, family

KEPT_PARAMETERS = 4
MOVING_KINDS = 4


class Parameters(NamedTuple):
    revision: int
    gravity: Vector
    lead: int
    timestep: int
    damping: int
    families: list[int]
    exceptions: dict[int, int]

    @property
    def up(self) -> int:
        return max(range(3), key=lambda axis: (abs(self.gravity[axis]), axis))

    def code(self, kind: int, place: int) -> int:
        return self.exceptions.get(PLACES * kind + place, family(self.families[kind])[place])


def read_parameters(bits: Bits) -> Parameters:
    revision = bits.signed("revision", 2, 0, 2**32 - 1)
    gravity = tuple(bits.fitting(f"gravity {axis}", 2, 32) for axis in "xyz")
    lead, timestep = bits.fitting("lead", 2, 16), bits.signed("timestep", 2, 0, 2**32 - 1)
    damping = bits.signed("damping", 2, 0, 2**16 - 1)
    families = [bits.u(f"family of kind {kind}", 4) for kind in range(MOVING_KINDS)]
    exceptions, index = {}, -1
    for _ in range(bits.number("exceptions", 0, 48)):
        bits.meet("an exception")
        index += 1 + bits.number("exception: gap", 2)
        require(index < MOVING_KINDS * PLACES, "an exception is for no place")
        exceptions[index] = bits.u("exception: code", 7)
    return Parameters(revision, gravity, lead, timestep, damping, families, exceptions)


class KeptParameters:
    def __init__(self) -> None:
        #: The newest first, each with the packet that it first came in.
        self._kept: list[tuple[int, Parameters]] = []

    def keep(self, sequence: int, parameters: Parameters) -> None:
        for index, (first, known) in enumerate(self._kept):
            if known == parameters:
                self._kept[index] = min(first, sequence), known
                return
        self._kept.insert(sum(first > sequence for first, _ in self._kept), (sequence, parameters))
        del self._kept[KEPT_PARAMETERS:]

    def newest(self, horizon: int | None) -> Parameters:
        for first, parameters in self._kept:
            if horizon is not None and first <= horizon:
                return parameters
        raise MissingBaseline("the parameters are not kept")
