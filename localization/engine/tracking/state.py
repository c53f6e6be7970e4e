"""All that is kept of a device between two scans: about 2 KB at most."""

import struct
from dataclasses import dataclass, field
from math import inf

import numpy as np
from numpy.typing import NDArray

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
    track: NDArray[np.float64] = field(default_factory=lambda: np.zeros(TRACK_SIZE))
    # The last scans, and the stamp of the map whose indices they use.
    scans: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    stamp: int = 0

    def packed(self) -> bytes:
        numbers = self.at.real, self.at.imag, self.radius, self.idle_s, self.lost_s, self.lead, self.depths
        head = _HEAD.pack(_VERSION, self.stamp, len(self.scans), *numbers)
        names = f"{self.floor}\0{self.point}".encode()
        return b"".join((head, self.track.tobytes(), self.scans.tobytes(), names))


def unpacked(packed: bytes | None) -> State:
    if not packed or packed[0] != _VERSION:
        return State()
    _, stamp, size, x, y, radius, idle_s, lost_s, lead, depths = _HEAD.unpack_from(packed)
    track = np.frombuffer(packed, np.float64, TRACK_SIZE, _HEAD.size).copy()
    scans = np.frombuffer(packed, np.int32, size, _TRACK_END).copy()
    floor, _, point = packed[_TRACK_END + 4 * size :].decode().partition("\0")
    return State(floor, point, complex(x, y), radius, idle_s, lost_s, lead, depths, track, scans, stamp)
