"""What traffic shows of each source, once the surveyed map has placed its scans."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from localization.engine import source_changes
from localization.engine.answers import Answers
from localization.engine.locators import make_locator
from localization.engine.methods.graded.arrays import Floats, Indices
from localization.engine.names import DEFAULT_METHOD, Settings
from localization.engine.radio_map import Fingerprints
from localization.engine.traffic.thresholds import Thresholds
from surveys.copies import ENOUGH_TO_CHECK
from surveys.scans import Scans

Mask = NDArray[np.bool_]

# Levels count up from here where a missed reading must compare with a heard one.
_FLOOR_DBM = -105.0
_FLOOR_APART_M = 1000.0
# Pseudo-count of points at which a source has not drifted.
_UNMOVED_POINTS = 2


def place(surveyed: Fingerprints, scans: Scans) -> Answers:
    """Locate the scans, without holding against them the silence of sources that all of them miss.

    Only a map of surveys may label traffic: one that has learned would confirm its own mistakes, and grow them.
    """
    answers = make_locator(surveyed).locate_all(scans)
    visits = np.bincount(answers.point[answers.point >= 0], minlength=len(surveyed.point))
    expected = np.bincount(surveyed.link_source, surveyed.share_heard * visits[surveyed.link_point])
    number = numbers(surveyed, scans)[scans.source[answers.point[scans.scan] >= 0]]
    heard = np.bincount(number[number >= 0], minlength=len(expected))
    gone = frozenset(
        label
        for label, due, found in zip(surveyed.sources, expected, heard, strict=True)
        if source_changes.is_silent(due, found, source_changes.SPARSE_REACH)
    )
    return make_locator(surveyed, DEFAULT_METHOD, Settings(vanished=gone)).locate_all(scans) if gone else answers


def numbers(surveyed: Fingerprints, scans: Scans) -> Indices:
    """Each of the scans' sources in the map, or -1."""
    return np.array([surveyed.source_index.get(label, -1) for label in scans.sources], np.int64)


