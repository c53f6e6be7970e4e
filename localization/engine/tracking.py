"""Following one device: its earlier scans steady each answer."""

from collections.abc import Mapping, Sequence

import orjson

from localization.engine.locators import Locator
from localization.engine.whereabouts import Answer, Whereabouts

AFRESH_AFTER_S = 120.0
# How fast a position goes stale, in squared radii a second.
DRIFT = 0.1


def follow(
    state: bytes | None,
    seconds: float,
    scans: Sequence[Mapping[str, float]],
    answer: Answer,
    locator: Locator,
    whereabouts: Whereabouts,
) -> bytes:
    """Turns the scans' own answer into the tracked and described one, and returns the device's new state."""
    estimate, kept = answer["estimate"], None
    if estimate and estimate["x"] is not None:
        variance = 1.0
        before = orjson.loads(state) if state and seconds <= AFRESH_AFTER_S else None
        if before and before[0] == estimate["floor"]:
            _, x, y, variance = before
            variance += DRIFT * seconds
            variance /= variance + 1
            estimate["x"] = round(x + variance * (estimate["x"] - x), 3)
            estimate["y"] = round(y + variance * (estimate["y"] - y), 3)
        kept = estimate["floor"], estimate["x"], estimate["y"], variance
    whereabouts.describe(answer)
    return orjson.dumps(kept)
