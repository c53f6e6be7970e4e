"""A device's position, in two steps: how many of its last scans to locate together, and how far to move towards that.

Both follow from one figure, the log odds that the device is moving. With so few weights, they carry over to other
buildings. A Kalman filter would take successive errors for independent, which they are not. Positions are complex
numbers, x + iy, and answers are rows as in `answers.py`.
"""

from collections.abc import Mapping
from math import exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import (
    CANDIDATES,
    FIRST_CONFIDENCE,
    FIRST_POINT,
    LOW_CONFIDENCE,
    POOR_FIT,
    RADIUS,
    REASON,
    X,
    Y,
)
from localization.engine.methods.compiled import compiled, inlined
from localization.engine.tracking.recent import MOST_SCANS

# Each is shifted and scaled to vary by about 1 around 0, which steadies the fit.
SIGNS = (
    "one",
    # The logs of how far a walker gets since the last scan, and of this scan's radius, both in the usual radius.
    "reach",
    "width",
    # How far the candidates lie from this scan's position, in radii. More scans help most where it is in doubt.
    "spread",
    # How far the last steps lead one way, as a walker's do and errors do not.
    "onward",
    # How much longer the time since the last scan is than usual, and how much more the readings changed.
    "pause",
    "leap",
    # Whether the scan fits no surveyed place.
    "poor",
    # The log of the window.
    "window",
    # By how much the device's usual step is over half a radius, and this scan over two from the track.
    "brisk",
    "far",
    # How far the tracked position stays from this scan's own, in radii.
    "lag",
)
ONE, REACH, WIDTH, SPREAD, ONWARD, PAUSE, LEAP, POOR, WINDOW, BRISK, FAR, LAG = range(len(SIGNS))

# The log odds of moving, what the log odds of the gain add to those, and the log of the radius over the usual one.
# Then the share of the way to the candidates' mean, and to the centre of the sources.
MODELS = {
    "moving": ("one", "spread", "onward", "pause", "leap"),
    "gain": ("reach", "width"),
    "radius": ("one", "width", "spread", "window", "brisk", "lag"),
    "candidates": ("one",),
    "sources": ("one", "poor"),
}
MOVING, GAINING, WIDENING, TO_CANDIDATES, TO_SOURCES = range(len(MODELS))
# Not fitted: smoothing can only hold back a device that outruns its errors, and a long window is slow to be given up.
_BY_BRISK, _BY_FAR, _BY_WINDOW = 10.0, 2.5, -0.7
# Nor is this: joining readings comes before averaging positions, which cannot undo a wrong choice between two places.
_GAIN_AHEAD = 1.4

# Entries of a track. It is all zeros before the first scan. The `_MEAN` ones are running means.
_X, _Y, _LAST_X, _LAST_Y, _SCANS, _COURSE_X, _COURSE_Y, _WINDOW, _STRIKES = range(9)
_RADIUS_MEAN, _STEP_MEAN, _CHANGE_MEAN, _TURNOVER_MEAN, _ONWARD_MEAN, _SECONDS_MEAN = range(9, 15)
TRACK_SIZE = 15

# A scan's share in the running means: a radius follows the place, while steps and changes describe the device.
_QUICK, _STEADY, _SLOW = 0.2, 0.1, 0.05
# A step's share in the course.
_TURNING = 0.35
# A scan that fits nowhere has this multiple of the usual radius. A run of them widens it no further than the second.
_POOR_RADIUS, _WIDEST_M = 1.5, 100.0
# A scan is drawn to the centre of its sources by half of the fitted share at this radius, or if it fits nowhere, that.
_WIDE_M, _POOR_WIDE_M = 40.0, 10.0
# Whatever the signs say, the past counts e times less after this long.
_STALE_S, _LEAST_S = 30.0, 0.5
# So many scans in a row that lie so many radii from the track, and agree with each other, start the track again.
_STRIKES_TO_RESTART, _ASTRAY = 2, 2.0
# Radii are taken relative to the first. All three stand in for methods that give no radius or confidence.
UNIT_RADIUS_M, _USUAL_SPREAD, RANK_WEIGHTS = 5.0, 0.15, (1.0, 0.3, 0.1, 0.03, 0.01)
LEAST_WEIGHT = 1e-4


