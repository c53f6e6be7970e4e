"""The cheapest mix of access points and survey that meets a target."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from guideline.engine.brief import PlanInputs, spots
from guideline.engine.forecasters import Forecaster
from guideline.engine.placement import Placer, Pulse, mounting_spots
from guideline.engine.propagation import Floats
from guideline.engine.survey_plans import SurveyPlan

# Where the target is out of reach, the last access points buy next to nothing. This much success is given up instead.
WORTH_HAVING = 0.02


class Mix(NamedTuple):
    survey: SurveyPlan
    added: Floats
    success: float
    cost: float

    @property
    def order(self) -> tuple[float, int, float]:
        return round(self.cost, 2), len(self.added), self.survey.hours


class Search:
    """Every survey is tried with the same order of spots, as the best places hardly depend on the survey."""

    def __init__(self, brief: PlanInputs, floor: Forecaster, pulse: Pulse) -> None:
        self.brief, self.pulse = brief, pulse
        self.placer = Placer(floor, mounting_spots(floor), spots([]), pulse)
        self._tried: dict[tuple[object, ...], Mix] = {}
        self._trimmed: dict[tuple[object, ...], list[int]] = {}

    def cheapest(self, surveys: Sequence[SurveyPlan]) -> Mix:
        """Or, where none meets the target, the cheapest that comes about as near as any."""
        wanted = self._attainable(surveys)
        best: Mix | None = None
        for survey in surveys:
            most = self.brief.most_added
            if best:
                left = best.cost - self.brief.cost(0, survey.hours)
                most = min(most, int(left // price)) if (price := self.brief.access_point_price) else most * (left >= 0)
            if most >= 0 and (found := self._fewest(survey, wanted, most)) and (not best or found.order < best.order):
                best = found
        assert best, "What is attainable has been attained."
        return self._polished(best, surveys, wanted)

    def fewest(self, surveys: Sequence[SurveyPlan]) -> Mix:
        """With as few access points as any of the surveys allows."""
        wanted = self._attainable(surveys)
        best = self._fewest(self._finest(surveys), wanted, self.brief.most_added)
        assert best, "What is attainable has been attained."
        return self._polished(best, surveys, wanted)

    def mix(self, survey: SurveyPlan, layout: list[int]) -> Mix:
        if (key := (survey.choice, *layout)) not in self._tried:
            self.pulse()
            added = self.placer.spots[layout]
            cost = self.brief.cost(len(added), survey.hours)
            self._tried[key] = Mix(survey, added, survey.floor.success_with(self.placer.information(layout)), cost)
        return self._tried[key]

    def _finest(self, surveys: Sequence[SurveyPlan]) -> SurveyPlan:
        return max(surveys, key=lambda survey: self.mix(survey, []).success)

    def _attainable(self, surveys: Sequence[SurveyPlan]) -> float:
        finest, target, most = self._finest(surveys), self.brief.target, self.brief.most_added
        if self._fewest(finest, target, most):
            return target
        return self.mix(finest, self.placer.greedy(most)).success - WORTH_HAVING

    def _fewest(self, survey: SurveyPlan, wanted: float, most: int) -> Mix | None:
        def enough(count: int) -> bool:
            return self.mix(survey, self.placer.greedy(count)).success >= wanted

        low, high = 0, 0
        while not enough(high):
            if high == most:
                return None
            low, high = high + 1, min(max(3 * high, 4), most)
        return self.mix(survey, self.placer.greedy(bisect_left(range(high), True, low, key=enough)))

    def _polished(self, found: Mix, surveys: Sequence[SurveyPlan], wanted: float) -> Mix:
        """Moving each access point in the light of the others often saves a few, or allows a quicker survey."""
        layout = self.placer.greedy(len(found.added))
        if (key := (found.survey.choice, wanted)) not in self._trimmed:
            fewer = layout
            while fewer:
                fewer = self.placer.best_first(self.placer.refined(fewer))
                if self.mix(found.survey, fewer).success < wanted:
                    break
                layout, fewer = fewer, fewer[: -max(len(fewer) // 30, 1)]
            self._trimmed[key] = layout
        mixes = (self.mix(survey, self._trimmed[key]) for survey in surveys)
        return next(mix for mix in mixes if mix.success >= wanted)
