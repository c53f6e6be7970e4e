"""Keeping floors and rooms from flickering. A *place* is a floor with positions, or a room that is only a name.

The place that a device holds has a *lead* over its rivals, in log odds. Each scan adds to it or takes from it, and the
device moves when it is used up. The lead is bounded, so a long stay is as quickly left as a short one.
"""

from math import exp, log
from typing import Any, NamedTuple

from localization.engine.answers import CANDIDATES, FIRST_CONFIDENCE, FIRST_POINT
from localization.engine.methods.compiled import compiled, inlined
from localization.engine.tracking.motion import RANK_WEIGHTS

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


@inlined
def _weight(row: Any, rank: int) -> float:
    """Where the candidates have no confidence, their ranks stand in."""
    if row[FIRST_POINT + rank] < 0:
        return 0.0
    return row[FIRST_CONFIDENCE + rank] if row[FIRST_CONFIDENCE] > 0 else RANK_WEIGHTS[rank]


@compiled
def hold(
    row: Any, place: Any, last: int, lead: float, seconds: float, change_db: float, holding: Any
) -> tuple[int, float]:
    """A point of the place that is held after one more answer, and its lead. `last` is the one before, or -1.

    That point is the answer's first candidate if it lies in the place. `holding` is a `Holding` as an array.
    """
    least_share, most_lead, first_lead, lead_by_change, ordinary_change_db, fading_s = holding
    own = int(row[FIRST_POINT])
    taken = first_lead * most_lead * (FLOOR_LEAD if place[own] < 0 else 1.0)
    if last < 0:
        return own, taken
    total = kept = rival = 0.0
    for rank in range(CANDIDATES):
        its, share = place[int(row[FIRST_POINT + rank])], 0.0
        for other in range(CANDIDATES):
            share += _weight(row, other) * (place[int(row[FIRST_POINT + other])] == its)
        total += _weight(row, rank)
        kept, rival = (share, rival) if its == place[last] else (kept, max(rival, share))
    lead = lead * exp(-seconds / fading_s) + log((kept / total + least_share) / (rival / total + least_share))
    agrees = place[own] == place[last]
    if not agrees:
        lead -= lead_by_change * max(change_db - ordinary_change_db, 0.0)
        if lead < 0:
            return own, taken
    return own if agrees else last, min(max(lead, 0.0), most_lead * (FLOOR_LEAD if place[last] < 0 else 1.0))
