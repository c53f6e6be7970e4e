"""A radio map of the surveys and a sample of traffic.

Traffic has no true labels, and blurs a map that is still right. So it joins only where it shows that sources have
changed, and only if it reaches nearly all places that sound alike: a new source would draw scans from the rest.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from localization.engine.methods.graded.fit import Fitted
from localization.engine.methods.graded.parameters import FITTED, Parameters
from localization.engine.radio_map import Fingerprints, LazyFit, build_map
from localization.engine.traffic.evidence import Mask, PlacedTraffic, place
from localization.engine.traffic.sample import EMPTY, Sample, take_in
from localization.engine.traffic.thresholds import THRESHOLDS, Thresholds
from surveys.formats.notes import counted
from surveys.scans import Scans


class LearnedSource(NamedTuple):
    """`shift_db` is None for a new source. `near` is the floor and point where it is strongest."""

    source: str
    shift_db: float | None
    points: int
    near: tuple[str, str]
    strongest_dbm: float


@dataclass(frozen=True)
class Lesson:
    """`scans` are those that join the map, each labelled with a point. The numbers count the map's points."""

    scans: Scans = EMPTY.scans
    sources: list[LearnedSource] = field(default_factory=list)
    covered: int = 0
    changed: int = 0
    learning: int = 0

    def outcome(self, points: int) -> str:
        if self.learning:
            new = sum(each.shift_db is None for each in self.sources)
            kinds = ((new, "new source"), (len(self.sources) - new, "drifted source"))
            sources = " and ".join(counted(*kind) for kind in kinds if kind[0]) or "levels"
            return (
                f"Learned {sources} from {counted(len(self.scans), 'scan')}, at {self.learning:,} of {points:,} spots."
            )
        if self.changed or 2 * self.covered < points:
            return f"Nothing was learned: the traffic reaches only {self.covered:,} of {points:,} spots."
        return "Nothing was learned: the traffic shows too little lasting change since the surveys."


def find_lesson(surveyed: Fingerprints, traffic: Scans, thresholds: Thresholds = THRESHOLDS) -> Lesson:
    if (found := _placed(surveyed, traffic.rename_sources(dict(surveyed.aliases)), thresholds)) is None:
        return Lesson()
    traffic, point = found.scans, found.point
    used, changed = found.known | found.fixed, found.new | found.drifted
    readings, of_changed = (found.around(found.reliable @ each.astype(float)) for each in (used, changed))
    stale = of_changed > thresholds.changed_share * readings
    reached = found.covered
    # The second pass leaves out the well covered heart of an area whose edge is not.
    for _ in range(2):
        reached = found.around(reached.astype(float)) >= thresholds.covered_share
    learning = stale & reached & (found.visits > 0)
    at = point[learning[point]]
    floor, name = (np.array(each, object)[at] for each in (surveyed.floor, surveyed.point))
    scans = traffic.take(learning[point]).keep_sources(used).with_columns(floor=floor, point=name)
    counts = (int(each.sum()) for each in (found.covered, stale & found.covered, learning))
    return Lesson(scans, _described(found, changed, learning), *counts)


def _placed(surveyed: Fingerprints, traffic: Scans, thresholds: Thresholds) -> PlacedTraffic | None:
    """Drifted sources misplace scans, so these are placed again with the drift so far found taken out."""
    corrected = traffic
    for _ in range(thresholds.placings):
        point = place(surveyed, corrected).point.astype(np.int64)
        if np.all(point < 0):
            return None
        found = PlacedTraffic(surveyed, traffic.take(point >= 0), point[point >= 0], thresholds)
        if not found.drifted.any():
            break
        shift = (found.drift_db[0] * found.drifted).astype(np.float32)
        corrected = replace(traffic, dbm=traffic.dbm - shift[traffic.source])
    return found


def _described(found: PlacedTraffic, changed: Mask, learning: Mask) -> list[LearnedSource]:
    """Most widely heard first."""
    f, described = found.surveyed, []
    reliable, means = found.reliable.tocsc(), found.mean_dbm.tocsc()
    for source in np.flatnonzero(changed).tolist():
        points = np.flatnonzero(reliable[:, [source]].toarray()[:, 0] * learning)
        if len(points):
            levels = means[:, [source]].toarray()[points, 0]
            best = points[levels.argmax()]
            shift = round(float(found.drift_db[0][source]), 1) if found.known[source] else None
            near, strongest = (f.floor[best], f.point[best]), round(float(levels.max()), 1)
            described.append(LearnedSource(found.scans.sources[source], shift, len(points), near, strongest))
    return sorted(described, key=lambda each: -each.points)


def learned_map(
    calibration: Scans, surveyed: Fingerprints, lesson: Lesson, parameters: Parameters = FITTED
) -> Fingerprints:
    """`surveyed` is the map of `calibration`. The new one has the same points, in the same order."""
    if not len(lesson.scans):
        return surveyed
    pooled = Scans.concat([calibration, lesson.scans.with_columns(session=calibration.session.max() + 1)])
    learned = build_map(pooled, aliases=dict(surveyed.aliases), parameters=parameters)
    # A test on scans that the map labelled itself would flatter it, so that of the surveys is the one to report.
    return replace(learned, fitted=LazyFit(lambda: Fitted(learned.graded, surveyed.fitted().self_test)))


def learn(surveyed: Fingerprints, batches: Iterable[Scans], thresholds: Thresholds = THRESHOLDS) -> Lesson:
    """What a site would have learned after these batches of traffic, oldest first."""
    sample = EMPTY
    for batch in batches:
        sample = take_in(sample, Sample.of(batch), surveyed, thresholds)
    return find_lesson(surveyed, sample.scans, thresholds)