def coefficients(models: Mapping[str, Mapping[str, float]]) -> NDArray[np.float64]:
    return np.array([[models[model].get(sign, 0.0) for sign in SIGNS] for model in MODELS])


@inlined
def sighting(row: Any, point_at: Any) -> tuple[complex, complex, float, float]:
    """An answer's position, its candidates' mean and mean distance from it, and its radius, or 0 if it fits nowhere."""
    at, radius = point_at[int(row[FIRST_POINT])], 0.0 if row[REASON] == POOR_FIT else UNIT_RADIUS_M
    if row[REASON] <= LOW_CONFIDENCE:
        at, radius = complex(row[X], row[Y]), row[RADIUS] if row[RADIUS] > 0 else radius
    if np.isnan(row[FIRST_CONFIDENCE]):
        return at, at, _USUAL_SPREAD * radius, radius
    mean, spread, total = 0j, 0.0, 0.0
    for rank in range(CANDIDATES):
        point, weight = int(row[FIRST_POINT + rank]), row[FIRST_CONFIDENCE + rank] + LEAST_WEIGHT
        if point >= 0 and not np.isnan(point_at[point].real):
            offset = point_at[point] - at
            mean, spread, total = mean + weight * offset, spread + weight * abs(offset), total + weight
    return at, at + mean / total, spread / total, radius


@inlined
def _sum(weights: Any, model: int, signs: Any) -> float:
    total = 0.0
    for sign in range(len(signs)):
        total += weights[model, sign] * signs[sign]
    return total


@inlined
def _moving(weights: Any, signs: Any, seconds: float) -> float:
    return _sum(weights, MOVING, signs) + _BY_BRISK * signs[BRISK] + _BY_FAR * signs[FAR] + seconds / _STALE_S


@inlined
def _drawn(at: complex, sources: complex, radius: float, signs: Any, weights: Any) -> complex:
    if np.isnan(sources.real):
        return at
    wide = 1 / (1 + ((_POOR_WIDE_M if signs[POOR] else _WIDE_M) / radius) ** 2)
    return at + (sources - at) * wide * min(max(_sum(weights, TO_SOURCES, signs), 0.0), 1.0)


@inlined
def _over_mean(track: Any, entry: int, value: float, share: float) -> float:
    """How far a value is above a running mean, which then takes it in."""
    over = value - track[entry]
    track[entry] += over * share
    return over


