"""One scan of one device, from its own answer to the tracked one."""

from array import array
from collections.abc import Mapping, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import CANDIDATES, LOW_CONFIDENCE, REASON, X, answer_dict
from localization.engine.locators import Locator
from localization.engine.methods.readings import Readings
from localization.engine.tracking import fitted, motion, recent
from localization.engine.tracking.borders import held_back
from localization.engine.tracking.chart import among_sources, chart_of, nearest_points
from localization.engine.tracking.places import Holding, hold
from localization.engine.tracking.rewriting import rewrite, row_of
from localization.engine.tracking.state import State, unpacked
from localization.engine.whereabouts import Answer, Whereabouts

AFRESH_AFTER_S = 120.0
# For this long, a device whose scans fit nowhere still gets a position, as it may only be crossing a gap in the survey.
COASTING_S = 30.0
_NO_SIGNS = array("d", [0.0] * len(motion.SIGNS))


class Constants(NamedTuple):
    weights: NDArray[np.float64]
    holding: NDArray[np.float64]


def constants_of(models: Mapping[str, Mapping[str, float]], holding: Mapping[str, float]) -> Constants:
    return Constants(motion.coefficients(models), np.array(Holding(**holding)))


FITTED = constants_of(fitted.MOTION, fitted.HOLDING)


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
    s.idle_s += seconds
    s.lost_s += seconds
    last = f.point_index.get((s.floor, s.point), -1)
    if last < 0 or s.idle_s > AFRESH_AFTER_S:
        s, last = State(), -1
    # A scan that fits nowhere still says roughly where on a floor a device is, but not in which room.
    if (candidates := answer["candidates"]) and (
        answer["status"] != "unknown"
        or (candidates[0]["x"] is not None and (last < 0 or f.places[last][2] is not None))
    ):
        _track(s, last, locator.readings(scans), answer, locator, whereabouts, constants)
    whereabouts.describe(answer)
    return s.packed()


def _track(
    s: State,
    last: int,
    readings: Readings,
    answer: Answer,
    locator: Locator,
    whereabouts: Whereabouts,
    constants: Constants,
) -> None:
    f, (weights, holding), (offsets, source, dbm) = locator.fingerprints, constants, readings
    stamp, extent_m, source_at, loudest_dbm, point_at, place, _ = chart_of(f)
    own, row = row_of(f, answer)
    seconds, s.idle_s = s.idle_s, 0.0
    if answer["estimate"]:
        s.lost_s = 0.0
    earlier = s.scans if s.stamp == stamp else s.scans[:0]
    s.scans, change, turnover = recent.remember(earlier, offsets, source, dbm)
    if s.stamp != stamp:
        s.stamp, change, turnover = stamp, *recent.ORDINARY
    held, s.lead = hold(row, place, last, s.lead, seconds, change, holding)

    best, at, radius = row, s.at, s.radius
    if f.places[held][2] is None:
        s.track = State().track
    elif f.places[own][2] is not None:
        signs, sources = _NO_SIGNS[:], among_sources(source, dbm, source_at, loudest_dbm)
        window = motion.notice(s.track, signs, weights, seconds, row, point_at, sources, change, turnover)
        if window > 1 and len(earlier) and answer["estimate"]:
            together = locator.row(Readings(*recent.joined(earlier, window - 1, offsets, source, dbm)))
            best = row if isnan(together[X]) or together[REASON] > LOW_CONFIDENCE else together
        at, radius = motion.move(s.track, signs, weights, seconds, best, point_at, sources, extent_m)
        if own != held and abs(at - s.at) > radius:
            # Another floor may have another origin.
            at = s.at
        elif whereabouts.zones.covers(s.floor) and last >= 0 and place[held] == place[last]:
            at, s.depths = held_back(whereabouts.zones, s.floor, s.at, at, radius, s.depths)
    s.at, s.radius = at, radius

    if last >= 0 and s.lost_s <= COASTING_S:
        least = float(locator.settings.rescan_below or 0)
        rewritten = rewrite(row, best, point_at, place, held, s.lead, at, radius, least)
        answer.update(answer_dict(f, answer["method"], rewritten.tolist()))
    elif last >= 0 and answer["status"] == "unknown":
        answer["candidates"] = [
            dict(zip(("point", "floor", "x", "y", "confidence"), (*f.places[index], 0.0), strict=True))
            for index in nearest_points(f, f.floor[held], at, CANDIDATES)
        ]
    first = answer["candidates"][0]
    s.floor, s.point = first["floor"] or "", first["point"]
