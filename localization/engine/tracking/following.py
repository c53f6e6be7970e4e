"""One scan of one device, from its own answer to the tracked one."""

from collections.abc import Mapping, Sequence
from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import CANDIDATES
from localization.engine.locators import Locator
from localization.engine.methods.readings import Readings
from localization.engine.tracking import fitted, motion, recent
from localization.engine.tracking.borders import held_back
from localization.engine.tracking.chart import among_sources, chart_of
from localization.engine.tracking.places import Holding, Place, hold, place_of, shares_of
from localization.engine.tracking.state import State, unpacked
from localization.engine.whereabouts import Answer, Whereabouts

AFRESH_AFTER_S = 120.0
# For this long, a device whose scans fit nowhere still gets a position, as it may only be crossing a gap in the survey.
COASTING_S = 30.0
# A candidate's confidence falls to a quarter at this share of the radius from the tracked position.
_NEAR_RADII = 0.5
# A place's log odds are this share of its lead, as successive scans repeat each other's errors.
_ODDS_BY_LEAD = 0.15


class Constants(NamedTuple):
    weights: NDArray[np.float64]
    holding: Holding


FITTED = Constants(motion.coefficients(fitted.MOTION), Holding(**fitted.HOLDING))


def follow(
    state: bytes | None,
    seconds: float,
    scans: Sequence[Mapping[str, float]],
    answer: Answer,
    locator: Locator,
    whereabouts: Whereabouts,
    constants: Constants = FITTED,
) -> bytes:
    """Turns the scans' own answer into the tracked and described one, and returns the device's new state.

    `seconds` is the time since the device's last scan.
    """
    s, f = unpacked(state), locator.fingerprints
    s.lost_s += min(seconds, 2 * AFRESH_AFTER_S)
    index = f.point_index.get((s.floor, s.point))
    if index is None or s.lost_s > AFRESH_AFTER_S:
        s, last = State(), None
    else:
        last = dict(zip(("point", "floor", "x", "y"), f.places[index], strict=True))
    coasting = last and s.lost_s <= COASTING_S and (last["x"] is not None or answer["status"] == "rescan")
    if answer["estimate"] or (coasting and answer["candidates"]):
        _track(s, last, seconds, locator.readings(scans), answer, locator, whereabouts, constants)
    whereabouts.describe(answer)
    return s.packed()


def _track(
    s: State,
    last: Answer | None,
    seconds: float,
    readings: Readings,
    answer: Answer,
    locator: Locator,
    whereabouts: Whereabouts,
    constants: Constants,
) -> None:
    chart, own = chart_of(locator.fingerprints), place_of(answer["candidates"][0])
    if answer["estimate"]:
        # The track stood still once coasting had ended.
        seconds, s.lost_s = max(seconds, s.lost_s - COASTING_S), 0.0
    earlier = s.scans if s.stamp == chart.stamp else s.scans[:0]
    s.scans, change, turnover = recent.remember(earlier, *readings)
    if s.stamp != chart.stamp:
        s.stamp, change, turnover = chart.stamp, *recent.ORDINARY
    before = last and place_of(last)
    held, s.lead = hold(before or None, s.lead, shares_of(answer), seconds, change, constants.holding)

    best, at, radius = answer, s.at, s.radius
    if held[1] is not None:
        s.track[:] = 0
    elif own[1] is None and (answer["estimate"] or s.track.any()):
        seen = at, mean, spread, radius = motion.sighting(answer)
        signs, weights = np.empty(len(motion.SIGNS)), constants.weights
        sources = among_sources(readings.source, readings.dbm, chart.source_at, chart.loudest_dbm, at)
        window = round(motion.notice(s.track, signs, weights, seconds, at, spread, radius, sources, change, turnover))
        if window > 1 and len(earlier) and answer["estimate"]:
            together = locator.locate_readings(Readings(*recent.joined(earlier, window - 1, *readings)))
            if together["estimate"] and together["estimate"]["x"] is not None:
                best, seen = together, motion.sighting(together)
        at, radius = motion.move(s.track, signs, weights, seconds, seen[0], seen[1], sources)
        at, radius = complex(round(at.real, 3), round(at.imag, 3)), min(radius, max(chart.extent_m, seen[3]))
        if own != held and abs(at - s.at) > radius:
            # Another floor may have another origin.
            at = s.at
        elif held == before and whereabouts.zones.covers(s.floor):
            at, s.depths = held_back(whereabouts.zones, s.floor, s.at, at, radius, s.depths)
    if last:
        _rewrite(answer, best, held, last, s.lead, at, radius, locator.settings.rescan_below or 0.0)
    s.floor, s.point, s.at, s.radius = held[0] or "", answer["estimate"]["point"], at, radius


def _rewrite(
    answer: Answer, best: Answer, held: Place, last: Answer, lead: float, at: complex, radius: float, least: float
) -> None:
    """Puts the candidates of `best` in the order that the track gives them, and the estimate on the first."""
    candidates, is_room = best["candidates"], held[1] is not None
    has_confidence = candidates[0]["confidence"] is not None
    inside: list[tuple[float, Answer]] = []
    outside: list[tuple[float, Answer]] = []
    for each, weight in zip(candidates, motion.RANK_WEIGHTS, strict=False):
        weight = each["confidence"] if has_confidence else weight
        (inside if place_of(each) == held else outside).append((weight, each))
    within, beyond = sum([weight for weight, _ in inside]), sum([weight for weight, _ in outside])
    doubted = not answer["estimate"] or place_of(answer["candidates"][0]) != held
    share = max(within / (within + beyond or 1.0), 1 / (1 + exp(-_ODDS_BY_LEAD * lead)))
    total, inside = within + beyond, inside or [(1.0, last)]
    if not is_room:
        near = (_NEAR_RADII * radius) ** 2
        inside = [
            ((weight + 1e-4) / (near + abs(complex(each["x"], each["y"]) - at) ** 2) ** 2, each)
            for weight, each in inside
        ]
    scale = share * total / (sum([weight for weight, _ in inside]) or 1.0)
    first = max(inside, key=_weight)
    ranked = [(weight * scale, each) for weight, each in inside if each is not first[1]]
    most = first[0] * scale
    ranked += [(min(weight * (1 - share) * total / (beyond or 1.0), most), each) for weight, each in outside]
    ranked = [(most, first[1]), *sorted(ranked, key=_weight, reverse=True)][:CANDIDATES]
    for weight, each in ranked:
        each["confidence"] = int(weight * 1e4) / 1e4 if has_confidence else None

    confidence = first[1]["confidence"]
    sure = not doubted and "located" in (answer["status"], best["status"]) and not (has_confidence and confidence < least)
    answer["status"], answer["reason"] = ("located", None) if sure else ("rescan", "low_confidence")
    answer["confidence"], answer["candidates"] = confidence, [each for _, each in ranked]
    answer["estimate"] = {
        "point": first[1]["point"],
        "floor": held[0],
        "x": None if is_room else at.real,
        "y": None if is_room else at.imag,
        "radius_m": round(radius, 2) if has_confidence and not is_room else None,
    }


def _weight(pair: tuple[float, Answer]) -> float:
    return pair[0]
