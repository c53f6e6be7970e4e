"""Fit the forecasts' constants to the errors measured in real buildings: on all of them, and with each left out.

Run: python -m benchmarks.planner_fit
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.optimize import least_squares

from benchmarks import cases
from benchmarks.planner_cases import NAMES, building, measured, surveys
from guideline.engine import ageing, propagation
from guideline.engine.effort import Coverage
from guideline.engine.error_model import CONSTANTS, SHARES, ErrorModel, area_m2, size_m
from guideline.engine.propagation import Floats
from guideline.engine.whole_site import storeys
from localization.engine.radio_map import build_map

LEFT_OUT = Path(__file__).with_name("planner_left_out.json")
# Round guesses, to which a weak pull holds whatever the buildings leave open.
START = {
    "reach_m": 10, "storey_loss": 1, "radio_power": 0.5, "neighbour": 0.1, "unplaced": 0.2,
    "shared_area_m2": 1000, "scale_m": 5, "spacing_power": 0.1, "single_scan": 0.2,
    "least_m": 1, "stray": 0.03, "lost": 0.8, "snap": 0.5, "gap": 1,
}  # fmt: skip
PULL = 0.06
# A building's trials share its luck, so their common miss counts for less than how they differ from each other.
COMMON_WEIGHT, SPOT_WEIGHT = 0.5, 0.3
SAMPLED_CHECKS = 200
# Every survey up to the last check that the replays of `benchmarks.planner` may see, and none that judges them.
EARLY_SURVEYS = (["office/2019-0[2-7]-*.csv"], ["library/m01-cal*.csv", "library/m0[23]-check.csv"])


class Fitting:
    """One case's trials as (checks, trials) arrays. The last trial is told only how many radios were heard."""

    def __init__(self, name: str) -> None:
        real, trials = building(name), measured(name)
        fullest = max(trials, key=lambda trial: (trial.kept.sum(), trial.site.neighbours))
        trials = [*trials, fullest._replace(kept=0 * fullest.kept, site=replace(fullest.site, neighbours=0))]
        sample = np.random.default_rng(0).permutation(len(real.checks))[:SAMPLED_CHECKS]
        sample = sample[np.argsort(real.checks.floor[sample], kind="stable")]
        spots, floors = np.column_stack([real.checks.x, real.checks.y])[sample], real.checks.floor[sample]
        points = trials[0].site.points
        storey = storeys([*points])

        self.squared = propagation.distances(spots, np.array([(box.x, box.y) for box in real.boxes])) ** 2
        self.storeys = np.abs(np.subtract.outer([storey[f] for f in floors], [storey[b.floor] for b in real.boxes]))
        self.radios = np.array([len(box.radios) for box in real.boxes])
        self.kept = np.array([trial.kept for trial in trials], float).T
        self.neighbours = np.array([trial.site.neighbours for trial in trials])
        self.unplaced = np.r_[np.zeros(len(trials) - 1), self.radios.sum() + len(real.faint)]
        self.area = sum(map(area_m2, points.values()))
        self.size = size_m(spots, np.concatenate(list(points.values())))[:, None]
        distances = [
            np.hstack([Coverage.of(t.site.points[f], spots[floors == f], 1, real.kind)[:3] for f in np.unique(floors)])
            for t in trials
        ]
        scans = np.array([trial.site.scans for trial in trials])
        self.survey = Coverage(*np.transpose(distances, (1, 2, 0)), scans, real.kind)
        self.mean = np.array([trial.error_m.mean() for trial in trials])
        self.errors = np.array([trial.error_m[sample] for trial in trials]).T
        # Nobody plans for a sixteenth of the access points, so such trials count half.
        self.weight = np.array([0.5 if 0 < trial.kept.mean() < 0.2 else 1.0 for trial in trials])
        self.weight /= self.weight.sum()

    def expected(self, model: ErrorModel) -> Floats:
        information = model.information(self.squared, self.storeys, self.radios) @ self.kept
        undrawn = model.undrawn(self.neighbours, self.unplaced, self.area)
        return model.error_m(information + undrawn, self.size, self.survey)

    def ratios(self, expected: Floats) -> Floats:
        """Each check's error over what was expected of it, once its trial's mean is right."""
        return self.errors / self.errors.mean(axis=0) / (expected / expected.mean(axis=0))

    def misfit(self, model: ErrorModel) -> Floats:
        expected = self.expected(model)
        miss = np.log(expected.mean(axis=0) / self.mean)
        common, ratios = miss @ self.weight, self.ratios(expected) + 0.1
        deviance = np.sqrt(2 * (ratios - 1 - np.log(ratios)).mean())
        return np.r_[
            np.sqrt(self.weight) * (miss - common),
            COMMON_WEIGHT * common,
            COMMON_WEIGHT * miss[0],
            SPOT_WEIGHT * deviance,
        ]


