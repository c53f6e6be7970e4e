"""Fits the constants of tracking, by replaying its own steps on answers that are worked out once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import differential_evolution, minimize

from benchmarks.tracks import SPLICED_SCANS, Track, moves
from localization.engine import answers
from localization.engine.locators import make_locator
from localization.engine.methods.readings import Readings
from localization.engine.tracking import motion, recent
from localization.engine.tracking.chart import among_sources, chart_of
from localization.engine.tracking.following import AFRESH_AFTER_S
from localization.engine.tracking.motion import SIGNS, TRACK_SIZE, move_towards, notice_sighting, sighting
from localization.engine.tracking.places import Holding, hold

# Recorded walks count for more than the simulated sequences, of which there are many.
IMPORTANCE = {"robot": 6.0, "mall": 8.0, "mall-floor": 3.0}
# The cost of a share of error above that of single scans, and of a squared change from the start.
WORSE_COST, CHANGE_COST = 1.5, 2e-3
START = {
    "moving": {"pause": 1.0},
    "gain": {"reach": 0.5},
    "radius": {},
    "candidates": {},
    "sources": {"one": 0.4, "poor": 0.2},
}
# For each field of `Holding`. The first two let three scans use up any lead.
HOLDING_RANGE = (1e-4, 2e-3), (4, 9), (0.3, 1), (1, 6), (2, 6), (60, 400)
# In wrong answers: the cost of a change of place while standing, and of each wrong answer more than single scans give.
FLICKER_COST, MORE_WRONG_COST = 1.5, 5.0
FOUND_WITHIN, HOLDS, HOLDS_WITHIN = 3, 0.9, 0.03
# A radius must widen with doubt and narrow with more scans, whatever would suit these buildings.
RADIUS_RANGE = {"one": (-1, 1), "width": (0.2, 1), "window": (-1, 0)}


class Prepared(NamedTuple):
    """Of the scans that a track answers."""

    # Seconds, spread, radius, change and turnover. Then the position and the candidates' mean for each window.
    numbers: np.ndarray
    windows: np.ndarray
    sources: np.ndarray
    true: np.ndarray
    # A spliced device has a few scans in which to be found.
    counted: np.ndarray
    # The scans' own answers, the true place, and whether the device stayed there.
    rows: np.ndarray
    right: np.ndarray
    stayed: np.ndarray
    # Of each point of the last track's map.
    place: np.ndarray


@njit
def _sighting(row: Any, point_at: Any) -> Any:
    return sighting(row, point_at)


def prepare(name: str, tracks: Sequence[Track]) -> Prepared:
    steps = []
    for f, scans, gaps in tracks:
        locator, chart, stayed = make_locator(f), chart_of(f), ~moves(scans) | (scans.walk != "")
        idle, kept, floors, points = np.inf, np.empty(0, np.int32), np.array(f.floor), np.array(f.point)
        for at, row in enumerate(locator.locate_all(scans).rows):
            idle += gaps[at]
            is_room = np.isnan(scans.x[at])
            if row[answers.FIRST_POINT] < 0 or (row[answers.REASON] == answers.POOR_FIT and is_room):
                continue
            seconds, earlier = (np.inf, kept[:0]) if idle > AFRESH_AFTER_S else (idle, kept)
            idle = 0.0
            readings = locator.readings([scans.mapping(at)])
            kept, *changes = recent.remember(earlier, *readings)
            seen = [(0j, 0j, 0.0, 0.0) if is_room else _sighting(row, chart.point_at)]
            for more in range(1, 1 if is_room else recent.MOST_SCANS + 1):
                together = locator.row(Readings(*recent.joined(earlier, more, *readings)))
                estimated = max(row[answers.REASON], together[answers.REASON]) <= answers.LOW_CONFIDENCE
                seen.append(_sighting(together, chart.point_at) if estimated else seen[0])
            late = "spliced" not in name or at % SPLICED_SCANS >= FOUND_WITHIN - 1
            right = (floors == scans.floor[at]) & ((points == scans.point[at]) | ~is_room)
            steps.append(
                (
                    (seconds, *seen[0][2:], *changes),
                    [each[:2] for each in seen],
                    among_sources(readings.source, readings.dbm, chart.source_at, chart.loudest_dbm),
                    complex(scans.x[at], scans.y[at]),
                    late,
                    row,
                    chart.place[right.argmax()] if right.any() else np.nan,
                    stayed[at] and late,
                )
            )
    return Prepared._make([*map(np.array, zip(*steps, strict=True)), chart.place])


@njit(error_model="numpy")
def _replay(weights: Any, numbers: Any, windows: Any, sources: Any) -> tuple[Any, Any, Any]:
    """Each position, its radius and its signs. A window near 2.5 lies between 2 and 3, which keeps slopes smooth."""
    track, signs = np.zeros(TRACK_SIZE), np.zeros((len(sources), len(SIGNS)))
    found, radii = np.empty_like(sources), np.empty(len(sources))
    for row in range(len(sources)):
        seconds, spread, radius, change, turnover = numbers[row]
        if np.isinf(seconds):
            track.fill(0.0)
            seconds = 0.0
        seen, own, centre = windows[row], signs[row], sources[row]
        alone = seen[0, 0], seen[0, 1], spread, radius
        more = notice_sighting(track, own, weights, seconds, alone, centre, change, turnover) - 1
        low = min(int(more), len(seen) - 2)
        share = min(max(0.5 + 1.6 * (more - low - 0.5), 0.0), 1.0)
        at = seen[low, 0] + (seen[low + 1, 0] - seen[low, 0]) * share
        mean = seen[low, 1] + (seen[low + 1, 1] - seen[low, 1]) * share
        found[row], radii[row] = move_towards(track, own, weights, seconds, at, mean, centre)
    return found, radii, signs


def _importance(name: str) -> float:
    return IMPORTANCE.get(name, 0.5 if "spliced" in name else 2.0 if "slowed" in name else 1.0)


def fit_motion(prepared: Mapping[str, Prepared]) -> dict[str, dict[str, float]]:
    placed = {name: each for name, each in prepared.items() if "by name" not in name}
    single = np.array([abs(each.windows[:, 0, 0] - each.true)[each.counted].mean() for each in placed.values()])
    importance = list(map(_importance, placed))
    used = np.array([[sign in signs for sign in SIGNS] for signs in motion.MODELS.values()])
    free = used & (np.arange(len(used)) != motion.WIDENING)[:, None]

    def weights_at(changes: np.ndarray) -> np.ndarray:
        weights = motion.coefficients(START)
        weights[free] += changes
        return weights

    def loss(changes: np.ndarray) -> float:
        weights = weights_at(changes)
        errors = [abs(_replay(weights, *each[:3])[0] - each.true)[each.counted].mean() for each in placed.values()]
        ratios = errors / single
        costs = ratios + WORSE_COST * np.hypot(np.maximum(ratios - 0.99, 0), 0.02)
        return float(np.average(costs, weights=importance) + CHANGE_COST * changes @ changes)

    options = {"maxiter": 15, "eps": 5e-3, "ftol": 5e-5}
    weights = weights_at(minimize(loss, np.zeros(free.sum()), method="L-BFGS-B", options=options).x)
    weights[motion.WIDENING, used[motion.WIDENING]] = _fit_radius(placed, weights, used[motion.WIDENING])
    return {
        model: {sign: round(float(row[SIGNS.index(sign)]), 3) for sign in signs}
        for (model, signs), row in zip(motion.MODELS.items(), weights, strict=True)
    }


def _fit_radius(placed: Mapping[str, Prepared], weights: np.ndarray, used: np.ndarray) -> np.ndarray:
    """A quantile regression of the log of the error, which also draws each sequence's own share held to `HOLDS`."""
    parts = []
    for each in placed.values():
        found, radii, signs = _replay(weights, *each[:3])
        over = np.log((abs(found - each.true) + 0.01) / radii)
        parts.append((signs[:, used], over))

    def loss(slopes: np.ndarray) -> float:
        misses = [over - signs @ slopes for signs, over in parts]
        pinball = [np.maximum(HOLDS * miss, (HOLDS - 1) * miss).mean() for miss in misses]
        held = np.array([(0.5 - 0.5 * np.tanh(10 * miss)).mean() for miss in misses])
        return float(
            np.mean(pinball + 200 * np.maximum(abs(held - HOLDS) - HOLDS_WITHIN, 0) ** 2)
            + 0.01 * slopes[1:] @ slopes[1:]
        )

    bounds = [RADIUS_RANGE.get(sign, (0, 1)) for sign in np.array(SIGNS)[used]]
    return minimize(loss, np.zeros(used.sum()), bounds=bounds).x


