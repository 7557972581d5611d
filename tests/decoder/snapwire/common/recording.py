"""The recording format."""

import json
import struct
import zlib
from typing import NamedTuple

from .bits import Malformed, require
from .profile import Profile


class Record(NamedTuple):
    arrival: int
    stream: int
    packet: bytes


class Recording(NamedTuple):
    #: None if the packets are JSON messages.
    profile: Profile | None
    records: list[Record]


def read_recording(data: bytes) -> Recording:
    def take(start: int, length: int) -> bytes:
        require(start + length <= len(data), "the recording is truncated")
        return data[start : start + length]

    def integer(start: int, length: int) -> int:
        return int.from_bytes(take(start, length), "little")

    require(take(0, 4) == b"\x89SNW", "this is not a recording")
    at = 8 + integer(4, 4)
    require(6 <= at - 8 <= 512 and integer(at - 4, 4) == zlib.crc32(data[: at - 4]), "the header is damaged")
    require(integer(8, 2) == 1, "the version is not 1")
    try:
        steps = json.loads(data[10 : at - 4])
        recording = Recording(None if steps is None else Profile(**steps), [])
    except (ValueError, TypeError) as error:
        raise Malformed("the profile is damaged") from error
    while True:
        length, time, stream, checksum = struct.unpack("<HqHI", take(at, 16))
        packet = take(at + 16, length)
        require(checksum == zlib.crc32(take(at, 12) + packet), "a record is damaged")
        at += 16 + length
        if length == 0:
            require(time == len(recording.records), "records were taken out or put in")
            require(at == len(data), "bytes follow the end marker")
            return recording
        recording.records.append(Record(time, stream, packet))
