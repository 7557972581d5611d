"""Reads every link of a star, as someone who sees every packet."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ..common.attributes import parse_json
from ..common.bits import Bits
from ..common.entities import Outcome
from ..common.stream import BaseReceiver
from ..messages.inbox import Inbox
from ..messages.parts import Parts, frame_parts
from .packet import FIRST_BYTE, channel_id, read_packet, unwrapped
from .records import read_record


class Arrival(NamedTuple):
    #: None unless it is a packet of messages.
    parts: Parts | None
    #: That of the stream's packet, or of the escort.
    outcome: Outcome


class RoomReader:
    def __init__(self, relay: str, new_receiver: Callable[[], BaseReceiver[Any]]) -> None:
        self.relay = relay
        self.met: Counter[str] = Counter()
        #: By sender and recipient.
        self.receivers: dict[tuple[str, str], BaseReceiver[Any]] = defaultdict(new_receiver)
        self._inboxes: dict[tuple[str, str, int], Inbox] = defaultdict(Inbox)

    def read(self, packet: bytes, sender: str, recipient: str) -> Arrival:
        receiver, packet = self.receivers[sender, recipient], unwrapped(packet)
        if packet[:1] != bytes([FIRST_BYTE]):
            return Arrival(None, receiver.receive(packet))
        channel, escort, ack, frame = read_packet(bits := Bits(packet, self.met))
        outcome = Outcome() if escort is None else receiver.receive(escort)
        parts: Parts = {"channel": channel} | ({} if escort is None else {"escort": escort.hex()})
        ours, theirs = (
            self.notice(a, b, f"$channel:{b}") for a, b in ((sender, recipient), (recipient, sender))
        )
        if "token" in ours and "token" in theirs and channel == channel_id(ours["token"], theirs["token"]):
            read = partial(
                read_record, is_from_relay=sender == self.relay, is_to_relay=recipient == self.relay
            )
            parts |= frame_parts(ack, frame, self._inboxes[sender, recipient, channel], read, bits)
        return Arrival(parts, outcome)

    def entities(self, sender: str, recipient: str) -> dict[str, dict[str, Any]]:
        """The attributes of all that a stream holds, by name."""
        stream = self.receivers[sender, recipient].stream
        return {e.introduction.name: e.attributes for e in stream.entities.live.values()} if stream else {}

    def notice(self, sender: str, recipient: str, name: str) -> Any:
        """Its `room` attribute, which is empty if there is none."""
        room = self.entities(sender, recipient).get(name, {}).get("room")
        return parse_json(room["json"]) if room else {}
