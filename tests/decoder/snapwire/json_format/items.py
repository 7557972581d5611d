"""The items of a JSON state message."""

import base64
import json
from typing import Any, NamedTuple

from ..common.attributes import Inputs, Payload, parse_json
from ..common.bits import Malformed, require, text
from ..common.single import Single
from ..common.values import Values

BODY_KEYS = ("p", "r", "lv", "av", "s")
MOVER_KEYS = ("p", "r", "v", "fv", "ahv", "crouch")


class Item(NamedTuple):
    name: str
    incarnation: int
    values: Values
    attributes: dict[str, Any]


def parse_message(packet: bytes) -> Any:
    message = parse_json(text(packet))
    require(isinstance(message, dict) and isinstance(message.get("t"), str), "a message has no kind")
    return message


def from_base64(written: str) -> bytes:
    try:
        return base64.b64decode(written, validate=True)
    except ValueError as error:
        raise Malformed("bytes are not in padded base64") from error


def json_payload(value: object) -> Payload:
    """The text is written anew, so it has the same value but may have other digits and spaces."""
    return {"json": json.dumps(value, separators=(",", ":"), ensure_ascii=False)}


def items_of(message: Any) -> list[Item]:
    try:
        return [_item(item) for item in [*message["items"], *(message.get("bare") or [])]]
    except (AttributeError, KeyError, OverflowError, TypeError) as error:
        raise Malformed("an item lacks a key, or has one of the wrong type") from error


def _item(item: Any) -> Item:
    values, data = _state(item)
    latest = json_payload(item["i"]) if item.get("i") is not None else _unwrapped(item.get("input"))
    attributes = {
        "owner": item["owner"],
        "epoch": item["epoch"],
        "holder": item.get("pp"),
        "parent": item.get("parent"),
        "teleports": item.get("tp"),
        "data": data or _unwrapped(item.get("data")),
        "input": Inputs(item.get("ic") or 0, [*map(_unwrapped, item.get("trail") or []), latest]),
        "description": _unwrapped(item.get("desc")),
        "room": _unwrapped(item.get("room")),
    }
    return Item(item["id"], item.get("inc") or 0, values, attributes)


def _state(item: Any) -> tuple[Values, Payload]:
    """With the application's data that stands in `s`."""
    micros, s = round(1000 * item["ts"]), item.get("s")
    if not isinstance(s, dict) or not (s.keys() & {"lv", "av", "fv", "ahv"} or s.keys() >= {"p", "r"}):
        return Values(micros, "empty", [], {}), json_payload(s) if "s" in item else None
    kind, keys = ("body", BODY_KEYS) if "lv" in s else ("mover", MOVER_KEYS)
    vectors = [[] if key == "v" and key not in s else _vector(s[key]) for key in keys[:-1]]
    switches = {"crouching": s[keys[-1]]}
    if kind == "body":
        switches = {"asleep": s["s"], "kinematic": item.get("kin"), "locks": item.get("locks")}
    values = Values(micros, f"{kind}{len(vectors[0])}", vectors, {k: v for k, v in switches.items() if v})
    data = {key: value for key, value in s.items() if key not in keys}
    return values, json_payload(data) if data else None


def _vector(written: Any) -> list[float]:
    numbers = [written[axis] for axis in "xyzw"[: len(written)]] if isinstance(written, dict) else [written]
    require(all(type(number) in (int, float) for number in numbers), "a vector is not numbers")
    return [Single(number).value for number in numbers]


def _unwrapped(written: Any) -> Payload:
    if written is None:
        return None
    return (
        json_payload(written["json"]) if "json" in written else {"hex": from_base64(written["bytes"]).hex()}
    )
