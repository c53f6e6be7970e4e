"""What a surveyed floor's own checks say about fewer access points, wider spacing, failures and look-alike points."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guideline.engine import trials
from guideline.engine.goal import Goal
from guideline.engine.progress import Progress, no_progress
from localization.engine.locators import make_locator
from localization.engine.methods.locator import Locator
from localization.engine.radio_map import Fingerprints, build_map
from localization.engine.scoring import Outcomes
from localization.engine.thinning import thin_points
from surveys.scans import Scans

DRAWS = 8
CONFUSED_SHARE = 0.1
WORTH_MERGING_SHARE = 0.2


class Replayed(NamedTuple):
    """Over several random choices of access points or spots: success and mean error, each with its worst and best."""

    success: float
    low: float
    high: float
    mean_error_m: float
    low_m: float
    high_m: float

    @classmethod
    def of(cls, draws: Sequence[tuple[float, float]]) -> Replayed:
        return cls(*(float(summary(each)) for each in np.transpose(draws) for summary in (np.mean, np.min, np.max)))


def judged(outcomes: Outcomes, goal: Goal) -> tuple[float, float]:
    """Success and mean error over all the scans. The error is 0 where none has a position."""
    return float(goal.met(outcomes).mean()), outcomes.summary().mean_error_m or 0.0


def fewer_access_points(
    calibration: Scans, checks: Scans, groups: Sequence[Sequence[str]], count: int, goal: Goal, method: str
) -> Replayed:
    """Had the floor only `count` of `groups`, each the sources of one access point, chosen at random."""
    draws = []
    for draw in range(DRAWS if count < len(groups) else 1):
        chosen = np.random.default_rng(draw).permutation(len(groups))[:count]
        kept = {label for index in chosen for label in groups[index]}
        draws.append(_replay(_only(calibration, kept), _only(checks, kept), goal, method))
    return Replayed.of(draws)


def wider_spacing(calibration: Scans, checks: Scans, spacing_m: float, goal: Goal, method: str) -> tuple[int, Replayed]:
    """How many points are left when they stand at least `spacing_m` apart, and how all of the checks then fare."""
    kept = [thinned(calibration, spacing_m, seed) for seed in range(DRAWS // 2 if spacing_m else 1)]
    points = np.mean([len(np.unique(each.x + 1j * each.y)) for each in kept])
    return round(float(points)), Replayed.of([_replay(each, checks, goal, method) for each in kept])


def thinned(calibration: Scans, spacing_m: float, seed: int = 0) -> Scans:
    """The scans at spots that are at least `spacing_m` apart. Each position on a walk is a spot of its own."""
    if not spacing_m:
        return calibration
    spot = np.unique(calibration.x + 1j * calibration.y, return_inverse=True)[1].astype(str).astype(object)
    numbered = calibration.with_columns(point=spot, session=np.arange(len(calibration)))
    return calibration.take(thin_points(numbered, numbered.take(slice(0)), spacing_m, seed).calibration.session)


def failure_costs(
    locator: Locator, checks: Scans, groups: Sequence[Sequence[str]], goal: Goal, progress: Progress = no_progress
) -> list[tuple[float, float]]:
    """The success lost and the metres added when each access point goes silent while the map still expects it."""
    today, scan = trials.outcomes(locator, checks), checks.scan
    costs = []
    for done, group in enumerate(groups):
        progress(done / len(groups))
        failed = np.isin(checks.sources, group)
        heard = np.unique(scan[failed[checks.source]])
        before, after = today.take(heard), trials.outcomes(locator, checks.take(heard).keep_sources(~failed))
        lost, further = goal.met(before).sum() - goal.met(after).sum(), np.nansum(after.error_m - before.error_m)
        costs.append((max(float(lost), 0.0) / len(checks), max(float(further), 0.0) / len(checks)))
    return costs


def _replay(calibration: Scans, checks: Scans, goal: Goal, method: str) -> tuple[float, float]:
    if not len(calibration.dbm):  # nothing is heard, so the centre of the survey is the best guess
        metres = np.hypot(checks.x - calibration.x.mean(), checks.y - calibration.y.mean())
        return 0.0, float(np.ma.masked_invalid(metres).mean() or 0.0)
    return judged(trials.outcomes(make_locator(build_map(calibration), method), checks), goal)


def confusions(outcomes: Outcomes, points: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The scans at each point that were taken for each other point; and the scans at each point."""
    wrong = outcomes.counted & ~outcomes.correct & (outcomes.named >= 0)
    mixed = np.zeros((points, points), np.int64)
    np.add.at(mixed, (outcomes.truth[wrong], outcomes.named[wrong]), 1)
    return mixed, outcomes.by_point(points)[1]


def confused_pairs(fingerprints: Fingerprints, outcomes: Outcomes) -> list[dict[str, Any]]:
    """The pairs that are often taken for each other, worst first. `gain` is what merging the two adds to success.

    Merging is advised for neighbours that are confused very often, with no point in two merges.
    """
    f = fingerprints
    one_way, scans = confusions(outcomes, len(f.point))
    mixed = one_way + one_way.T
    share = np.triu(mixed / np.maximum(scans[:, None] + scans, 1))
    gaps = np.hypot(f.x[:, None] - f.x, f.y[:, None] - f.y)
    nearest = np.where(np.eye(len(gaps), dtype=bool) | np.isnan(gaps), np.inf, gaps).min(axis=1)
    pairs, merged = [], set[int]()
    for first, second in sorted(np.argwhere(share >= CONFUSED_SHARE).tolist(), key=lambda pair: -share[*pair]):
        gap = gaps[first, second]
        apart = gap > 1.5 * max(nearest[first], nearest[second], np.median(nearest))
        merge = bool(share[first, second] >= WORTH_MERGING_SHARE and not apart and merged.isdisjoint((first, second)))
        if merge:
            merged |= {first, second}
        pairs.append(
            {
                "points": [f.point[first], f.point[second]],
                "line": None if np.isnan(gap) else [[f.x[end].item(), f.y[end].item()] for end in (first, second)],
                "metres": None if np.isnan(gap) else gap.item(),
                "share": share[first, second].item(),
                "scans": int(scans[first] + scans[second]),
                "gain": (mixed[first, second] / scans.sum()).item(),
                "merge": merge,
                "mutual": bool(one_way[first, second] and one_way[second, first]),
            }
        )
    return pairs


def _only(scans: Scans, kept: Collection[str]) -> Scans:
    return scans.keep_sources([label in kept for label in scans.sources])
