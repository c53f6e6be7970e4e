"""What accepting a scenario would change on its floor. The preview shows this, and accepting does this."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef
from scipy.spatial import KDTree

from guideline import evidence, floor_briefs
from guideline.engine.effort import WALKED
from guideline.engine.propagation import MATERIALS
from guideline.engine.survey_plans import NONE
from guideline.models import Scenario
from guideline.report import Report
from localization.results import key_of
from surveys.collection.models import Tap
from surveys.models import AccessPoint, Floor, Scan
from surveys.retirement import still_answering

SAME_SPOT_M = 0.5
# An existing access point that was dragged further than this is taken for another one.
CORRECTED_M = 5.0
FORECAST_KEPT = (
    *("success", "low", "high", "mean_error_m", "low_m", "high_m", "reached", "simulated", "basis"),
    *("hours", "spacing_m", "survey", "scans", "months_ahead"),
)

Spot = Sequence[float]


def paired(wanted: Sequence[Spot], there: Sequence[Any], reach_m: float) -> dict[int, Any]:
    """By its index in `wanted`, the point or access point that stands at a spot. The nearest pair off first."""
    if not (wanted and there):
        return {}
    trees = KDTree(wanted), KDTree([(each.x, each.y) for each in there])
    near = trees[0].sparse_distance_matrix(trees[1], reach_m, output_type="ndarray")
    pairs, taken = dict[int, Any](), set[int]()
    for index, other, _ in np.sort(near, order="v").tolist():
        if index not in pairs and other not in taken:
            pairs[index] = there[other]
            taken.add(other)
    return pairs


def unscanned(floor: Floor) -> set[int]:
    """The points that a plan made, and at which nobody has scanned or is scanning."""
    scans = Scan.objects.filter(point=OuterRef("pk")), Scan.objects.filter(surveyed_point=OuterRef("pk"))
    taps = Tap.objects.filter(point=OuterRef("pk"), survey__finished_at=None)
    return set(
        floor.points.filter(*(~Exists(each) for each in (*scans, taps)), planned=True).values_list("pk", flat=True)
    )


class PointChanges:
    """Points that are only names are left alone, as a plan cannot judge them."""

    def __init__(self, floor: Floor, planned: Sequence[Spot]) -> None:
        """A plan that is walked, or keeps to the floor's own places, has no `planned` points and retires none."""
        there = list(floor.points.filter(calibration=True, removed=False, x__isnull=False))
        found, spare = paired(planned, there, SAME_SPOT_M), unscanned(floor)
        own = {point.pk for point in found.values()}
        others = [point for point in there if point.pk not in own and point.pk not in spare and not point.retired_at]
        self.added = [spot for index, spot in enumerate(planned) if index not in found]
        self.kept = [point for point in there if point.pk in own and not point.retired_at] + ([] if planned else others)
        self.retired = others if planned else []
        # A plan that keeps to the floor's own places counts all that are still in its map.
        back = own if planned else {point.pk for point in still_answering(floor)} - spare
        self.reinstated = [point for point in there if point.pk in back and point.retired_at]
        self.deleted = [point for point in there if point.pk in spare and point.pk not in own]

    def __len__(self) -> int:
        """How many the floor has afterwards."""
        return len(self.added) + len(self.kept) + len(self.reinstated)


class AccessPointChanges:
    """One that is installed is never taken off the floor: a drawing does not unscrew it."""

    def __init__(self, floor: Floor, existing: Sequence[Spot], added: Sequence[Spot]) -> None:
        there, drawn = list(floor.access_points.all()), [*added, *existing]
        found = paired(drawn, there, SAME_SPOT_M)
        free = [each for each in there if each not in found.values()]
        unknown = [spot for index, spot in enumerate(drawn) if index >= len(added) and index not in found]
        corrected = paired(unknown, [each for each in free if not each.planned], CORRECTED_M)
        # What the installer gets, in the scenario's order: a spot, and the access point if it is planned already.
        self.to_install: list[tuple[Spot, AccessPoint | None]] = [
            (spot, found.get(index))
            for index, spot in enumerate(drawn)
            if (found[index].planned if index in found else index < len(added))
        ]
        self.recorded = [spot for index, spot in enumerate(unknown) if index not in corrected]
        self.moved = [(each, unknown[index]) for index, each in corrected.items()]
        self.kept = [each for each in found.values() if not each.planned]
        self.deleted = [each for each in free if each.planned and not each.sources.exists()]
        self.uncounted = [each for each in free if each not in (*self.deleted, *corrected.values())]

    @property
    def added(self) -> list[Spot]:
        return [spot for spot, known in self.to_install if known is None]


