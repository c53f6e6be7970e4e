"""A device's position, in two steps: how many of its last scans to locate together, and how far to move towards that.

Each is a logistic regression on the signs that the device has moved. A Kalman filter would take successive errors for
independent, which they are not. Positions are complex numbers, x + iy.
"""

from collections.abc import Mapping
from math import exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localization.engine.methods.compiled import compiled, inlined
from localization.engine.tracking.recent import MOST_SCANS
from localization.engine.whereabouts import Answer

# Each is shifted and scaled to vary by about 1 around 0, which steadies the fit.
SIGNS = (
    "one",
    # The logs of the time since the last scan, of the device's usual radius, and of this scan's radius over that.
    "seconds",
    "usual_radius",
    "radius",
    # How far this scan's position is from the track, and how far apart successive ones usually are, in radii.
    "surprise",
    "usual_step",
    # How far the candidates lie from this scan's position, in radii. More scans help most where it is in doubt.
    "spread",
    # The change of the levels since the last scans, its usual size, and the share of sources that came or went.
    "change",
    "usual_change",
    "turnover",
    # Whether the scan fits no surveyed place.
    "poor",
    # The log of the last window.
    "window",
    # How far the last steps lead one way, as a walker's do and errors do not.
    "onward",
)
ONE, SECONDS, USUAL_RADIUS, RADIUS, SURPRISE, USUAL_STEP, SPREAD, CHANGE, USUAL_CHANGE, TURNOVER = range(10)
POOR, WINDOW, ONWARD = range(10, len(SIGNS))

# The log odds of forgetting the window, the log odds of the gain, and the log of the radius over the usual one.
# Then the share of the way to the candidates' mean, and to the centre of the sources.
_MOVED = ("one", "usual_radius", "surprise", "usual_step", "spread")
MODELS = {
    "forgetting": (*_MOVED, "change", "usual_change", "turnover", "window", "onward"),
    "gain": (*_MOVED, "seconds", "radius"),
    "radius": ("one", "radius", "spread", "change", "usual_change", "poor", "window"),
    "candidates": ("one",),
    "sources": ("one", "poor"),
}
FORGETTING, GAINING, WIDENING, TO_CANDIDATES, TO_SOURCES = range(len(MODELS))

# Entries of a track. It is all zeros before the first scan. The `_MEAN` ones are running means.
_X, _Y, _LAST_X, _LAST_Y, _SCANS, _COURSE_X, _COURSE_Y, _WINDOW, _STRIKES = range(9)
_RADIUS_MEAN, _STEP_MEAN, _CHANGE_MEAN, _ONWARD_MEAN = range(9, 13)
TRACK_SIZE = 13

# A scan's share in the running means: a radius follows the place, while steps and changes describe the device.
_QUICK, _SLOW = 0.2, 0.025
# The shares of a step in the course, and of its agreement with the course in that mean.
_TURNING, _ONWARD = 0.35, 0.1
# Distances count from this share of a radius. A scan that fits nowhere has this multiple of the usual radius.
_NEAR, _POOR_RADIUS = 0.5, 1.5
# A scan is drawn to the centre of its sources by half of the fitted share at this radius.
_WIDE_M = 40.0
# A run of scans that fit nowhere widens the radius no further than this.
_WIDEST_M = 100.0
# Whatever the signs say, the past counts e times less after this long.
_STALE_S, _LEAST_S = 30.0, 0.5
# So many scans in a row that lie so many radii from the track, and agree with each other, start the track again.
_STRIKES_TO_RESTART, _FAR = 2, 2.0
# Radii are taken relative to the first. All three stand in for methods that give no radius or confidence.
UNIT_RADIUS_M, _USUAL_SPREAD, RANK_WEIGHTS = 5.0, 0.15, (1.0, 0.3, 0.1, 0.03, 0.01)
LEAST_WEIGHT = 1e-4


def coefficients(models: Mapping[str, Mapping[str, float]]) -> NDArray[np.float64]:
    return np.array([[models[model].get(sign, 0.0) for sign in SIGNS] for model in MODELS])


def sighting(answer: Answer) -> tuple[complex, complex, float, float]:
    """An answer's position, its candidates' mean and mean distance from it, and its radius, or 0 if it fits nowhere."""
    first = answer["estimate"] or answer["candidates"][0]
    at, mean, spread, total = complex(first["x"], first["y"]), 0j, 0.0, 0.0
    radius = 0.0 if answer["status"] == "unknown" else first.get("radius_m") or UNIT_RADIUS_M
    if answer["confidence"] is None:
        return at, at, _USUAL_SPREAD * radius, radius
    for each in answer["candidates"]:
        if each["x"] is not None:
            weight, offset = each["confidence"] + LEAST_WEIGHT, complex(each["x"], each["y"]) - at
            mean, spread, total = mean + weight * offset, spread + weight * abs(offset), total + weight
    return at, at + mean / total, spread / total, radius


