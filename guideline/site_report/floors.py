"""Each floor as the one who pays sees it: what its latest check measured, where it failed, and what would mend it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guideline import mending
from guideline.engine.survey_plans import NONE
from guideline.models import Acceptance
from invrss_site.web.filters import percent
from localization import scores, wording
from localization.dashboards.status import SiteStatus
from localization.engine.counts import Cells, Counts
from localization.results import Json
from surveys.models import Floor

PLACES_NAMED = 3


@dataclass(frozen=True)
class FloorStanding:
    status: SiteStatus
    floor: Floor
    # Of the latest week with a check on this floor.
    cells: Cells
    # From `mending.mend`. None until it has been worked out.
    remedy: Json | None
    # The plan in force, if the check is older than it.
    accepted: Acceptance | None

    @cached_property
    def measured(self) -> Counts | None:
        return counts if (counts := self.cells.total()).scans else None

    @property
    def misses(self) -> bool:
        return bool(self.measured and self.measured.correct / self.measured.scans < self.status.site.target_success)

    @property
    def purchase(self) -> Json | None:
        """The remedy, where it takes a survey or more, and no plan is under way."""
        remedy = None if self.accepted else self.remedy
        return remedy if remedy and remedy.get("survey", NONE) != NONE else None

    @property
    def period(self) -> str:
        return self.status.period(self.cells.rows)

    @property
    def where(self) -> str:
        """The places that fail most."""
        status = self.status
        if not status.target.by_point:
            areas = (area["where"] for area in status.history.areas if area["floor_id"] == self.floor.pk)
            return wording.some(list(dict.fromkeys(areas))[:PLACES_NAMED], PLACES_NAMED)
        rates = {pk: count.correct / count.scans for pk, count in self.cells.by("point").items()}
        weak = sorted((pk for pk in rates if rates[pk] < status.site.target_success), key=rates.__getitem__)
        names = [f"“{status.label(status.points[pk], beside=status.points[pk])}”" for pk in weak]
        return f"at {wording.some(names, PLACES_NAMED)}" if names else ""

    @property
    def advice(self) -> str:
        if self.accepted:
            when = wording.day(self.accepted.accepted_at.astimezone(self.status.site.zone))
            return f"The plan “{self.accepted.name}” was accepted on {when}. Carry it out, then check again."
        if (remedy := self.remedy) is None:
            return ""
        if self.measured is None or remedy["kind"] == mending.THIN:
            return str(remedy["sentence"])
        if self.misses:
            return self._unexplained(remedy) if remedy["kind"] == mending.NOTHING else str(remedy["sentence"])
        if not self.purchase:
            return "Nothing."
        everywhere = f"{percent(remedy['today']['success'], 1)} of scans would be {remedy['goal']}"
        return (
            f"Nothing, where it was checked. Between those spots too, an estimated {everywhere}. "
            f"To raise that to {percent(remedy['after']['success'])} takes {remedy['work']}, "
            f"at a cost of about {remedy['cost']:,.0f}."
        )

    def _unexplained(self, remedy: Json) -> str:
        """The check missed the target, though more access points or surveyed spots are not what the floor lacks."""
        assert self.measured
        target, elsewhere = self.status.target, 1 - (self.measured.floor_rate or 0)
        if target.several_floors and elsewhere > (1 - (self.measured.success or 0)) / 2:
            return (
                f"Most misses were put on another floor or not placed at all ({percent(elsewhere)} of scans). "
                "Survey the stairs and open wells again, here and on the floors beside it."
            )
        if target.by_point and not target.rooms:
            return (
                f"Nothing, if it is enough to be {remedy['goal']}: about {percent(remedy['today']['success'])} "
                "of scans are. The target asks for the very point, and an admin can change it under Settings."
            )
        return "The floor as a whole should meet the target. Check it again before buying anything."


def floor_standings(status: SiteStatus, remedies: Json) -> list[FloorStanding]:
    """The floors that miss the target come first, the worst at the top, and those with no recent check last."""
    plans = Acceptance.objects.filter(floor__site=status.site).order_by("pk").only("floor", "name", "accepted_at")
    in_force, found = {plan.floor_id: plan for plan in plans}, []
    for floor, cells in _latest_cells(status):
        checks = [status.checks[pk] for pk in np.unique(cells.rows["session"]).tolist() if pk in status.checks]
        plan = in_force.get(floor.pk)
        waiting = plan if plan and all(check.created_at < plan.accepted_at for check in checks) else None
        found.append(FloorStanding(status, floor, cells, remedies.get(str(floor.pk)), waiting))
    return sorted(found, key=lambda each: each.measured.success or 0 if each.measured else 2)


def _latest_cells(status: SiteStatus) -> Iterator[tuple[Floor, Cells]]:
    by_point = status.target.by_point
    positions = None if by_point else status.recent.positions().measured()
    for floor in status.floors:
        if positions is None:
            cells = status.recent_cells.where("point", [each.pk for each in status.points_by_floor.get(floor, ())])
        else:
            cells = positions.on(floor.pk).cells()
        for week in reversed(status.weeks):
            inside = np.isin(cells.rows["session"], week.sessions) & (cells.rows["day"] >= scores.day_number(week.date))
            if inside.any():
                cells = cells.take(inside)
                break
        yield floor, cells
