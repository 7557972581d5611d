"""The ack and the frame of a packet, as the golden files' `parts` have them."""

from collections.abc import Callable
from contextlib import suppress

from ..common.bits import Bits, Malformed
from .frames import Ack, Frame
from .inbox import Inbox

Parts = dict[str, object]


def ack_parts(ack: Ack) -> Parts:
    return {"highest": ack.highest, "bitmap": ack.bitmap.hex()}


def frame_parts(
    ack: Ack | None, frame: Frame | None, inbox: Inbox, read_record: Callable[[Bits, bool], Parts], bits: Bits
) -> Parts:
    """Hands the frame to the inbox. A refused frame gives no records, and a malformed record is skipped."""
    parts: Parts = {"frame_ack": ack_parts(ack)} if ack else {}
    if frame is None:
        return parts
    parts["frame"] = {"number": frame.number, "pieces": [[*p[:-1], len(p.data)] for p in frame.pieces]}
    records = []
    with suppress(Malformed):
        for is_reliable, data in inbox.take(frame, bits):
            with suppress(Malformed):
                records.append(read_record(Bits(data, bits.met), is_reliable) | {"reliable": is_reliable})
    return parts | ({"records": records} if records else {})
