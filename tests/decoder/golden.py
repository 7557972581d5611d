"""Finds the golden files, and compares what was decoded with their values."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snapwire.common.bits import Malformed
from snapwire.common.entities import Applied, Outcome
from snapwire.common.profile import Profile
from snapwire.common.recording import read_recording
from snapwire.common.single import Single
from snapwire.common.stream import BaseReceiver

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
DEFAULT_PROFILE = Profile(0.001, 0.001, 0.01, 0.01)


def lines(name: str) -> list[Any]:
    return [json.loads(line) for line in (GOLDEN / name).read_text(encoding="utf-8").splitlines()]


def same(what: str, decoded: object, expected: object) -> None:
    """Compares as JSON text, which tells 1 from 1.0 and from true, and 0.0 from -0.0."""
    decoded, expected = (json.dumps(value, sort_keys=True) for value in (decoded, expected))
    if decoded != expected:
        raise AssertionError(f"{what}: decoded {decoded}, but the golden value is {expected}")


@contextmanager
def at_line(name: str, number: int) -> Iterator[None]:
    try:
        yield
    except (AssertionError, Malformed) as error:
        raise AssertionError(f"{name}, line {number}: {error}") from error


def check(outcome: Outcome, values: Any) -> None:
    """Fails unless a packet's outcome is what its line of values says."""
    same("sequence", outcome.sequence, values.get("sequence"))
    same("events", outcome.events, values.get("events", []))
    updates = values.get("updates", [])
    same("names", [update.name for update in outcome.updates], [update[0] for update in updates])
    for update, (name, micros, kind, vectors, rest) in zip(outcome.updates, updates, strict=True):
        same(f"{name}: time and kind", update.values[:2], (micros, kind))
        same(f"{name}: floats", update.values.vectors, singles(vectors))
        same(f"{name}: switches, attributes and fields", _rest(update), rest)


def singles(vectors: list[list[float]]) -> list[list[float]]:
    return [[Single(number).value for number in vector] for vector in vectors]


def replay(name: str, new_receiver: Callable[[Any], BaseReceiver[Any]]) -> Counter[str]:
    """Checks a recording against its values, and counts what it met. A receiver is made from the profile."""
    profile, records = read_recording((GOLDEN / f"{name}.snw").read_bytes())
    receivers = {record.stream: new_receiver(profile) for record in records}
    for line, (record, values) in enumerate(zip(records, lines(f"{name}.jsonl"), strict=True), 1):
        with at_line(f"{name}.jsonl", line):
            check(receivers[record.stream].receive(record.packet), values)
    return sum((receiver.met for receiver in receivers.values()), Counter())


def damaged(data: bytes) -> Iterator[bytes]:
    """Each way to flip one bit or to cut the end off, and the same with a byte more."""
    for at, byte in enumerate(data):
        yield data[:at]
        yield from (data[:at] + bytes([byte ^ 1 << bit]) + data[at + 1 :] for bit in range(8))
    yield data + b"\0"


def _rest(update: Applied) -> dict[str, object]:
    rest = update.values.switches | update.attributes | ({"fields": update.fields} if update.fields else {})
    if isinstance(room := rest.get("room"), dict):
        rest["room"] = {"json": json.dumps(json.loads(room["json"]), sort_keys=True, separators=(",", ":"))}
    return rest
