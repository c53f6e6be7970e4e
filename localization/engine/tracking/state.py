"""All that is kept of a device between two scans: about 2 KB at most."""

import struct
from array import array
from dataclasses import dataclass, field
from math import inf
from typing import Any

from localization.engine.tracking.motion import TRACK_SIZE

# Raise this when the layout or its meaning changes. Devices then start afresh.
_VERSION = 2
_HEAD = struct.Struct("<BIH2d5f")
_TRACK_END = _HEAD.size + 8 * TRACK_SIZE


@dataclass(slots=True)
class State:
    # The last answer's floor, point, position and radius. Names outlast a new map, which indices would not.
    floor: str = ""
    point: str = ""
    at: complex = 0j
    radius: float = 0.0
    # The time since the last scan that was of any use, and since the last that had an estimate of its own.
    idle_s: float = 0.0
    lost_s: float = inf
    lead: float = 0.0
    depths: float = 0.0
    # Compiled code takes plain arrays too, and they are made in a fraction of NumPy's time.
    track: "array[float]" = field(default_factory=lambda: array("d", bytes(8 * TRACK_SIZE)))
    # The last scans, and the stamp of the map whose indices they use.
    scans: Any = field(default_factory=lambda: array("i"))
    stamp: int = 0

    def packed(self) -> bytes:
        numbers = self.at.real, self.at.imag, self.radius, self.idle_s, self.lost_s, self.lead, self.depths
        head = _HEAD.pack(_VERSION, self.stamp, len(self.scans), *numbers)
        names = f"{self.floor}\0{self.point}".encode()
        return b"".join((head, self.track, self.scans, names))


def unpacked(packed: bytes | None) -> State:
    if not packed or packed[0] != _VERSION:
        return State()
    _, stamp, size, x, y, radius, idle_s, lost_s, lead, depths = _HEAD.unpack_from(packed)
    end = _TRACK_END + 4 * size
    track, scans = array("d", packed[_HEAD.size : _TRACK_END]), array("i", packed[_TRACK_END:end])
    floor, _, point = packed[end:].decode().partition("\0")
    return State(floor, point, complex(x, y), radius, idle_s, lost_s, lead, depths, track, scans, stamp)
