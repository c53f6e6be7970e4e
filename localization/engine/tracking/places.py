"""Keeping floors and rooms from flickering. A *place* is a floor with positions, or a room that is only a name.

The place that a device holds has a *lead* over its rivals, in log odds. Each scan adds to it or takes from it, and the
device moves when it is used up. The lead is bounded, so a long stay is as quickly left as a short one.
"""

from math import exp, log
from typing import NamedTuple

from localization.engine.tracking.motion import RANK_WEIGHTS
from localization.engine.whereabouts import Answer

Place = tuple[str | None, str | None]

# Devices change floors more seldom than rooms, so a floor may lead by this many times as much.
FLOOR_LEAD = 2.0


class Holding(NamedTuple):
    # Added to each place's share of a scan's confidence, which bounds what one scan can say.
    least_share: float
    most_lead: float
    # A place that was just taken starts with this share of the most.
    first_lead: float
    # A scan that prefers a rival takes this much more for each dB by which its levels changed over the ordinary.
    lead_by_change: float
    ordinary_change_db: float
    # A lead shrinks e times in this long.
    fading_s: float


def place_of(candidate: Answer) -> Place:
    return candidate["floor"], candidate["point"] if candidate["x"] is None else None


def shares_of(answer: Answer) -> dict[Place, float]:
    """Each place's share of the candidates' confidence. Where they have none, their ranks stand in."""
    shares: dict[Place, float] = {}
    confident = answer["confidence"]
    for each, weight in zip(answer["candidates"], RANK_WEIGHTS, strict=False):
        place = place_of(each)
        shares[place] = shares.get(place, 0.0) + (each["confidence"] if confident else weight)
    total = sum(shares.values())
    return {place: share / total for place, share in shares.items()}


def hold(
    held: Place | None, lead: float, shares: dict[Place, float], seconds: float, change_db: float, h: Holding
) -> tuple[Place, float]:
    """The place after one more scan, and its lead. The scan's own place is the first of `shares`."""
    own = next(iter(shares))
    if held is None:
        return own, h.first_lead * _most_lead(own, h)
    rival = max([share for place, share in shares.items() if place != held], default=0.0)
    lead = lead * exp(-seconds / h.fading_s) + log((shares.get(held, 0.0) + h.least_share) / (rival + h.least_share))
    if own != held:
        lead -= h.lead_by_change * max(change_db - h.ordinary_change_db, 0.0)
        if lead < 0:
            return own, h.first_lead * _most_lead(own, h)
    return held, min(max(lead, 0.0), _most_lead(held, h))


def _most_lead(place: Place, h: Holding) -> float:
    return h.most_lead * (FLOOR_LEAD if place[1] is None else 1.0)
