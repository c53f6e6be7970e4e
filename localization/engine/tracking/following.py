"""One scan of one device, from its own answer to the tracked one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import CANDIDATES
from localization.engine.locators import Locator
from localization.engine.methods.readings import Readings
from localization.engine.tracking import fitted, motion, recent
from localization.engine.tracking.borders import held_back
from localization.engine.tracking.chart import among_sources, chart_of, nearest_points
from localization.engine.tracking.places import Holding, hold, place_of, shares_of
from localization.engine.tracking.rewriting import candidate, rewrite
from localization.engine.tracking.state import State, unpacked
from localization.engine.whereabouts import Answer, Whereabouts

AFRESH_AFTER_S = 120.0
# For this long, a device whose scans fit nowhere still gets a position, as it may only be crossing a gap in the survey.
COASTING_S = 30.0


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
    s.idle_s += seconds
    s.lost_s += seconds
    index = f.point_index.get((s.floor, s.point))
    if index is None or s.idle_s > AFRESH_AFTER_S:
        s, index = State(), None
    last = None if index is None else candidate(f, index)
    # A scan that fits nowhere still says roughly where on a floor a device is, but not in which room.
    if answer["candidates"] and (answer["status"] != "unknown" or _has_position(answer, last)):
        _track(s, last, locator.readings(scans), answer, locator, whereabouts, constants)
    whereabouts.describe(answer)
    return s.packed()


def _has_position(answer: Answer, last: Answer | None) -> bool:
    return answer["candidates"][0]["x"] is not None and (last is None or last["x"] is not None)


def _track(
    s: State,
    last: Answer | None,
    readings: Readings,
    answer: Answer,
    locator: Locator,
    whereabouts: Whereabouts,
    constants: Constants,
) -> None:
    f, weights = locator.fingerprints, constants.weights
    chart, own, before = chart_of(f), place_of(answer["candidates"][0]), place_of(last) if last else None
    seconds, s.idle_s = s.idle_s, 0.0
    if answer["estimate"]:
        s.lost_s = 0.0
    earlier = s.scans if s.stamp == chart.stamp else s.scans[:0]
    s.scans, change, turnover = recent.remember(earlier, *readings)
    if s.stamp != chart.stamp:
        s.stamp, change, turnover = chart.stamp, *recent.ORDINARY
    held, s.lead = hold(before, s.lead, shares_of(answer), seconds, change, constants.holding)

    best, at, radius = answer, s.at, s.radius
    if held[1] is not None:
        s.track[:] = 0
    elif own[1] is None:
        seen = at, _, spread, radius = motion.sighting(answer)
        signs = np.empty(len(motion.SIGNS))
        sources = among_sources(readings.source, readings.dbm, chart.source_at, chart.loudest_dbm, at)
        window = round(motion.notice(s.track, signs, weights, seconds, at, spread, radius, sources, change, turnover))
        if window > 1 and len(earlier) and answer["estimate"]:
            together = locator.locate_readings(Readings(*recent.joined(earlier, window - 1, *readings)))
            if together["estimate"] and together["estimate"]["x"] is not None:
                best, seen = together, motion.sighting(together)
        at, radius = motion.move(s.track, signs, weights, seconds, seen[0], seen[1], sources)
        at = complex(round(at.real * 1e3) / 1e3, round(at.imag * 1e3) / 1e3)
        radius = min(radius, max(chart.extent_m, seen[3], 1.0))
        if own != held and abs(at - s.at) > radius:
            # Another floor may have another origin.
            at = s.at
        elif held == before and whereabouts.zones.covers(s.floor):
            at, s.depths = held_back(whereabouts.zones, s.floor, s.at, at, radius, s.depths)
    s.floor, s.at, s.radius = held[0] or "", at, radius

    if last and s.lost_s <= COASTING_S:
        rewrite(answer, best, held, last, s.lead, at, radius, locator.settings.rescan_below or 0.0)
    elif last and answer["status"] == "unknown":
        nearest = nearest_points(f, s.floor, at, CANDIDATES)
        answer["candidates"] = [candidate(f, index) | {"confidence": 0.0} for index in nearest]
    first = answer["candidates"][0]
    s.floor, s.point = first["floor"] or "", first["point"]