fitting = cache(Fitting)


def fit(names: Sequence[str]) -> ErrorModel:
    """Each building has the same say, however many cases it has."""
    groups, start = [cases.building_of(name) for name in names], np.log(list(START.values()))

    def model(logs: Floats) -> ErrorModel:
        return ErrorModel(*np.exp(logs).tolist())

    def misfit(logs: Floats) -> Floats:
        each = (fitting(n).misfit(model(logs)) / groups.count(g) ** 0.5 for n, g in zip(names, groups, strict=True))
        return np.concatenate([PULL * (logs - start), *each])

    found = model(least_squares(misfit, start, ftol=1e-4).x)
    between, on_point = [], []
    for case in map(fitting, names):
        usual, stood = case.kept.mean(axis=0) > 0.4, np.mean(case.survey.margin_m > 0, axis=0)
        ratios = case.ratios(case.expected(found))
        between += ratios[:, usual & (stood < 0.5)].ravel().tolist()
        on_point += ratios[:, usual & (stood > 0.9)].ravel().tolist()
    return replace(
        found, ratios=tuple(np.quantile(between, SHARES)), ratios_on_point=tuple(np.quantile(on_point, SHARES))
    )


def spread(names: Sequence[str], left_out: dict[str, ErrorModel]) -> float:
    """Student's interval for one more building, from how far each was missed while it was left out."""
    squares: dict[str, list[float]] = {}
    for name in names:
        case, group = fitting(name), cases.building_of(name)
        between = np.mean(case.survey.margin_m > 0, axis=0) < 0.5
        for trial, judged in zip(measured(name), between, strict=False):
            if judged and trial.kept.all():
                miss = np.log(trial.site.forecast(left_out[group]).mean_error_m / trial.error_m.mean())
                squares.setdefault(group, []).append(miss**2)
    return float(stats.t.ppf(0.9, len(squares)) * np.sqrt(np.mean([np.mean(each) for each in squares.values()])))


def fit_growth() -> float:
    """The one power of time that best fits both kinds of change, between every two early surveys of each building."""
    series = []
    for patterns in EARLY_SURVEYS:
        pairs = list(combinations([(scans, build_map(scans)) for scans in surveys(patterns)], 2))
        days = np.maximum([abs(ageing.day(later) - ageing.day(scans)) for (scans, _), (later, _) in pairs], 1)
        changes = np.array([ageing.change(fingerprints, later) for (_, fingerprints), (later, _) in pairs])
        series += [(days, variance / variance.mean()) for variance in changes.T]

    def misfit(power: Floats) -> Floats:
        return np.concatenate([variance - days**power / np.mean(days**power) for days, variance in series])

    return float(least_squares(misfit, 0.5).x[0])


def without(name: str) -> ErrorModel:
    """As fitted with a case's building left out."""
    return ErrorModel(**json.loads(LEFT_OUT.read_text())[cases.building_of(name)])


def rounded(model: ErrorModel) -> dict[str, object]:
    return {name: np.round(value, 4).tolist() for name, value in asdict(model).items()}


def main() -> None:
    groups = sorted(set(map(cases.building_of, NAMES)))
    others = {group: [name for name in NAMES if cases.building_of(name) != group] for group in groups}
    left_out = {group: fit(names) for group, names in others.items()}
    lines = (
        f'"{group}": {json.dumps(rounded(replace(left_out[group], spread=spread(names, left_out))))}'
        for group, names in others.items()
    )
    LEFT_OUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    shipped = rounded(replace(fit(NAMES), spread=spread(NAMES, left_out)))
    CONSTANTS.write_text("{\n" + ",\n".join(f'  "{name}": {value}' for name, value in shipped.items()) + "\n}\n")
    growth = f"Power of time in ageing: {fit_growth():.2f} fitted now, {ageing.GROWTH} in the product"
    print(CONSTANTS.read_text(), growth, cases.CREDIT, sep="\n")


if __name__ == "__main__":
    main()