@njit
def _held(holding: Any, numbers: Any, rows: Any, place: Any) -> Any:
    places, last, lead = np.empty(len(rows)), -1, 0.0
    for at in range(len(rows)):
        seconds, change = numbers[at, 0], numbers[at, 3]
        last, lead = hold(rows[at], place, -1 if np.isinf(seconds) else last, lead, seconds, change, holding)
        places[at] = place[last]
    return places


def fit_holding(prepared: Mapping[str, Prepared]) -> dict[str, float]:
    chosen = {name: each for name, each in prepared.items() if "by name" in name or name in ("mall", "mall, spliced")}
    importance = [4.0 if name in ("mall", "rooms, by name, standing") else 2.0 for name in chosen]

    def cost(holding: np.ndarray, each: Prepared) -> float:
        held, own = _held(holding, each.numbers, each.rows, each.place), each.rows[:, answers.FIRST_POINT].astype(int)
        missed, single = ((places != each.right)[each.counted].mean() for places in (held, each.place[own]))
        flicker = ((held != np.roll(held, 1)) & np.isfinite(each.numbers[:, 0]))[each.stayed].mean()
        return missed + MORE_WRONG_COST * max(missed - single, 0) + FLICKER_COST * flicker

    def loss(logs: np.ndarray) -> float:
        return float(np.average([cost(np.exp(logs), each) for each in chosen.values()], weights=importance))

    best = differential_evolution(loss, np.log(HOLDING_RANGE), popsize=5, maxiter=12, polish=False, rng=0).x
    return {name: float(f"{value:.3g}") for name, value in zip(Holding._fields, np.exp(best), strict=True)}
