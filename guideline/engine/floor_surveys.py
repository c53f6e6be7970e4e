"""The parts of a plan that replay a floor's real scans. Each returns JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from guideline.engine import ageing, replay, trials
from guideline.engine.brief import PlanInputs
from guideline.engine.measured import Measured, measure
from guideline.engine.progress import Progress, no_progress
from guideline.engine.propagation import Floats
from guideline.engine.radios import group_sources, link_tables
from localization.engine.evaluating import self_test
from localization.engine.locators import make_locator
from localization.engine.methods.locator import EXPECTED_SHARE
from localization.engine.radio_map import build_map
from localization.engine.scoring import visits
from surveys.scans import Scans

MAX_CHECK_SCANS, MAX_CALIBRATION_SCANS = 10_000, 30_000
HALVINGS = 2


@dataclass(frozen=True, eq=False)
class Surveys:
    """One floor's real scans. `groups` maps a source to the name of its access point, where the user gave one.

    `when_new` is the floor's latest calibration with the first check after it, if later checks are replayed.
    """

    calibration: Scans
    checks: Scans
    groups: Mapping[str, str] = field(default_factory=dict)
    when_new: Surveys | None = None

    def bounded(self) -> Surveys:
        """The checks that can be judged, and as many scans of each visit as the limits allow."""
        places, place = self.checks.places()
        mapped = set(self.calibration.places()[0])
        at_points = np.array([*(each in mapped for each in places), False])[place]
        checks = _sample(self.checks.take(at_points | np.isfinite(self.checks.x)), MAX_CHECK_SCANS)
        when_new = self.when_new and self.when_new.bounded()
        return Surveys(_sample(self.calibration, MAX_CALIBRATION_SCANS), checks, self.groups, when_new)

    def months_ahead(self, brief: PlanInputs) -> int:
        """Only dated checks at calibration points show how fast the floor changes."""
        undated = any(np.isnat(scans.time).any() for scans in (self.calibration, self.checks))
        repeated = set(self.checks.places()[0]) & set(self.calibration.places()[0])
        return 0 if undated or len(repeated) < 2 else brief.months_ahead

    def later_checks(self, brief: PlanInputs) -> Scans:
        return ageing.aged(self.calibration, self.checks, self.months_ahead(brief))


class Baseline(NamedTuple):
    """All that forecasts need of the scans: how the floor does, and how it did just after it was surveyed."""

    today: Measured | None
    when_new: Measured | None
    points: list[list[Any]]  # name, x and y of each point where a surveyor stood
    scans: int
    access_points: int
    months_ahead: int

    def to_json(self) -> dict[str, Any]:
        return {name: each.to_json() if isinstance(each, Measured) else each for name, each in self._asdict().items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Baseline:
        measured: dict[str, Any] = {name: stored[name] and Measured.from_json(stored[name]) for name in cls._fields[:2]}
        return cls(**stored | measured)


def baseline(brief: PlanInputs, surveys: Surveys, progress: Progress = no_progress) -> Baseline:
    calibration = surveys.calibration
    heard = len(group_sources(build_map(calibration), surveys.groups)) if len(calibration.dbm) else 0
    if not heard or not np.isfinite(calibration.x).any():
        return Baseline(None, None, [], 0, heard, 0)
    progress(0.3)
    today = when_new = measure(calibration, surveys.later_checks(brief), brief.method)
    progress(0.6)
    if surveys.when_new and len(surveys.when_new.checks) and len(surveys.when_new.calibration):
        first = measure(surveys.when_new.calibration, surveys.when_new.checks, brief.method)
        if not first.evidence(first.points).lacks and first.error_m.mean() < today.error_m.mean():
            when_new = first
    stood = (calibration.point != "") & (calibration.walk == "") & np.isfinite(calibration.x)
    rows = zip(*(column[stood].tolist() for column in (calibration.point, calibration.x, calibration.y)), strict=True)
    points = list({name: [name, round(x, 2), round(y, 2)] for name, x, y in rows}.values())
    return Baseline(today, when_new, points, len(calibration), heard, surveys.months_ahead(brief))


def by_sources(brief: PlanInputs, surveys: Surveys, progress: Progress = no_progress) -> dict[str, Any]:
    """Replays with fewer access points, at the brief's spacing where that is wider than the survey's."""
    if not (len(surveys.checks) and len(surveys.calibration)):
        return {"rows": []}
    groups, checks = group_sources(build_map(surveys.calibration), surveys.groups), surveys.later_checks(brief)
    spacing_m = brief.spacing_m if (brief.spacing_m or 0) > spacing_of(_positions(surveys.calibration)) else None
    calibration = replay.thinned(surveys.calibration, spacing_m or 0.0)
    counts = [count for count in (3, 5, 10, 20, 40, 80, 160, 320) if count < 0.9 * len(groups)] + [len(groups)]
    rows: dict[int, replay.Replayed] = {}

    def replayed(count: int) -> None:
        progress(len(rows) / (len(counts) + HALVINGS))
        rows[count] = replay.fewer_access_points(calibration, checks, groups, count, brief.goal, brief.method)

    def enough() -> int | None:
        short = max((count for count in rows if rows[count].low < brief.target), default=0)
        return min((count for count in rows if count > short), default=None)

    for count in counts:
        replayed(count)
    for _ in range(HALVINGS):
        if (high := enough()) and high - (low := max((n for n in rows if n < high), default=high)) > 1:
            replayed((low + high) // 2)
    return {
        "access_points": len(groups),
        "sources": sum(map(len, groups)),
        "enough": enough(),
        "rows": [{"count": count, **rows[count]._asdict()} for count in sorted(rows)],
        "months_ahead": surveys.months_ahead(brief),
        "spacing_m": spacing_m,
    }


def by_spacing(brief: PlanInputs, surveys: Surveys, progress: Progress = no_progress) -> dict[str, Any]:
    """Replays of all the checks against the least distance between surveyed spots."""
    placed = _positions(surveys.calibration)
    if len(placed) < 2 or not len(surveys.checks):
        return {"rows": []}
    checks, usual = surveys.later_checks(brief), max(spacing_of(placed), 1.0)
    rows: list[dict[str, Any]] = []
    for factor in (0, 1, 1.5, 2, 3, 4):
        progress(factor / 5)
        spacing = round(factor * usual, 1)
        points, found = replay.wider_spacing(surveys.calibration, checks, spacing, brief.goal, brief.method)
        if points > 2 and (not rows or points < rows[-1]["points"]):
            least = spacing or round(float(_gaps(placed).min()), 1)
            rows.append({"spacing_m": least, "points": points, **found._asdict()})
    return {"rows": rows}


def weaknesses(brief: PlanInputs, surveys: Surveys, progress: Progress = no_progress) -> dict[str, Any]:
    """How the floor does today, what the failure of each access point costs, and the rooms taken for each other."""
    if not len(surveys.calibration) or not (len(surveys.checks) or brief.rooms):
        return {}
    fingerprints, failures = build_map(surveys.calibration), []
    if len(surveys.checks):
        locator, groups = make_locator(fingerprints, brief.method), group_sources(fingerprints, surveys.groups)
        outcomes = trials.outcomes(locator, surveys.checks)
        means, shares = link_tables(fingerprints)
        levels = np.where(shares >= EXPECTED_SHARE, means, -np.inf)
        costs = replay.failure_costs(locator, surveys.checks, groups, brief.goal, progress)
        for group, (loss, loss_m) in zip(groups, costs, strict=True):
            strongest = levels[:, [fingerprints.source_index[label] for label in group]].max(axis=1).argmax()
            name = next((surveys.groups[label] for label in group if label in surveys.groups), "")
            near = fingerprints.point[strongest]
            failures.append({"name": name, "sources": group, "loss": loss, "loss_m": loss_m, "near": near})
    elif not len((outcomes := self_test(fingerprints)[1]).truth):
        return {}
    # As on the site's overview, pairs that are confused both ways come first, by their number of scans.
    pairs = replay.confused_pairs(fingerprints, outcomes) if brief.rooms else []
    success, error_m = replay.judged(outcomes, brief.goal)
    return {
        "success": success,
        "mean_error_m": error_m,
        "scans": len(outcomes.truth),
        "places": len(fingerprints.point),
        "tested_places": len(np.unique(outcomes.truth[outcomes.counted])),
        "failures": sorted(failures, key=lambda failure: (-failure["loss"], -failure["loss_m"])),
        "pairs": sorted(pairs, key=lambda pair: (not pair["mutual"], -pair["gain"])),
    }


REPLAYS = {part.__name__: part for part in (weaknesses, by_sources, by_spacing)}


def spacing_of(points: Floats) -> float:
    """The usual distance from a point to its nearest neighbour."""
    return round(float(np.median(_gaps(points))), 1) if len(points) > 1 else 0.0


def _positions(scans: Scans) -> Floats:
    placed = np.column_stack([scans.x, scans.y])
    return np.unique(placed[np.isfinite(placed).all(axis=1)], axis=0)


def _gaps(points: Floats) -> Floats:
    return KDTree(points).query(points, k=2)[0][:, 1]


def _sample(scans: Scans, most: int) -> Scans:
    """The same share of every visit, spread over the visit, which keeps each of its headings."""
    if len(scans) <= most:
        return scans
    by_visit = np.argsort(visits(scans), kind="stable")
    return scans.take(np.sort(by_visit[np.linspace(0, len(scans) - 1, most).astype(int)]))
