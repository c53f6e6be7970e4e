"""The surveys that a floor could get: where the surveyor goes, how long it takes, and the forecaster after it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import dist
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from guideline.engine.brief import FREE_SCAN_S, MAX_POINTS, SURVEY, WALK_S, PlanInputs, spots
from guideline.engine.effort import STANDING, WALKED, WALKED_STEP_M, Effort
from guideline.engine.floor_surveys import Baseline, spacing_of
from guideline.engine.forecasters import Forecaster, NewFloor, SurveyedFloor
from guideline.engine.layout import FloorLayout
from guideline.engine.measured import Sufficiency
from guideline.engine.propagation import Floats
from invrss_site.errors import InputError
from localization.engine.counts import ZONE
from localization.engine.thinning import thin_points
from surveys.scans import Scans

NONE = "none"
SPACINGS_M, SCANS = (1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0), (5, 10, 20)
# Wider than this, a survey would miss whole rooms.
WIDEST_BY_ZONE_M = 5.0
# Closer points are tried only on a tiny floor, or for a very short target distance.
CLOSEST_M = 1.5
FEWEST_POINTS = 4
OWN_SHARE = 0.4


class Choice(NamedTuple):
    """The fields of a brief that describe its survey."""

    walked: bool
    spacing_m: float | None
    scans: int
    resurvey: bool = False

    @classmethod
    def of(cls, brief: PlanInputs) -> Choice:
        return cls(brief.walked, brief.spacing_m, brief.scans, brief.resurvey or bool(len(brief.counted(brief.added))))


@dataclass(frozen=True, eq=False)
class SurveyPlan:
    """`names` belong to `points` where these are the floor's own. `route` has the lines to walk."""

    choice: Choice
    kind: str
    floor: Forecaster
    hours: float
    points: Floats = field(default_factory=lambda: spots([]))
    names: list[str] = field(default_factory=list)
    route: list[Any] = field(default_factory=list)


