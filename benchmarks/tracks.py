"""Sequences of real scans for tracking: walks, devices that stand at one point after another, and simulations."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks import cases
from benchmarks.cases import Case
from localization.engine.methods.graded.parameters import FITTED
from localization.engine.radio_map import Fingerprints, build_map
from localization.engine.tracking.replaying import ASSUMED_SECONDS
from surveys.scans import Scans

WALKING_M_S = 1.2
# A simulated slow device keeps one of these speeds for a stretch of scans.
SLOW_M_S, STRETCH_SCANS, SLOW_SCANS = (0.0, 0.05, 0.1, 0.2, 0.3), 15, 450
# Its every reading fades anew, and some are missed. It does not cross gaps wider than the last.
FADING_DB, MISSED, WIDEST_GAP_M = 3.0, 0.1, 8.0
MOST_SCANS, SPLICED_SCANS, SPLICES = 1800, 8, 100


class Track(NamedTuple):
    """`seconds` is each scan's time since the one before, and infinite where another device starts."""

    fingerprints: Fingerprints
    scans: Scans
    seconds: np.ndarray


def recorded(f: Fingerprints, scans: Scans) -> Track:
    """Each walk is one device. Scans without a time get a simulated one."""
    gaps = np.diff(scans.time, prepend=scans.time[:1]) / np.timedelta64(1, "s")
    seconds = np.where(np.isnan(gaps), ASSUMED_SECONDS, gaps)
    for column in (scans.walk, scans.device, scans.session):
        seconds[1:][column[1:] != column[:-1]] = np.inf
    seconds[0] = np.inf
    return Track(f, scans, np.where(seconds < 0, np.inf, seconds))


def thinned(track: Track, keep: np.ndarray) -> Track:
    chosen = np.flatnonzero(keep)
    seconds = np.add.reduceat(track.seconds[: chosen[-1] + 1], np.r_[0, chosen[:-1] + 1])
    return Track(track.fingerprints, track.scans.take(chosen), seconds)


def every(track: Track, step: int) -> Track:
    return thinned(track, np.arange(len(track.scans)) % step == 0)


def moves(scans: Scans) -> np.ndarray:
    """Whether each scan was taken at another place than the one before."""
    steps = np.nan_to_num(np.hypot(np.diff(scans.x), np.diff(scans.y)))
    return np.r_[True, (steps > 0) | (scans.point[1:] != scans.point[:-1]) | (scans.floor[1:] != scans.floor[:-1])]


def walked(track: Track, step: int = 1) -> Track:
    """A simulated walk: one scan from each point in the surveyor's order, timed at a walking pace."""
    f, scans, seconds = every(thinned(track, moves(track.scans)), step)
    metres = np.r_[0, np.hypot(np.diff(scans.x), np.diff(scans.y))]
    return Track(f, scans, np.where(np.isinf(seconds), np.inf, np.maximum(metres / WALKING_M_S, 1)))


def slowed(track: Track) -> Track:
    """A simulated cart that creeps and stops along the surveyor's way. Each scan blends a real one from either side."""
    arrivals = moves(track.scans)
    (f, scans, seconds), bounds = thinned(track, arrivals), np.flatnonzero(np.r_[arrivals, True])
    random, metres = np.random.default_rng(0), np.hypot(np.diff(scans.x), np.diff(scans.y))
    broken = np.isinf(seconds[1:]) | (metres > WIDEST_GAP_M) | (scans.floor[1:] != scans.floor[:-1])
    along = np.r_[0, np.cumsum(np.where(broken, 0, metres) + 1e-9)]
    speeds = random.choice(SLOW_M_S, SLOW_SCANS // STRETCH_SCANS).repeat(STRETCH_SCANS)
    gone = np.cumsum(speeds * ASSUMED_SECONDS) + 1e-3
    place = np.interp(gone[gone < along[-1]], along, np.arange(len(scans)))
    behind, share = place.astype(int), place[:, None] % 1
    first, second = (
        track.scans.take(random.integers(bounds[at], bounds[at + 1])).matrix() for at in (behind, behind + 1)
    )
    blend = first + share * (second - first)
    levels = np.where(np.isnan(blend), np.where(random.random(blend.shape) < share, second, first), blend)
    levels = np.rint(levels + random.normal(0, FADING_DB, levels.shape))
    levels[random.random(levels.shape) < MISSED] = np.nan
    x, y = (np.interp(place, np.arange(len(scans)), each) for each in (scans.x, scans.y))
    slow = Scans.from_matrix(levels, scans.sources, x=x, y=y, floor=scans.floor[behind])
    return Track(f, slow, np.where(np.diff(np.r_[0, np.cumsum(broken)][behind], prepend=-1), np.inf, ASSUMED_SECONDS))


def spliced(track: Track) -> Track:
    """A simulated device that reappears at a random place, without a pause, after each run of scans."""
    f, scans, seconds = track
    breaks = np.cumsum((seconds > 20) | (moves(scans) & (scans.walk == "")))
    starts = np.flatnonzero(breaks[SPLICED_SCANS - 1 :] == breaks[: 1 - SPLICED_SCANS])
    chosen = (np.random.default_rng(0).choice(starts, SPLICES)[:, None] + np.arange(SPLICED_SCANS)).ravel()
    seconds = seconds[chosen]
    seconds[::SPLICED_SCANS], seconds[0] = ASSUMED_SECONDS, np.inf
    return Track(f, scans.take(chosen), seconds)


def _track(name: str, case: Case, shipped: bool) -> Track:
    f = build_map(case.calibration, parameters=FITTED if shipped else cases.parameters_without(name))
    return recorded(f, case.checks)


def _tracks(shipped: bool) -> Iterator[tuple[str, list[Track]]]:
    for name in ("robot", "mall"):
        track = _track(name, cases.named(name), shipped)
        yield name, [track]
        yield f"{name}, every third scan", [every(track, 3)]
        yield f"{name}, spliced", [spliced(track)]
    yield "mall, slowed", [slowed(track)]
    yield "mall-floor", [_track("mall", case, shipped) for case in cases.mall_floor()]
    track = walked(_track("dsi1", cases.named("dsi1"), shipped))
    yield "dsi1, walked", [track]
    yield "dsi1, slowed", [slowed(track)]
    for name in ("office", "library-short", "library-between", "hcxy", "phones"):
        track = _track(name, cases.named(name), shipped)
        visit = np.cumsum(np.isinf(track.seconds) | (track.seconds > 600))
        yield f"{name}, standing", [thinned(track, visit % -(-len(visit) // MOST_SCANS) == 0)]
        yield f"{name}, walked", [walked(track, 2 if name == "phones" else 1)]
        yield f"{name}, slowed", [slowed(track)]
        yield f"{name}, spliced", [spliced(track)]
    for name in ("rooms", "office", "library-short"):
        case = Case(*(scans.with_columns(x=np.nan, y=np.nan) for scans in cases.named(name)))
        track = _track(name, Case(case.calibration, case.checks.take(slice(MOST_SCANS))), shipped)
        yield f"{name}, by name, standing", [track]
        yield f"{name}, by name, spliced", [spliced(track)]


@cache
def tracks(shipped: bool = False) -> dict[str, list[Track]]:
    """Unless `shipped`, each map has the parameters that were fitted without its building."""
    return dict(_tracks(shipped))