class WallChanges:
    """A wall that the scenario left as it was keeps its own type and loss, and those that it never held stay."""

    def __init__(self, floor: Floor, drawn: Sequence[Sequence[Any]]) -> None:
        offered, kept = set(map(tuple, floor_briefs.known_walls(floor))), set(map(tuple, drawn))
        gone = {wall[:4] for wall in offered - kept}
        self.removed = [wall for wall in floor.walls if tuple(wall[:4]) in gone]
        self.added = [[*wall, MATERIALS[wall[4]]] for wall in drawn if tuple(wall) not in offered]
        self.kept = [wall for wall in floor.walls if tuple(wall[:4]) not in gone]


class Proposal:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.floor, self.report = scenario, scenario.floor, Report(scenario)
        self.brief, self.replaces = self.report.brief, self.floor.acceptances.last()

    @property
    def obstacle(self) -> str:
        """Why it cannot be accepted, if it cannot."""
        if self.replaces and self.replaces.scenario_id == self.scenario.pk and self.replaces.complete:
            return f"“{self.scenario}” is accepted already."
        if self.brief.rooms:
            return "This floor’s places are only names, so there is no plan to put on it."
        if self.report.searching or not (self.report.forecast or self.report.thin):
            return "The forecast is not finished. Accept the scenario when it is."
        return str(self.report.thin)

    @cached_property
    def forecast(self) -> dict[str, Any]:
        return {name: (self.report.forecast or {}).get(name) for name in FORECAST_KEPT}

    @cached_property
    def points(self) -> PointChanges:
        return PointChanges(self.floor, [row[1:3] for row in self.report.points if self.brief.spacing_m])

    @cached_property
    def access_points(self) -> AccessPointChanges:
        return AccessPointChanges(self.floor, self.brief.existing, self._inside(self.brief.added))

    @property
    def outside(self) -> int:
        """New access points that the forecast does not count, and that nobody should buy."""
        return len(self.brief.added) - len(self._inside(self.brief.added))

    def _inside(self, drawn: list[list[float]]) -> list[list[float]]:
        return list(compress(drawn, self.brief.inside(drawn)))

    @cached_property
    def walls(self) -> WallChanges:
        return WallChanges(self.floor, self.brief.walls)

    @cached_property
    def outline(self) -> list[list[float]]:
        """The floor's outline afterwards. The picture's edge, or a box around its survey, is not worth keeping."""
        given = floor_briefs.known_outline if self.brief.surveyed else floor_briefs.picture_edge
        return self.floor.outline if self.brief.outline == given(self.floor) else self.brief.outline

    @cached_property
    def has_scans(self) -> bool:
        return Scan.objects.filter(session__site=self.floor.site, floor=self.floor).exists()

    @property
    def starts_afresh(self) -> bool:
        """Whether the scans that the floor has stop counting as done."""
        return self.has_scans and self.forecast["survey"] != NONE

    @property
    def route(self) -> list[Any] | None:
        """The lines to walk, where the plan is walked."""
        return (self.report.forecast or {})["route"] if self.forecast["survey"] == WALKED else None

    @property
    def newer_surveys(self) -> bool:
        return bool(self.scenario.evidence and evidence.outdated(self.scenario.evidence, evidence.current(self.floor)))

    @property
    def versions(self) -> dict[str, str]:
        """What the preview was drawn from. Its form sends them back."""
        points, radios = self.points, self.access_points
        lists: Any = (points.kept, points.reinstated, points.retired, points.deleted)
        lists += (radios.kept, radios.deleted, radios.uncounted, [each for each, _ in radios.moved])
        floor = [[(each.pk, each.x, each.y) for each in rows] for rows in lists]
        floor_itself = self.floor.walls, self.floor.outline, self.has_scans, self.replaces and self.replaces.pk
        return {
            "scenario": key_of(self.scenario.revision, self.scenario.brief, self.scenario.evidence, self.forecast),
            "floor": key_of(floor, floor_itself, points.added, radios.added, radios.recorded, self.newer_surveys),
        }