@inlined
def _sum(weights: Any, model: int, signs: Any) -> float:
    total = 0.0
    for sign in range(len(signs)):
        total += weights[model, sign] * signs[sign]
    return total


@inlined
def _drawn(at: complex, sources: complex, signs: Any, weights: Any) -> complex:
    wide = 1.0 if signs[POOR] else 1 / (1 + (_WIDE_M / (UNIT_RADIUS_M * exp(signs[USUAL_RADIUS] + signs[RADIUS]))) ** 2)
    return at + (sources - at) * wide * min(max(_sum(weights, TO_SOURCES, signs), 0.0), 1.0)


@compiled
def notice(
    track: Any,
    signs: Any,
    weights: Any,
    seconds: float,
    at: complex,
    spread: float,
    radius: float,
    sources: complex,
    change: float,
    turnover: float,
) -> float:
    """Fills `signs` from one scan's own answer, and returns the window: how many scans to locate together."""
    first, poor = track[_SCANS] == 0, radius == 0
    if poor:
        radius = _WIDE_M if first else min(_POOR_RADIUS * exp(track[_RADIUS_MEAN]), _WIDEST_M)
    track[_SCANS] += 1
    track[_RADIUS_MEAN] += (log(radius) - track[_RADIUS_MEAN]) * max(_QUICK, 1 / track[_SCANS])
    usual = exp(track[_RADIUS_MEAN])
    signs[ONE], signs[POOR], signs[SECONDS] = 1, poor, log(max(seconds, _LEAST_S) / 3)
    signs[USUAL_RADIUS], signs[RADIUS], signs[SPREAD] = (
        log(usual / UNIT_RADIUS_M),
        log(radius / usual),
        log(spread / usual + 0.2),
    )
    at = at if first and not poor else _drawn(at, sources, signs, weights)
    stride = at - complex(track[_LAST_X], track[_LAST_Y])
    off, step = abs(at - complex(track[_X], track[_Y])), abs(stride)
    track[_LAST_X], track[_LAST_Y] = at.real, at.imag
    track[_STRIKES] = 0 if poor or off <= _FAR * usual else track[_STRIKES] + 1 if step < off else 1
    restart = first or track[_STRIKES] >= _STRIKES_TO_RESTART
    if restart:
        track[_X], track[_Y], track[_WINDOW], track[_STRIKES], off = at.real, at.imag, 1, 0, 0.0
    if not first:
        share = max(_SLOW, 1 / track[_SCANS])
        track[_STEP_MEAN] += (log(step / usual / _NEAR + 0.3) - track[_STEP_MEAN]) * share
        track[_CHANGE_MEAN] += (log((change + 1) / 4) - track[_CHANGE_MEAN]) * share
        way, course = stride / (step + 0.1 * usual), complex(track[_COURSE_X], track[_COURSE_Y])
        track[_ONWARD_MEAN] += ((way * course.conjugate()).real - track[_ONWARD_MEAN]) * max(share, _ONWARD)
        course += (way - course) * _TURNING
        track[_COURSE_X], track[_COURSE_Y] = course.real, course.imag
    signs[ONWARD] = 15 * track[_ONWARD_MEAN]
    signs[SURPRISE], signs[USUAL_STEP] = log(1 + (off / usual / _NEAR) ** 2), 2 * track[_STEP_MEAN]
    signs[CHANGE], signs[USUAL_CHANGE], signs[TURNOVER] = (change - 3) / 1.5, 3 * track[_CHANGE_MEAN], 4 * turnover - 1
    signs[WINDOW] = log(track[_WINDOW])
    if not restart:
        forgetting = _sum(weights, FORGETTING, signs) + seconds / _STALE_S
        track[_WINDOW] = 1 + min(track[_WINDOW], MOST_SCANS) / (1 + exp(forgetting))
    return track[_WINDOW]


@compiled
def move(
    track: Any, signs: Any, weights: Any, seconds: float, at: complex, mean: complex, sources: complex
) -> tuple[complex, float]:
    """Moves towards the window's position and its candidates' `mean`. Returns the new position and radius."""
    here = complex(track[_X], track[_Y])
    if track[_SCANS] > 1:
        at += (mean - at) * (1 - 1 / track[_WINDOW]) * _sum(weights, TO_CANDIDATES, signs)
        gain = 1 / (1 + exp(min(-_sum(weights, GAINING, signs) - seconds / _STALE_S, 10.0)))
        here += gain * (_drawn(at, sources, signs, weights) - here)
        track[_X], track[_Y] = here.real, here.imag
    signs[WINDOW] = log(track[_WINDOW])
    return here, exp(track[_RADIUS_MEAN] + _sum(weights, WIDENING, signs))
