"""A tracked call: read the device's state, follow it one step, and put it back with the events of that step."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime
from time import monotonic
from time import time as now
from typing import TYPE_CHECKING, Any

import orjson

from localization.tracking.feed import LATE, Event
from localization.tracking.presence import MOST_LIVE_DEVICES, ZONE, Presence, event, key_of, spot_of
from localization.tracking.store import StoreDown, shared
from surveys.models import Site
from surveys.models.sites import Tracking

if TYPE_CHECKING:
    from localization.live.serving import Served

logger = logging.getLogger(__name__)

Answer = dict[str, Any]

# Of scans that one device sends at the same moment, each try lets at least one through.
TRIES = 20
WARN_EVERY_SECONDS = 60

_warned_at = -float("inf")


def track(
    site: Site,
    device: str,
    time: datetime | None,
    caller: str,
    scans: Sequence[Mapping[str, float]],
    answer: Answer,
    served: "Served",
    **signal: Any,
) -> Answer | None:
    """The tracked and described answer, or None where the device is not followed. `answer` stays as it is."""
    if site.tracking == Tracking.OFF:
        return None
    try:
        return _step(site, device, time.timestamp() if time else None, caller, scans, answer, served)
    except StoreDown as error:
        warn(error)
        return None


def warn(cause: object) -> None:
    global _warned_at
    if monotonic() - _warned_at > WARN_EVERY_SECONDS:
        _warned_at = monotonic()
        logger.warning("Scans are answered, but some are not tracked: %s", cause)


def _step(
    site: Site,
    device: str,
    time: float | None,
    caller: str,
    scans: Sequence[Mapping[str, float]],
    own: Answer,
    served: "Served",
) -> Answer | None:
    # Imported here, as commands that locate nothing should start without the compiler.
    from localization.engine.tracking import follow

    store, key = shared(), key_of(site.pk, device)
    name = device if site.tracking == Tracking.ON else None
    for _ in range(TRIES):
        answer, old, arrived = _copy(own), store.get(site.pk, key), now()
        if old is None and store.count(site.pk) >= MOST_LIVE_DEVICES:
            warn(f"site {site.slug} has {MOST_LIVE_DEVICES:,} live devices.")
            return None
        presence, state = Presence.unpacked(old) if old else (Presence(name, time or arrived, arrived), None)
        presence.device, events = name, []
        if time is not None and time < presence.time:
            # The state knows later scans, which this answer must not use.
            if (estimate := spot_of(served.whereabouts.describe(answer))) and name:
                events = [event(LATE, name, time, [estimate[each] for each in ZONE], estimate)]
            new = old
        else:
            before, presence.time = presence.time, max(time or arrived, presence.time)
            if presence.caller != caller:
                # Or any key could learn where a device is, by sending a vague scan in its name.
                presence.caller, state = caller, None
            locator = served.locator(answer["method"])
            state = follow(state, presence.time - before, scans, answer, locator, served.whereabouts)
            if estimate := spot_of(answer):
                events = presence.move(estimate, arrived)
            new = presence.packed(state)
        if store.swap(site.pk, key, old, new, packed(events)):
            return answer
    return None


def packed(events: Sequence[Event]) -> list[bytes]:
    return [orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY) for each in events]


def _copy(answer: Answer) -> Answer:
    estimate, candidates = answer["estimate"], answer["candidates"]
    return answer | {"estimate": estimate and estimate.copy(), "candidates": [each.copy() for each in candidates]}
