"""From a state's integers to the floats that the application gets."""

import struct
from typing import NamedTuple

from .arithmetic import Vector
from .profile import Precision, Profile
from .single import Single, dot, floats
from .state import ASLEEP, CROUCHING, HAS_VELOCITY, KINEMATIC, State


class Values(NamedTuple):
    #: The capture time.
    micros: int
    kind: str
    #: The position, the rotation and the velocities.
    vectors: list[list[float]]
    #: Those that are set.
    switches: dict[str, object]


def values_of(state: State, profile: Profile) -> Values:
    micros, axes, linear = 250 * state.time, 2 if state.is_flat else 3, profile.linear_velocity
    if state.kind == "empty":
        return Values(micros, state.kind, [], {})
    vectors = [
        _scaled(state.p[:axes], profile.position),
        _scaled(state.r[2:], profile.rotation) if state.is_flat else _quaternion(state, profile.lattice),
        _scaled(state.v[:axes], linear) if state.is_body or state.switches & HAS_VELOCITY else [],
    ]
    if state.is_body:
        vectors.append(_scaled(state.w[2:] if state.is_flat else state.w, profile.angular_velocity))
        asleep, kinematic = bool(state.switches & ASLEEP), bool(state.switches & KINEMATIC)
        switches = {"asleep": asleep, "kinematic": kinematic, "locks": state.switches >> 5}
    else:
        vectors += [_scaled(state.w[:axes], linear), _scaled(state.a[:axes], linear)]
        switches = {"crouching": bool(state.switches & CROUCHING)}
    return Values(micros, state.kind, vectors, {name: value for name, value in switches.items() if value})


def _scaled(vector: Vector, precision: Precision) -> list[float]:
    if isinstance(precision, str):
        return [float(*struct.unpack("<e", struct.pack("<H", abs(c) | (c < 0) << 15))) for c in vector]
    return [Single(axis * precision).value if precision else 0.0 for axis in vector]


def _quaternion(state: State, lattice: int) -> list[float]:
    """As x, y, z and w."""
    n, r = Single(lattice), floats(state.r)
    divisor = n * n + dot(r, r)
    w, x, y, z = (part / divisor for part in (n * n - dot(r, r), *(2 * n * axis for axis in r)))
    w, x, y, z = ((w, x, y, z), (-x, w, z, -y), (-y, -z, w, x), (-z, y, -x, w))[state.chart]
    return [part.value or 0.0 for part in (x, y, z, w)]