class PlannedFloor:
    """One floor as it is drawn. Where its scans are too few to plan from, `thin` says what they lack."""

    def __init__(self, brief: PlanInputs, baseline: Baseline | None = None) -> None:
        self.brief, self.baseline = brief, baseline
        kind = baseline.today.kind if baseline and baseline.today else None
        self.was_walked, self._stood = kind == WALKED, kind == STANDING
        self.evidence: Sufficiency | None = None
        self.today: Forecaster | None = None
        self.after: Forecaster
        self.thin = "survey" if baseline and not baseline.today else ""
        building, goal = brief.building, brief.goal
        if baseline and baseline.today and baseline.when_new:
            self.today = self.after = today = SurveyedFloor(building, goal, baseline.today, brief.whole_floor)
            self.evidence, self.thin = today.evidence, today.evidence.lacks
            if not self.thin and baseline.when_new.error_m.mean() < baseline.today.error_m.mean():
                self.after = SurveyedFloor(building, goal, baseline.when_new, brief.whole_floor)
        if self.today is None or (self.thin and brief.whole_floor):
            if baseline and brief.whole_floor:
                # Too few scans to measure the floor by, but enough to count what it hears.
                unplaced, self.thin = max(baseline.access_points - len(building.existing), 0), ""
                building = FloorLayout(building.outline, building.walls, building.existing, 0, unplaced)
            self.today, self.evidence, self.after = None, None, NewFloor(building, goal, Effort())

    def planned(self, choice: Choice) -> SurveyPlan:
        brief, spacing_m = self.brief, choice.spacing_m
        if spacing_m is None:
            return self._as_before(choice)
        choice = choice._replace(resurvey=False)
        if choice.walked:
            route = lanes(self._area, spacing_m)
            # At the pace that gives a scan every few metres, with a pause to mark each line's ends.
            hours = (length_of(route) / WALKED_STEP_M * FREE_SCAN_S + len(route) * WALK_S) / 3600
            return SurveyPlan(choice, WALKED, self.after.with_effort(Effort(spacing_m, 1, WALKED)), hours, route=route)
        names, points = self._kept(spacing_m)
        # The floor's own points may be bunched, as a crowd's are, and leave holes that a grid would fill.
        if len(points) < max(OWN_SHARE * self._area.area / spacing_m**2, 1):
            grid = brief.grid(spacing_m)
            names, points = [], grid[shapely.intersects_xy(self._area, grid[:, 0], grid[:, 1])]
        if len(points) < 2:
            raise InputError(f"The floor holds fewer than two points {spacing_m:g} m apart. Choose a closer spacing.")
        floor = self.after.with_points(points, choice.scans)
        return SurveyPlan(choice, STANDING, floor, brief.standing_hours(len(points), choice.scans), points, names)

    def options(self, walked: bool, open_choices: tuple[str, ...] | list[str] = SURVEY) -> list[SurveyPlan]:
        """Those that differ from the brief's only in the `open_choices`, quickest first."""
        brief = self.brief
        widest = WIDEST_BY_ZONE_M if brief.measure == ZONE else 2 * brief.target_m
        spacings: list[float | None] = [brief.spacing_m]
        if "spacing_m" in open_choices:
            side = self._area.area**0.5
            closest = max(min(CLOSEST_M, brief.target_m / 2, side / 3), side / (MAX_POINTS / 4) ** 0.5)
            fitting = [spacing for spacing in SPACINGS_M if spacing >= closest]
            spacings = [spacing for spacing in fitting if spacing <= widest] or [*fitting[:1]]
        scans = SCANS if "scans" in open_choices and not walked else [brief.scans]
        found = []
        for spacing_m, count in product(filter(None, spacings), scans):
            try:
                found.append(self.planned(Choice(walked, spacing_m, count)))
            except InputError:  # too many points, or too few
                continue
        found = [each for each in found if len(each.points) + 2 * len(each.route) >= FEWEST_POINTS] or found
        if self.today and not brief.whole_floor and ("spacing_m" in open_choices or brief.spacing_m is None):
            again = self._as_before(Choice(walked, None, brief.scans, resurvey=True))
            # Nobody can be sent back to the spots of a crowdsourced survey.
            if again.choice.walked == walked and (walked or (self._stood and again.names) or not found):
                found.append(again)
        return sorted(found, key=lambda survey: survey.hours)

    @property
    def no_survey(self) -> SurveyPlan | None:
        if self.today is None or self.brief.whole_floor:
            return None
        return self._as_before(Choice(False, None, self.brief.scans))

    def _as_before(self, choice: Choice) -> SurveyPlan:
        if not (self.today and self.baseline and (measured := self.baseline.when_new)):
            raise InputError("Give the distance between calibration points.")
        names, points = self._kept(0)
        walked, scans = measured.kind == WALKED, min(max(round(measured.scans), 1), 100)
        choice = choice._replace(walked=walked, scans=scans)
        if not choice.resurvey:
            return SurveyPlan(choice, NONE, self.today, 0.0, points, names)
        if walked:
            return SurveyPlan(choice, WALKED, self.after, self.baseline.scans * FREE_SCAN_S / 3600, points, names)
        hours = self.brief.standing_hours(len(measured.points), scans)
        return SurveyPlan(choice, STANDING, self.after, hours, points, names)

    def _kept(self, spacing_m: float) -> tuple[list[str], Floats]:
        """The floor's own points that are so far apart, or none where a grid is needed instead."""
        rows = self.baseline.points if self.baseline and self.today and not self.brief.whole_floor else []
        names, points = np.array([row[0] for row in rows], object), spots([row[1:] for row in rows])
        if spacing_m and rows:
            if spacing_m < spacing_of(points) or not self._stood:
                return [], spots([])
            each = Scans.from_mappings([{}] * len(rows), point=names, x=points[:, 0], y=points[:, 1])
            kept = np.isin(names, thin_points(each, each, spacing_m).calibration.point)
            names, points = names[kept], points[kept]
        return names.tolist(), points

    @cached_property
    def _area(self) -> BaseGeometry:
        """What a new survey covers: the outline or, on a floor that keeps to its surveyed part, that part."""
        area: BaseGeometry = shapely.Polygon(self.brief.outline)
        if self.today and not self.brief.whole_floor:
            half = 0.51 * self.after.cell_m
            area &= shapely.union_all(shapely.buffer(shapely.points(self.after.spots), half, cap_style="square"))
        shapely.prepare(area)
        return area


def lanes(area: BaseGeometry, spacing_m: float) -> list[list[list[float]]]:
    """Straight lines along the area's longer side, walked back and forth."""
    low, high = np.reshape(area.bounds, (2, 2))
    across = int(np.argmin(high - low))
    count = max(round((high - low)[across] / spacing_m), 1)
    found = []
    for number in range(count):
        ends = np.array([low, high] if number % 2 == 0 else [high, low])
        ends[:, across] = (low + high)[across] / 2 + (number - (count - 1) / 2) * spacing_m
        pieces = [each for each in shapely.get_parts(shapely.LineString(ends) & area) if each.length > 1]
        lines = [sorted(shapely.get_coordinates(each)[[0, -1]].round(2).tolist()) for each in pieces]
        found += sorted(lines) if number % 2 == 0 else [line[::-1] for line in sorted(lines, reverse=True)]
    return found


def length_of(route: list[Any]) -> float:
    return sum((dist(*line) for line in route), 0.0)
