"""The error and the success to expect where people stand, on a floor with or without a survey."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from guideline.engine import geometry, propagation
from guideline.engine.effort import Effort
from guideline.engine.error_model import FITTED, ErrorModel
from guideline.engine.goal import Goal
from guideline.engine.measured import Measured
from guideline.engine.propagation import Floats
from guideline.engine.simulation import FloorLayout

NOWHERE = np.zeros((0, 2))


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

    def __init__(self, building: FloorLayout, goal: Goal, effort: Effort, model: ErrorModel = FITTED) -> None:
        self.building, self.goal, self.model = building, goal, model
        self.spots, self.cell_m = goal.spots(building.outline)
        self._survey: tuple[Floats | float, float, str] = effort.gap_m, effort.scans_a_spot, effort.kind
        self._factor: Floats | float = 1.0
        self._prepare()

    def _prepare(self) -> None:
        self._leeway = self.goal.leeway(self.spots, self.building.outline)
        undrawn = 0.002 * (self.building.neighbours + self.building.unplaced) + 1 / geometry.area(self.building.outline)
        self._there = self.information(self.building.existing).sum(axis=2) + np.array([[undrawn], [undrawn], [0]])

    def with_effort(self, effort: Effort) -> Self:
        """The same floor, judged at the same spots, after a new survey."""
        other = copy(self)
        other._survey = effort.gap_m, effort.scans_a_spot, effort.kind
        return other

    def information(self, access_points: Floats) -> Floats:
        """What each access point tells at each spot, as (3, spots, access points). Information adds up."""
        loss = propagation.wall_loss(self.spots, access_points, self.building.walls)
        return self.model.information(access_points - self.spots[:, None], loss / 2)

    def errors_with_each(self, added: Floats, candidates: Floats) -> Floats:
        """The error at (spots, candidates) if one candidate joined those added. Both come from `information`."""
        return self._error(
            (self._there + added.sum(axis=2))[:, :, None].transpose(0, 2, 1) + candidates.transpose(0, 2, 1)
        ).T

    def forecast(self, added: Floats = NOWHERE) -> Forecast:
        error = self._error(self._there + self.information(added).sum(axis=2))
        wide = float(np.exp(1.28 * self.model.spread))
        low, success, high = (self._within(self._leeway, error * factor) for factor in (wide, 1, 1 / wide))
        mean = float(error.mean())
        rates = (float(each.mean()) for each in (success, low, high))
        return Forecast(*rates, mean, mean / wide, mean * wide, 2 * mean, error, success)

    def _error(self, information: Floats) -> Floats:
        return self._factor * self.model.error_m(information, *self._survey)

    def _within(self, leeway: Floats, error: Floats) -> Floats:
        return ndtr(np.log(leeway / error[:, None]) / 0.75 + 0.375).mean(axis=1)


class NewFloor(Forecaster):
    """A floor with no survey."""


class SurveyedFloor(Forecaster):
    """Real scans stand for what is there today. It is judged near its scans, or `anywhere` in the outline."""

    def __init__(
        self, building: FloorLayout, goal: Goal, measured: Measured, anywhere: bool = False, model: ErrorModel = FITTED
    ) -> None:
        self.building, self.goal, self.model = building, goal, model
        self.spots, self.cell_m = goal.spots(building.outline)
        self.evidence = measured.evidence(self.spots, 5.0)
        gap = KDTree(measured.points).query(self.spots)[0]
        if not anywhere and (gap <= 5).any():
            self.spots, gap = self.spots[gap <= 5], gap[gap <= 5]
        self._survey, self._factor = (gap, measured.scans, measured.kind), 1.0
        self._prepare()
        self._there = np.array([[0.3], [0.3], [0]]) * np.ones(len(gap))
        if len(measured.error_m):
            self._factor = max(measured.error_m.mean(), 1.0) / self._error(self._there).mean()
