"""Fits the constants of tracking, by replaying its own steps on answers that are worked out once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import differential_evolution, minimize

from benchmarks.tracks import SPLICED_SCANS, Track, moves
from localization.engine.locators import make_locator
from localization.engine.methods.readings import Readings
from localization.engine.tracking import motion, recent
from localization.engine.tracking.chart import among_sources, chart_of
from localization.engine.tracking.following import AFRESH_AFTER_S
from localization.engine.tracking.motion import SIGNS, TRACK_SIZE, move, notice
from localization.engine.tracking.places import Holding, Place, hold, shares_of

# Recorded walks count for more than the simulated sequences, of which there are many.
IMPORTANCE = {"robot": 16.0, "mall": 14.0, "mall-floor": 3.0, "rooms, by name, standing": 4.0}
# The cost of a squared share of error above that of single scans, and of a squared change from the start.
WORSE_COST, CHANGE_COST = 10.0, 3e-4
START = {
    "forgetting": {"one": -1.0},
    "gain": {"one": 0.5, "seconds": 1.0},
    "radius": {},
    "candidates": {},
    "sources": {"one": 0.4, "poor": 0.2},
}
# For each field of `Holding`.
HOLDING_RANGE = (1e-4, 0.03), (4, 20), (0.3, 1), (1, 6), (2, 6), (60, 400)
# In wrong answers: the cost of a change of place while standing, and of each wrong answer more than single scans give.
FLICKER_COST, MORE_WRONG_COST = 1.5, 5.0
FOUND_WITHIN, HOLDS = 3, 0.9


class Prepared(NamedTuple):
    """Of the scans that a track answers."""

    # Seconds, spread, radius, change and turnover. Then the position and the candidates' mean for each window.
    numbers: np.ndarray
    windows: np.ndarray
    sources: np.ndarray
    true: np.ndarray
    # A spliced device has a few scans in which to be found.
    counted: np.ndarray
    shares: list[dict[Place, float]]
    places: list[Place]
    stayed: np.ndarray


def prepare(name: str, tracks: Sequence[Track]) -> Prepared:
    rows = []
    for f, scans, gaps in tracks:
        locator, chart, stayed = make_locator(f), chart_of(f), ~moves(scans) | (scans.walk != "")
        idle, kept = np.inf, np.empty(0, np.int32)
        for row, answer in enumerate(locator.locate_all(scans).as_dicts()):
            idle += gaps[row]
            if not answer["candidates"] or (answer["status"] == "unknown" and np.isnan(scans.x[row])):
                continue
            seconds, earlier = (np.inf, kept[:0]) if idle > AFRESH_AFTER_S else (idle, kept)
            idle = 0.0
            readings = locator.readings([scans.mapping(row)])
            kept, change, turnover = recent.remember(earlier, *readings)
            is_room, seen = np.isnan(scans.x[row]), [(0j, 0j, 0.0, 0.0)]
            if not is_room:
                seen = [motion.sighting(answer)]
                for more in range(1, recent.MOST_SCANS + 1):
                    together = locator.locate_readings(Readings(*recent.joined(earlier, more, *readings)))
                    seen.append(motion.sighting(together) if together["estimate"] and answer["estimate"] else seen[0])
            late = "spliced" not in name or row % SPLICED_SCANS >= FOUND_WITHIN - 1
            rows.append(
                (
                    (seconds, *seen[0][2:], change, turnover),
                    [each[:2] for each in seen],
                    among_sources(readings.source, readings.dbm, chart.source_at, chart.loudest_dbm, seen[0][0]),
                    complex(scans.x[row], scans.y[row]),
                    late,
                    shares_of(answer),
                    (scans.floor[row] or None, scans.point[row] if is_room else None),
                    stayed[row] and late,
                )
            )
    columns = list(zip(*rows, strict=True))
    return Prepared(*map(np.array, columns[:5]), list(columns[5]), list(columns[6]), np.array(columns[7]))


@njit
def _replay(weights: Any, numbers: Any, windows: Any, sources: Any) -> tuple[Any, Any]:
    """Each position, and its signs. A window of 2.5 scans lies halfway between 2 and 3, which keeps slopes smooth."""
    track, signs, found = np.zeros(TRACK_SIZE), np.zeros((len(sources), len(SIGNS))), np.empty_like(sources)
    for row in range(len(sources)):
        seconds, spread, radius, change, turnover = numbers[row]
        if np.isinf(seconds):
            track[:], seconds = 0, 0.0
        seen, centre = windows[row], sources[row]
        more = notice(track, signs[row], weights, seconds, seen[0, 0], spread, radius, centre, change, turnover) - 1
        low = min(int(more), len(seen) - 2)
        at = seen[low, 0] + (seen[low + 1, 0] - seen[low, 0]) * (more - low)
        mean = seen[low, 1] + (seen[low + 1, 1] - seen[low, 1]) * (more - low)
        found[row] = move(track, signs[row], weights, seconds, at, mean, centre)[0]
    return found, signs


def _importance(name: str) -> float:
    return IMPORTANCE.get(name, 0.5 if "spliced" in name else 1.0)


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
        costs = ratios + WORSE_COST * np.maximum(ratios - 1, 0) ** 2
        return float(np.average(costs, weights=importance) + CHANGE_COST * changes @ changes)

    options = {"maxiter": 40, "eps": 3e-3}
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
        found, signs = _replay(weights, *each[:3])
        over = np.log(abs(found - each.true) + 0.01) - signs[:, motion.USUAL_RADIUS] - np.log(motion.UNIT_RADIUS_M)
        parts.append((signs[:, used], over))

    def loss(slopes: np.ndarray) -> float:
        misses = [over - signs @ slopes for signs, over in parts]
        pinball = [np.maximum(HOLDS * miss, (HOLDS - 1) * miss).mean() for miss in misses]
        held = np.array([(0.5 - 0.5 * np.tanh(10 * miss)).mean() for miss in misses])
        return float(np.mean(pinball + 30 * (held - HOLDS) ** 2) + 0.01 * slopes[1:] @ slopes[1:])

    return minimize(loss, np.zeros(used.sum())).x


def fit_holding(prepared: Mapping[str, Prepared]) -> dict[str, float]:
    chosen = {name: each for name, each in prepared.items() if len(set(each.places)) > 1 and "between" not in name}
    steps = {
        name: list(zip(each.shares, *each.numbers[:, [0, 3]].T.tolist(), each.places, strict=True))
        for name, each in chosen.items()
        if "by name" in name or name in ("mall", "mall, spliced")
    }

    single = {
        name: np.mean([next(iter(shares)) != true for shares, _, _, true in own], where=chosen[name].counted)
        for name, own in steps.items()
    }

    def loss(logs: np.ndarray) -> float:
        holding, costs = Holding(*np.exp(logs).tolist()), []
        for name, own in steps.items():
            held, lead, wrong, changed = None, 0.0, [], []
            for shares, seconds, change, true in own:
                before = None if seconds > AFRESH_AFTER_S else held
                held, lead = hold(before, lead, shares, seconds, change, holding)
                wrong.append(held != true)
                changed.append(before not in (None, held))
            each = chosen[name]
            missed, flicker = np.mean(wrong, where=each.counted), np.mean(changed, where=each.stayed)
            costs.append(missed + MORE_WRONG_COST * max(missed - single[name], 0) + FLICKER_COST * flicker)
        return float(np.average(costs, weights=[min(IMPORTANCE.get(name, 2.0), 4.0) for name in steps]))

    best = differential_evolution(loss, np.log(HOLDING_RANGE), popsize=4, maxiter=10, polish=False, rng=0).x
    return {name: float(f"{value:.3g}") for name, value in zip(Holding._fields, np.exp(best), strict=True)}
