"""A floor's checks as they may be some months on, when its sources have moved further from the calibration."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guideline.engine import trials
from guideline.engine.propagation import Floats
from guideline.engine.radios import link_tables
from localization.engine.radio_map import Fingerprints, build_map
from localization.engine.scoring import visits
from surveys.scans import Scans

# The variance of the sources' change grows with this power of the time between two surveys: far more slowly than a
# random walk's, as most changes are undone again. `python -m benchmarks.planner_fit` fits it.
GROWTH = 0.2
MONTH_DAYS = 30.4


class SourceDrift(NamedTuple):
    """Variances among sources: of the shift in level, in dB², and of the relative change in how often one is heard."""

    level: float
    hearing: float


def change(fingerprints: Fingerprints, check: Scans) -> SourceDrift:
    """How far the sources moved between a map and one check.

    Only what two halves of the points agree on counts, which leaves out the luck of single visits and scans.
    """
    means, shares = link_tables(fingerprints)
    check, point = trials.at_points(check, fingerprints)
    source = _map_sources(check, fingerprints)
    half = np.unique(point, return_inverse=True)[1] % 2
    found = np.zeros((4, 2, len(fingerprints.sources)))
    for side, (weight, shift, expected, heard) in enumerate(found.swapaxes(0, 1)):
        own = (half[check.scan] == side) & (source >= 0)
        link = point[check.scan[own]], source[own]
        np.add.at(weight, link[1], shares[link])
        np.add.at(shift, link[1], shares[link] * (check.dbm[own] - means[link]))
        np.add.at(heard, link[1], 1)
        expected += np.bincount(point[half == side], minlength=len(shares)) @ shares
    weight, shift, expected, heard = found
    # A source cannot be heard less than never, so a rise counts only as far as a fall could go.
    return SourceDrift(_shared(shift, weight), _shared(np.minimum(heard - expected, expected), expected))


def aged(calibration: Scans, checks: Scans, months: float) -> Scans:
    """`checks` with the further change that is due by `months` after the latest survey. Scans need their times."""
    if not months:
        return checks
    fingerprints, rng = build_map(calibration), np.random.default_rng(0)
    sessions, session = np.unique(checks.session, return_inverse=True)
    each = [checks.take(session == index) for index in range(len(sessions))]
    ages = np.array([day(check) for check in each]) - day(calibration)
    # A check from before a recalibration is as far from it as one that long after.
    grown = np.maximum(np.abs(ages), 1) ** GROWTH
    pace = np.maximum(np.sum([change(fingerprints, check) for check in each], axis=0), 0) / grown.sum()
    due = np.maximum((ages.max(initial=0) + months * MONTH_DAYS) ** GROWTH - grown, 0)

    # The BSSIDs of a radio change together. Each visit draws its own future, so the mean needs no repeats.
    radio = np.append(fingerprints.graded.radio + 1, 0)[_map_sources(checks, fingerprints)]
    drawn, draw = np.unique(
        visits(checks)[checks.scan] * np.int64(radio.max(initial=0) + 1) + radio, return_inverse=True
    )
    shift, hearing = rng.standard_normal((2, len(drawn)))[:, draw] * np.sqrt(np.outer(pace, due[session[checks.scan]]))
    heard = rng.random(len(draw)) < 1 + hearing
    dbm = np.minimum(np.rint(checks.dbm + shift), -1)
    return Scans.from_readings(
        len(checks), checks.sources, checks.scan[heard], checks.source[heard], dbm[heard], **checks.columns
    )


def day(scans: Scans) -> float:
    """The middle of a survey, in days since 1970."""
    return float(np.median((scans.time - np.datetime64(0, "D")) / np.timedelta64(1, "D")))


def _map_sources(scans: Scans, fingerprints: Fingerprints) -> NDArray[np.int64]:
    """Each reading's source in the map, or -1."""
    return np.array([fingerprints.source_index.get(label, -1) for label in scans.sources], np.int64)[scans.source]


def _shared(total: Floats, weight: Floats) -> float:
    """The mean product of the two halves' `total / weight`, over the sources that both halves have."""
    both = weight.min(axis=0) > 0
    products = (total[:, both] / weight[:, both]).prod(axis=0)
    return float(np.average(products, weights=weight[:, both].min(axis=0))) if both.any() else 0.0
