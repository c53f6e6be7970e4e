"""The error and the success to expect where people stand, on a floor with or without a survey."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from guideline.engine import propagation
from guideline.engine.effort import STANDING, WALKED, Coverage, Effort
from guideline.engine.error_model import FITTED, SHARES, ErrorModel, area_m2, as_storeys, size_m
from guideline.engine.goal import Goal
from guideline.engine.layout import FloorLayout
from guideline.engine.measured import FEWEST_SCANS, FEWEST_SPOTS, MOST_REACH_M, Measured
from guideline.engine.propagation import Floats

NOWHERE = np.zeros((0, 2))
EIGHT_IN_TEN = 1.28  # standard deviations
# Checks on the day of the survey can be flawless, and a self-test's errors can be all due to the points that it left
# out. Neither shows that the signals are far better than elsewhere.
LEAST_FACTOR, LEAST_FROM_SELF_TEST, MOST_FACTOR = 0.25, 0.7, 20.0
LOCAL_M, LOCAL_PSEUDO_VISITS, SCANS_A_VISIT = 5.0, 3.0, 3
MOST_TESTED_SPOTS = 1000
# Where the scans keep to so small a share of the outline, such as its corridors, the floor is judged on a finer grid.
FINER_BELOW = 0.5
# No building was surveyed both walking and standing, so a walked floor's stray answers may be the building's own.
KEPT_STRAY = 0.5


class Forecast(NamedTuple):
    """Success under the goal and mean error, each with its range; then both at each of the forecaster's spots."""

    success: float
    low: float
    high: float
    mean_error_m: float
    low_m: float
    high_m: float
    p90_error_m: float
    error_by_spot: Floats
    success_by_spot: Floats


class Forecaster:
    """Nothing here is random, and an added access point never makes any spot worse."""

    _there: Floats
    _survey: Coverage

    def __init__(self, building: FloorLayout, goal: Goal, spots: Floats, cell_m: float, model: ErrorModel) -> None:
        self.building, self.goal, self.spots, self.cell_m, self.model = building, goal, spots, cell_m, model
        self._stands = goal.stands(spots)
        self._leeway, self._size_m = goal.leeway(self._stands, building.outline), size_m(self._stands, spots)
        self._factor: Floats | float = 1.0
        # A point counts once, however many spots it speaks for.
        _, stand, spots_each = np.unique(self._stands @ [1, 1j], return_inverse=True, return_counts=True)
        self._weight = 1 / spots_each[stand]
        # How single scans scatter about the mean error, between the surveyed points and on them.
        self._ratios = [np.array(model.ratios), np.array(model.ratios_on_point)]

    def with_effort(self, effort: Effort) -> Self:
        """The same floor, judged at the same spots, after a new survey."""
        return self._after(effort.coverage)

    def with_points(self, points: Floats, scans: int) -> Self:
        """The same, for a survey that stands at these very points."""
        return self._after(self._between(Coverage.of(points, self._stands, scans, STANDING)))

    def information(self, access_points: Floats) -> Floats:
        """What each access point tells at each spot, as (1, spots, access points). Information adds up."""
        loss = propagation.wall_loss(self._stands, access_points, self.building.walls)
        return self.model.information(propagation.distances(self._stands, access_points) ** 2, as_storeys(loss))[None]

    def errors_with_each(self, added: Floats, candidates: Floats) -> Floats:
        """The error at (spots, candidates) if one candidate joined those added. Both come from `information`."""
        return self._error(self._there + added[0].sum(axis=1) + candidates[0].T).T

    def success_with(self, added: Floats) -> float:
        """A forecast's success alone, from the `information` of the added access points."""
        return self._mean(self._within(self._leeway, self._error(self._there + added[0].sum(axis=1))))

    def forecast(self, added: Floats = NOWHERE) -> Forecast:
        error = self._error(self._there + self.information(added)[0].sum(axis=1))
        mean = self._mean(error)
        wide = float(np.exp(self._spread(mean)))
        success, low, high = (self._within(self._leeway, error * factor) for factor in (1, wide, 1 / wide))
        anywhere = np.ones((len(error), 1))
        p90 = brentq(lambda metres: self._mean(self._within(metres * anywhere, error)) - 0.9, 0, 100 * mean, xtol=1e-3)
        rates = self._mean(success), self._mean(low), self._mean(high)
        return Forecast(*rates, mean, mean / wide, mean * wide, p90, error, success)

    def _mean(self, by_spot: Floats) -> float:
        return float(np.average(by_spot, weights=self._weight))

    def _after(self, survey: Coverage) -> Self:
        other = copy(self)
        other._survey = survey
        return other

    def _between(self, survey: Coverage) -> Coverage:
        """A spot stands for its whole square, so it gains nothing by falling on a surveyed point."""
        if self.goal.by_point:
            return survey
        least = Effort(np.minimum(self.cell_m, np.median(survey.spacing_m))).coverage.gap_m
        return survey._replace(gap_m=np.maximum(survey.gap_m, least), margin_m=0.0)

    def _spread(self, mean_error_m: float) -> float:
        return self.model.spread

    def _error(self, information: Floats) -> Floats:
        return self.model.error_m(information, self._size_m, self._survey, self._factor)

    def _within(self, leeway: Floats, error: Floats) -> Floats:
        between, on_point = (np.interp(leeway / error[:, None], each, SHARES).mean(axis=1) for each in self._ratios)
        return np.where(self._survey.margin_m, on_point, between)