@inlined
def notice_sighting(
    track: Any, signs: Any, weights: Any, seconds: float, seen: Any, sources: complex, change: float, turnover: float
) -> float:
    """Fills `signs` from one scan's own answer, and returns the window: how many scans to locate together."""
    at, _, spread, radius = seen
    first, poor = track[_SCANS] == 0, radius == 0
    if poor:
        radius = _WIDE_M if first else min(_POOR_RADIUS * exp(track[_RADIUS_MEAN]), _WIDEST_M)
    scans = track[_SCANS] = track[_SCANS] + 1
    log_radius, log_seconds, log_change = log(radius), log(max(seconds, _LEAST_S) / 3), log((change + 1) / 4)
    _over_mean(track, _RADIUS_MEAN, log_radius, max(_QUICK, 1 / scans))
    usual = exp(track[_RADIUS_MEAN])
    signs[ONE], signs[POOR], signs[WIDTH] = 1, poor, log_radius - track[_RADIUS_MEAN]
    signs[REACH], signs[SPREAD] = log_seconds - track[_RADIUS_MEAN] + log(UNIT_RADIUS_M), log(spread / usual + 0.2) + 1
    at = at if first and not poor else _drawn(at, sources, radius, signs, weights)
    stride = at - complex(track[_LAST_X], track[_LAST_Y])
    off, step = abs(at - complex(track[_X], track[_Y])), abs(stride)
    track[_LAST_X], track[_LAST_Y] = at.real, at.imag
    track[_STRIKES] = 0 if poor or off <= _ASTRAY * usual else track[_STRIKES] + 1 if step < off else 1
    restart = first or track[_STRIKES] >= _STRIKES_TO_RESTART
    if restart:
        track[_X], track[_Y], track[_WINDOW], track[_STRIKES] = at.real, at.imag, 1, 0
    if first:
        signs[ONWARD] = signs[PAUSE] = signs[LEAP] = signs[BRISK] = signs[FAR] = 0
    else:
        share, own_share = max(_SLOW, 1 / scans), 1 / (scans - 1)
        _over_mean(track, _STEP_MEAN, log(2 * step / usual + 0.3), max(_SLOW, own_share))
        _over_mean(track, _SECONDS_MEAN, log_seconds, max(_STEADY, own_share))
        leap = 3 * _over_mean(track, _CHANGE_MEAN, log_change, share)
        leap += 6 * _over_mean(track, _TURNOVER_MEAN, turnover - 0.25, share)
        way, course = stride / (step + 0.1 * usual), complex(track[_COURSE_X], track[_COURSE_Y])
        _over_mean(track, _ONWARD_MEAN, (way * course.conjugate()).real, max(share, _STEADY))
        course += (way - course) * _TURNING
        track[_COURSE_X], track[_COURSE_Y] = course.real, course.imag
        signs[ONWARD], signs[LEAP] = 15 * track[_ONWARD_MEAN], max(leap - 1, 0.0)
        signs[PAUSE] = 2 * max(log_seconds - track[_SECONDS_MEAN], 0.0)
        signs[BRISK], signs[FAR] = max(track[_STEP_MEAN] - 0.3, 0.0), max(off / min(radius, usual) - _ASTRAY, 0.0)
    if not restart:
        forgetting = _moving(weights, signs, seconds) + _BY_WINDOW * log(track[_WINDOW])
        track[_WINDOW] = 1 + min(track[_WINDOW], MOST_SCANS) / (1 + exp(forgetting))
    signs[WINDOW], signs[LAG] = log(track[_WINDOW]), 0
    return track[_WINDOW]


@inlined
def move_towards(
    track: Any, signs: Any, weights: Any, seconds: float, at: complex, mean: complex, sources: complex
) -> tuple[complex, float]:
    """Moves towards the window's position and its candidates' `mean`. Returns the new position and radius."""
    here = complex(track[_X], track[_Y])
    if track[_SCANS] > 1:
        at += (mean - at) * (1 - 1 / track[_WINDOW]) * _sum(weights, TO_CANDIDATES, signs)
        odds = _GAIN_AHEAD + _moving(weights, signs, seconds) + _sum(weights, GAINING, signs)
        here += (_drawn(at, sources, exp(track[_RADIUS_MEAN] + signs[WIDTH]), signs, weights) - here) / (1 + exp(-odds))
        track[_X], track[_Y] = here.real, here.imag
    signs[LAG] = log(1 + 3 * abs(here - complex(track[_LAST_X], track[_LAST_Y])) / exp(track[_RADIUS_MEAN]))
    return here, exp(track[_RADIUS_MEAN] + _sum(weights, WIDENING, signs))


@compiled
def notice(
    track: Any,
    signs: Any,
    weights: Any,
    seconds: float,
    row: Any,
    point_at: Any,
    sources: complex,
    change: float,
    turnover: float,
) -> int:
    return round(notice_sighting(track, signs, weights, seconds, sighting(row, point_at), sources, change, turnover))


@compiled
def move(
    track: Any, signs: Any, weights: Any, seconds: float, row: Any, point_at: Any, sources: complex, extent_m: float
) -> tuple[complex, float]:
    """The position to the millimetre, and a radius that is no wider than the site."""
    at, mean, _, own_radius = sighting(row, point_at)
    at, radius = move_towards(track, signs, weights, seconds, at, mean, sources)
    return complex(np.rint(at.real * 1e3) / 1e3, np.rint(at.imag * 1e3) / 1e3), min(
        radius, max(extent_m, own_radius, 1)
    )
