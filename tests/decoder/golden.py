"""Finds the golden files, and turns their floats back into integers."""

import json
import math
import struct
from pathlib import Path
from typing import Any

from snapwire_v1.arithmetic import Vector
from snapwire_v1.entities import Applied, Outcome
from snapwire_v1.profile import Precision, Profile
from snapwire_v1.rotation import hamilton
from snapwire_v1.state import ASLEEP, CROUCHING, HAS_VELOCITY, KINEMATIC, State

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
#: Of a lattice cell, as a distance between quaternions.
ROTATION_TOLERANCE = 0.05


def lines(name: str) -> list[Any]:
    return [json.loads(line) for line in (GOLDEN / name).read_text(encoding="utf-8").splitlines()]


def check(outcome: Outcome, values: Any, profile: Profile) -> None:
    """Fails unless a packet's outcome is what its line of values says."""
    same("sequence", outcome.sequence, values.get("sequence"))
    same("events", outcome.events, values.get("events", []))
    updates = values.get("updates", [])
    same("names", [update.name for update in outcome.updates], [update[0] for update in updates])
    for update, expected in zip(outcome.updates, updates, strict=True):
        _check_update(update, expected, profile)


def same(what: str, decoded: object, expected: object) -> None:
    if decoded != expected:
        raise AssertionError(f"{what}: decoded {decoded}, but the golden value is {expected}")


def _check_update(update: Applied, expected: Any, profile: Profile) -> None:
    (name, micros, kind, floats, rest), state = expected, update.state
    same(f"{name}: time and kind", (250 * state.time, state.kind), (micros, kind))
    same(f"{name}: switches and attributes", _switches(state) | update.attributes, rest)
    if kind == "empty":
        return
    linear, axes = profile.linear_velocity, 2 if state.is_flat else 3
    vectors: list[tuple[str, Vector, Precision, list[float]]] = [
        ("p", state.p[:axes], profile.position, floats[0]),
        ("v", state.v[:axes] if state.is_body or state.switches & HAS_VELOCITY else (), linear, floats[2]),
    ]
    if state.is_body:
        vectors.append(("w", state.w[2:] if state.is_flat else state.w, profile.angular_velocity, floats[3]))
    else:
        vectors += [("w", state.w[:axes], linear, floats[3]), ("a", state.a[:axes], linear, floats[4])]
    if state.is_flat:
        vectors.append(("r", state.r[2:], profile.rotation, floats[1]))
    else:
        cells = _cells_apart(state, floats[1], profile.lattice)
        same(f"{name}: within the lattice cell ({cells:.3f} off)", cells < ROTATION_TOLERANCE, True)
    for label, decoded, precision, values in vectors:
        same(f"{name}: {label}", decoded, tuple(_integer(value, precision) for value in values))


def _switches(state: State) -> dict[str, object]:
    asleep, kinematic = bool(state.switches & ASLEEP), bool(state.switches & KINEMATIC)
    body = {"asleep": asleep, "kinematic": kinematic, "locks": state.switches >> 5}
    mover = {"crouching": bool(state.switches & CROUCHING)}
    return {name: value for name, value in (body if state.is_body else mover).items() if value}


def _integer(value: float, precision: Precision) -> int:
    if precision is None:
        same("an omitted velocity", 0, value)
        return 0
    if isinstance(precision, str):
        return int(math.copysign(int.from_bytes(struct.pack("<e", abs(value)), "little"), value))
    steps = value / precision
    # From 2^22 on, neighbouring integers could round to the same f32.
    same(f"{value} is a whole number of steps", abs(steps) < 2**22 and abs(steps - round(steps)) < 0.3, True)
    return round(steps)


def _cells_apart(state: State, xyzw: list[float], lattice: int) -> float:
    squared = sum(axis * axis for axis in state.r)
    point = (lattice**2 - squared, *(2 * lattice * axis for axis in state.r))
    exact = hamilton(point, tuple(int(part == state.chart) for part in range(4)))
    decoded = [part / (lattice**2 + squared) for part in exact]
    x, y, z, w = xyzw
    cell = 2 * lattice / (lattice**2 + squared)
    return min(math.dist(decoded, (w, x, y, z)), math.dist(decoded, (-w, -x, -y, -z))) / cell
