"""Making an answer's point, candidates, confidence and status agree with the track."""

from math import exp
from operator import itemgetter

from localization.engine.answers import CANDIDATES
from localization.engine.radio_map import Fingerprints
from localization.engine.tracking.motion import LEAST_WEIGHT, RANK_WEIGHTS
from localization.engine.tracking.places import Place, place_of
from localization.engine.whereabouts import Answer

# A candidate's confidence falls to a quarter at this share of the radius from the tracked position.
_NEAR_RADII = 0.5
# A place's log odds are this share of its lead, as successive scans repeat each other's errors.
_ODDS_BY_LEAD = 0.15
_CONFIDENCE = itemgetter("confidence")


def candidate(f: Fingerprints, index: int) -> Answer:
    point, floor, x, y = f.places[index]
    return {"point": point, "floor": floor, "x": x, "y": y}


def rewrite(
    answer: Answer, best: Answer, held: Place, last: Answer, lead: float, at: complex, radius: float, least: float
) -> None:
    """`best` has the candidates, and `last` is the point to keep if none of them is in the place that is `held`."""
    is_room, has_confidence = held[1] is not None, answer["confidence"] is not None
    sure = answer["estimate"] and place_of(answer["candidates"][0]) == held
    inside, outside = [], []
    total = within = weights = 0.0
    near = (_NEAR_RADII * radius) ** 2
    for each, weight in zip(best["candidates"], RANK_WEIGHTS, strict=False):
        each["confidence"] = weight = each["confidence"] if has_confidence else weight
        total += weight
        if place_of(each) != held:
            outside.append(each)
            continue
        within += weight
        weight += LEAST_WEIGHT
        if not is_room:
            weight /= (near + (each["x"] - at.real) ** 2 + (each["y"] - at.imag) ** 2) ** 2
        each["confidence"] = weight
        weights += weight
        inside.append(each)
    if not inside:
        inside, weights = [last | {"confidence": 1.0}], 1.0
    kept = max(within, total / (1 + exp(-_ODDS_BY_LEAD * lead)))
    for each in inside:
        each["confidence"] = int(each["confidence"] / weights * kept * 1e4) / 1e4
    first = max(inside, key=_CONFIDENCE)
    for each in outside:
        share = each["confidence"] / (total - within or 1.0)
        each["confidence"] = min(int(share * (total - kept) * 1e4) / 1e4, first["confidence"])
    # Sorting is stable, so the first stays ahead of a rival that was cut to its confidence.
    candidates = sorted(inside + outside, key=_CONFIDENCE, reverse=True)[:CANDIDATES]
    if not has_confidence:
        for each in candidates:
            each["confidence"] = None
    elif first["confidence"] < least:
        sure = False

    sure = sure and "located" in (answer["status"], best["status"])
    answer["status"], answer["reason"] = ("located", None) if sure else ("rescan", "low_confidence")
    answer["confidence"], answer["candidates"] = first["confidence"], candidates
    answer["estimate"] = {
        "point": first["point"],
        "floor": held[0],
        "x": None if is_room else at.real,
        "y": None if is_room else at.imag,
        "radius_m": round(radius * 100) / 100 if has_confidence and not is_room else None,
    }