@dataclass(frozen=True, eq=False)
class PlacedTraffic:
    """`point` has one entry a scan. Matrices are (points, sources of the scans)."""

    surveyed: Fingerprints
    scans: Scans
    point: Indices
    thresholds: Thresholds

    @cached_property
    def visits(self) -> Indices:
        return np.bincount(self.point, minlength=len(self.surveyed.point))

    @cached_property
    def readings(self) -> Indices:
        return np.bincount(self.scans.source, minlength=len(self.scans.sources))

    def _summed(self, values: Floats) -> sparse.csr_array:
        at = self.point[self.scans.scan], self.scans.source
        return sparse.csr_array((values, at), (len(self.visits), len(self.readings)))

    def _surveyed(self, values: Floats) -> sparse.csr_array:
        f = self.surveyed
        return sparse.csr_array((values, (f.link_point, f.link_source)), (len(f.point), len(f.sources) + 1))

    @cached_property
    def heard(self) -> sparse.csr_array:
        return self._summed(np.ones(len(self.scans.dbm)))

    @cached_property
    def mean_dbm(self) -> sparse.csr_array:
        return self._summed(self.scans.dbm.astype(np.float64)) * self.heard.power(-1.0)

    @cached_property
    def _expected(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The survey's detection rates and mean levels. An unknown source takes the last column, which is empty."""
        f, number = self.surveyed, numbers(self.surveyed, self.scans) % (len(self.surveyed.sources) + 1)
        return self._surveyed(f.share_heard)[:, number], self._surveyed(f.mean)[:, number]

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats, Mask]:
        """For each reading: its scan's offset, its excess over the survey less that, and whether the survey has one."""
        scan = self.scans.scan
        share, mean = (each[self.point[scan], self.scans.source] for each in self._expected)
        excess, compared = self.scans.dbm - mean, share >= source_changes.HEARD_SHARE
        offset = _medians(scan[compared], excess[compared], len(self.scans))[scan]
        return offset, excess - offset, compared

    @cached_property
    def fixed(self) -> Mask:
        """Sources that belong to a place. A hotspot that travels with a phone does not, nor do made-up readings."""
        t, level = self.thresholds, np.maximum(self.scans.dbm - self._residuals[0] - _FLOOR_DBM, 1).astype(np.float64)
        sums, squares = self._summed(level), self._summed(level**2).sum(axis=0)
        freedom = self.readings - self.heard.sign().sum(axis=0)
        at_a_point = (squares - (sums.power(2) * self.heard.power(-1.0)).sum(axis=0)) / np.maximum(freedom, 1)
        # Here a missed reading counts as the floor.
        count, points = len(self.scans), np.count_nonzero(self.visits)
        within = (squares - (1 / np.maximum(self.visits, 1)) @ sums.power(2)) / max(count - points, 1)
        overall = (squares - sums.sum(axis=0) ** 2 / count) / max(count - 1, 1)
        enough = (self.readings >= t.fewest_readings) & (freedom >= t.fewest_readings / 2)
        return enough & (at_a_point <= t.steady_db**2) & (within < (1 - t.explained_share) * overall)

    @cached_property
    def known(self) -> Mask:
        return numbers(self.surveyed, self.scans) >= 0

    @cached_property
    def drift_db(self) -> tuple[Floats, Floats]:
        """Each source's mean change over its points, and its root mean square change beyond what noise explains."""
        _, excess, compared = self._residuals
        sources = len(self.readings)
        keys, link, count = np.unique(
            (self.point[self.scans.scan] * sources + self.scans.source)[compared],
            return_inverse=True,
            return_counts=True,
        )
        sums, squares = (np.bincount(link, excess[compared] ** power, len(keys)) for power in (1, 2))
        source, repeated = keys % sources, count > 1
        # The mean product of two different readings' excesses is the squared change, free of their noise.
        squared = np.bincount(source, (sums**2 - squares) / np.maximum(count * (count - 1), 1), sources)
        points = np.bincount(source, repeated, sources)
        shift = np.bincount(source, repeated * sums / count, sources) / (points + _UNMOVED_POINTS)
        return shift, np.sqrt(np.maximum(squared, 0) / (points + _UNMOVED_POINTS))

    @cached_property
    def reliable(self) -> sparse.csr_array:
        """`heard` where most of a point's scans hear the source, as they do not one that was on for a day."""
        rate = sparse.diags_array(1 / np.maximum(self.visits, 1)) @ self.heard
        return self.heard * ((rate >= self.thresholds.reliable_share) * (self.heard > 1))

    @cached_property
    def new(self) -> Mask:
        return self.fixed & ~self.known

    @cached_property
    def drifted(self) -> Mask:
        shift, size = self.drift_db
        return self.fixed & ((np.abs(shift) >= self.thresholds.shift_db) | (size >= self.thresholds.moved_db))

    def around(self, values: Floats) -> Floats:
        """The mean of a value over the points that sound like each: those that hear the same surveyed sources."""
        share = self._surveyed(self.surveyed.share_heard)
        by_source = (values @ share) / np.maximum(share.sum(axis=0), 1e-9)
        return (share @ by_source) / np.maximum(share.sum(axis=1), 1e-9)

    @cached_property
    def covered(self) -> Mask:
        """Points with traffic. A briefly surveyed spot, as on a walk, shares that of the spots beside it."""
        f, visits = self.surveyed, self.visits.astype(float)
        brief = np.flatnonzero((f.scan_counts < source_changes.SPARSE_SCANS) & np.isfinite(f.x))
        if len(brief):
            floor = np.unique(f.floor, return_inverse=True)[1]
            tree = KDTree(np.column_stack([f.xy, floor * _FLOOR_APART_M])[brief])
            near = tree.sparse_distance_matrix(tree, source_changes.NEAR_M, output_type="ndarray")
            visits[brief] = np.bincount(near["i"], visits[brief][near["j"]], len(brief))
        return visits >= ENOUGH_TO_CHECK


def _medians(group: Indices, values: Floats, count: int) -> Floats:
    """0 for a group with no values."""
    ordered = np.append(values[np.lexsort((values, group))], 0.0)
    size = np.bincount(group, minlength=count)
    start = np.cumsum(size) - size
    return np.where(size > 0, (ordered[start + (size - 1) // 2] + ordered[start + size // 2]) / 2, 0.0)
