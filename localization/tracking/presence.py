"""What is held of a live device until it goes silent, and the events that follow from its answers."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from math import hypot
from typing import Any, Self

import orjson
from django.utils.crypto import salted_hmac

from localization.tracking.feed import ENTER, LEAVE, POSITION, SILENT, Event

ZONE = ("building", "floor", "zone")
SPOT = ("point", "x", "y", "radius_m", "confidence", "latitude", "longitude")
MOST_LIVE_DEVICES = 50_000
# A device that stands still keeps one position in this time.
REPEAT_SECONDS = 300
# It stands still while it stays within this distance, or within half its radius if that is more.
STILL_M = 1.0

Estimate = dict[str, Any]


@lru_cache(MOST_LIVE_DEVICES)
def key_of(site_id: int, device: str) -> str:
    """Names stay out of the store's keys, as a site may keep only counts."""
    return salted_hmac(f"device of site {site_id}", device, algorithm="sha256").hexdigest()[:32]


def spot_of(answer: dict[str, Any]) -> Estimate | None:
    """The estimate, with the chance of its zone or, outside any, of its point."""
    if estimate := answer["estimate"]:
        return estimate | {"confidence": estimate["zone_confidence"] if estimate["zone"] else answer["confidence"]}
    return None


@dataclass(slots=True)
class Presence:
    """Times are Unix seconds. All but `heard` are by the device's own clock, where it sends one."""

    # None on a site that keeps only counts.
    device: str | None
    # Of its latest scan.
    time: float
    # When its latest position arrived.
    heard: float
    # The building, floor and zone of that position, its time, and when the device entered that zone.
    zone: list[str | None] | None = None
    placed: float = 0.0
    entered: float = 0.0
    # The time, x and y of the last position that was no repeat.
    anchor: list[Any] | None = None
    # Who sent the scans in the filter's state.
    caller: str = ""

    @classmethod
    def unpacked(cls, state: bytes) -> tuple[Self, bytes]:
        """With the filter's own state."""
        head, _, rest = state.partition(b"\n")
        return cls(*orjson.loads(head)), rest

    def packed(self, filter_state: bytes) -> bytes:
        fields = self.device, self.time, self.heard, self.zone, self.placed, self.entered, self.anchor, self.caller
        return b"%b\n%b" % (orjson.dumps(fields), filter_state)

    def move(self, estimate: Estimate, now: float) -> list[Event]:
        """Take the estimate for the scan at `self.time`."""
        zone, events = [estimate[name] for name in ZONE], []
        if zone != self.zone:
            events += self._leave(self.time)
            self.zone, self.entered, self.anchor = zone, self.time, None
            if estimate["zone"] is not None:
                events.append(event(ENTER, self.device, self.time, zone, estimate if self.device else None))
        self.heard, self.placed = now, self.time
        if self.device:
            events.append(event(POSITION, self.device, self.time, zone, estimate, repeat=self._repeats(estimate)))
        return events

    def fall_silent(self) -> list[Event]:
        silent = [event(SILENT, self.device, self.placed, self.zone)] if self.device and self.zone else []
        return self._leave(self.placed) + silent

    def _leave(self, time: float) -> list[Event]:
        if self.zone is None or self.zone[-1] is None:
            return []
        return [event(LEAVE, self.device, time, self.zone, dwell_s=round(time - self.entered, 3))]

    def _repeats(self, estimate: Estimate) -> bool:
        x, y = estimate["x"] or 0.0, estimate["y"] or 0.0
        if self.anchor and self.time - self.anchor[0] < REPEAT_SECONDS:
            moved = hypot(x - self.anchor[1], y - self.anchor[2])
            if moved < max(STILL_M, (estimate["radius_m"] or 0) / 2):
                return True
        self.anchor = [self.time, x, y]
        return False


def event(
    kind: str, device: str | None, time: float, zone: list[str | None], estimate: Estimate | None = None, **more: Any
) -> Event:
    made: Event = {"type": kind, "device": device, "time": datetime.fromtimestamp(round(time, 3), UTC)}
    made["building"], made["floor"], made["zone"] = zone
    for name in SPOT:
        made[name] = estimate and estimate[name]
    return made | more