class NewFloor(Forecaster):
    """A floor with no survey."""

    def __init__(self, building: FloorLayout, goal: Goal, effort: Effort, model: ErrorModel = FITTED) -> None:
        super().__init__(building, goal, *goal.spots(building.outline), model)
        undrawn = model.undrawn(building.neighbours, building.unplaced, area_m2(self.spots))
        self._there = self.information(building.existing)[0].sum(axis=1) + undrawn
        self._survey = effort.coverage


class SurveyedFloor(Forecaster):
    """The access points are those that the scans heard, and the forecast is scaled to the errors that were measured.

    The floor is judged near its scans, or `anywhere` in the outline.
    """

    def __init__(
        self, building: FloorLayout, goal: Goal, measured: Measured, anywhere: bool = False, model: ErrorModel = FITTED
    ) -> None:
        spots, cell_m = goal.spots(building.outline)
        self.measured, self.evidence = measured, measured.evidence(spots)
        scanned = np.concatenate([measured.points, measured.tested])
        used = measured.near(spots, scanned)
        if not anywhere and 0 < used.mean() < FINER_BELOW:
            spots, cell_m = goal.spots(building.outline, float(used.mean()))
            used = measured.near(spots, scanned)
        super().__init__(building, goal, spots if anywhere or not used.any() else spots[used], cell_m, model)
        self._there, self._survey = self._heard(self._stands), self._between(measured.coverage(self._stands))
        self._size_m, self._doubt = size_m(self._stands, measured.points), model.spread
        self._tested_m: float | None = None
        if len(measured.tested):
            self._scale_to_tests()

    def _after(self, survey: Coverage) -> Self:
        return super()._after(survey._replace(least_stray=KEPT_STRAY * (self.measured.kind == WALKED)))

    def _heard(self, spots: Floats) -> Floats:
        boxes, model = self.measured.access_points, self.model
        known = model.information(propagation.distances(spots, boxes[:, :2]) ** 2, 0.0, boxes[:, 2]).sum(axis=1)
        return known + model.undrawn(self.measured.neighbours, 0, area_m2(self.measured.points))

    def _scale_to_tests(self) -> None:
        measured = self.measured
        unique, spot, scans = np.unique(measured.tested @ [1, 1j], return_inverse=True, return_counts=True)
        tested, real = np.column_stack([unique.real, unique.imag]), np.bincount(spot, measured.error_m) / scans
        survey = measured.coverage(tested, measured.left_out_m)
        known = self._heard(tested), size_m(tested, measured.points), survey
        # Errors where nobody surveyed say nothing about the signals, and a survey there would remove them.
        near = measured.covers(tested)
        near |= near.sum() < FEWEST_SPOTS

        def scaled(local: Floats | float) -> tuple[float, Floats]:
            def excess(factor: float) -> float:
                return float((scans * near) @ (self.model.error_m(*known, factor * local) - real))

            low, high = LEAST_FROM_SELF_TEST if measured.left_out_m else LEAST_FACTOR, MOST_FACTOR
            factor = low if excess(low) >= 0 else high if excess(high) <= 0 else brentq(excess, low, high)
            return factor, self.model.error_m(*known, factor * local)

        # The scans of one visit share their luck, and a few visits must not colour a whole corner.
        usual, visits = scaled(1.0)[1], near * np.minimum(scans / SCANS_A_VISIT, 1) ** 0.5
        prior, some = LOCAL_PSEUDO_VISITS * usual[near].mean(), slice(None, None, -(-len(tested) // MOST_TESTED_SPOTS))

        def local(spots: Floats) -> Floats:
            weight = visits[some] / (1 + (propagation.distances(spots, tested[some]) / LOCAL_M) ** 2) ** 2
            return (weight @ real[some] + prior) / (weight @ usual[some] + prior)

        factor, expected = scaled(local(tested))
        if not near.all():
            further = float(scans[~near] @ real[~near] / (scans[~near] @ expected[~near]))
            expected, gap_m = np.where(near, expected, further * expected), self._survey.gap_m
            self._survey = self._survey._replace(gap_m=np.where(gap_m > MOST_REACH_M, further * gap_m, gap_m))
        self._factor, self._tested_m = factor * local(self._stands), float(scans @ expected / scans.sum())
        for on_point in (False, True):
            ratios = (measured.error_m / expected[spot])[(np.asarray(survey.margin_m) > 0)[spot] == on_point]
            if len(ratios) >= FEWEST_SCANS and ratios.any():
                self._ratios[on_point] = np.quantile(ratios / ratios.mean(), SHARES) + 1e-3 * SHARES
        luck = np.sqrt(np.sum((scans * (real - expected)) ** 2)) / (scans @ expected)
        self._doubt = self.model.spread if self.evidence.lacks else EIGHT_IN_TEN * float(luck)

    def _spread(self, mean_error_m: float) -> float:
        """The further a forecast is from what was measured, the more it rests on the model."""
        change = abs(np.log(mean_error_m / self._tested_m)) if self._tested_m else 0.0
        return float(np.hypot(self._doubt, self.model.spread * np.clip(change, 0.25, 1)))
