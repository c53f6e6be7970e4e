"""Accepting a scenario, and undoing that. A floor's plans are undone latest first, and no scan is ever lost."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from guideline import scenarios
from guideline.accepting.proposal import AccessPointChanges, PointChanges, Proposal, unscanned
from guideline.engine.survey_plans import NONE
from guideline.models import Acceptance, Scenario
from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from surveys.changes import site_changed
from surveys.editor import access_points, points
from surveys.formats.notes import counted
from surveys.models import AccessPoint, Floor, Point
from surveys.retirement import appoint_successors, set_retired

CHANGED = {"scenario": "The scenario", "floor": "The floor"}


@transaction.atomic
def accept(scenario: Scenario, previewed: Mapping[str, Any], actor: object) -> Acceptance:
    """Do what the preview with these `Proposal.versions` showed."""
    lock_site(scenario.floor.site)
    proposal = Proposal(scenario := scenarios.locked(scenario))
    if proposal.obstacle:
        raise InputError(proposal.obstacle)
    for name, version in proposal.versions.items():
        if previewed.get(name) != version:
            raise InputError(f"{CHANGED[name]} has changed since the preview, so nothing was accepted. Look again.")
    floor, now = proposal.floor, timezone.now()
    since = now if proposal.starts_afresh else None
    undo = {
        "outline": floor.outline,
        "survey_plan": floor.survey_plan,
        "added_walls": proposal.walls.added,
        "removed_walls": proposal.walls.removed,
    }
    stops = _change_points(floor, proposal.points, undo)
    spots = _change_access_points(floor, proposal.access_points, since, undo)
    floor.walls, floor.outline = proposal.walls.kept + proposal.walls.added, proposal.outline
    floor.survey_plan = _survey_plan(proposal, stops) | ({"since": since.isoformat()} if since else {})
    floor.save(update_fields=["walls", "outline", "survey_plan"])
    Scenario.objects.filter(pk=scenario.pk).update(accepted_at=now)
    audit.record(floor.site, actor, f"Accepted the scenario “{scenario}” for {floor}")
    site_changed(floor.site)
    return floor.acceptances.create(
        scenario=scenario,
        name=scenario.name,
        accepted_at=now,
        counts_from=now if proposal.has_scans else None,
        brief=asdict(proposal.brief),
        evidence=scenario.evidence and scenario.evidence | {"groups": {}},
        forecast=proposal.forecast,
        hours=proposal.forecast["hours"],
        spots=spots,
        points=floor.survey_plan.get("points", []),
        undo=undo,
    )


def _survey_plan(proposal: Proposal, stops: list[int]) -> dict[str, Any]:
    if proposal.route is not None:
        return {"route": proposal.route}
    if proposal.forecast["survey"] == NONE:
        return {"points": stops if proposal.brief.spacing_m else []}
    return {"scans": proposal.forecast["scans"], "points": stops}


def _change_points(floor: Floor, changes: PointChanges, undo: dict[str, Any]) -> list[int]:
    # Named before any are deleted, so that a name on the last sheet does not come to mean another spot.
    names = points.free_names(floor.site)
    new = [Point(floor=floor, name=next(names), x=x, y=y, planned=True) for x, y in changes.added]
    undo["added_points"] = _ids(Point.objects.bulk_create(new))
    undo["deleted_points"] = [[each.x, each.y, each.pk, each.name] for each in changes.deleted]
    undo["retired"] = _ids(changes.retired)
    undo["reinstated"] = [[each.pk, _text(each.retired_at), each.successor_id] for each in changes.reinstated]
    floor.points.filter(pk__in=_ids(changes.deleted)).delete()
    set_retired(floor, undo["retired"], True)
    set_retired(floor, _ids(changes.reinstated), False)
    appoint_successors(floor)
    return _ids([*changes.kept, *changes.reinstated, *new])


def _change_access_points(
    floor: Floor, changes: AccessPointChanges, since: datetime | None, undo: dict[str, Any]
) -> list[list[Any]]:
    names = access_points.free_names(floor.site)

    def add(x: float, y: float, **more: Any) -> AccessPoint:
        return floor.access_points.create(name=next(names), x=x, y=y, **more)

    listed = [known or add(*spot, planned=True, new_since=since) for spot, known in changes.to_install]
    undo["planned"] = [each.pk for each, (_, known) in zip(listed, changes.to_install, strict=True) if not known]
    undo["recorded"] = [add(*spot).pk for spot in changes.recorded]
    undo["moved"] = [[each.x, each.y, each.pk] for each, _ in changes.moved]
    undo["deleted"] = [[each.x, each.y, each.pk, each.name, _text(each.new_since)] for each in changes.deleted]
    for each, (x, y) in changes.moved:
        floor.access_points.filter(pk=each.pk).update(x=x, y=y)
    floor.access_points.filter(pk__in=_ids(changes.deleted)).delete()
    return [[each.x, each.y, each.pk] for each in listed]


class Reversal:
    """What undoing the floor's latest plan would do, given all that has happened since."""

    def __init__(self, acceptance: Acceptance) -> None:
        self.acceptance, self.floor, self.record = acceptance, acceptance.floor, acceptance.undo
        floor, spare = self.floor, unscanned(self.floor)
        added = list(floor.points.filter(pk__in=self._recorded("added_points")))
        self.deleted = [point for point in added if point.pk in spare]
        self.back = list(floor.points.filter(pk__in=self._recorded("retired"), retired_at__isnull=False))
        self.returning = len(self.back) + len(self._recorded("deleted_points"))
        surveyed = [point for point in added if point.pk not in spare and not point.retired_at]
        # Beside the points that return, they would be a second grid.
        self.retired, self.staying = (surveyed, []) if self.returning else ([], surveyed)
        own = floor.access_points.filter(pk__in=self._recorded("planned") + self._recorded("recorded"))
        self.unplanned = list(own.filter(sources=None).exclude(pk__in=self._recorded("planned"), planned=False))
        self.installed = [each for each in own if each not in self.unplanned]
        self.earlier = floor.acceptances.filter(pk__lt=acceptance.pk).last()

    def _recorded(self, name: str) -> list[Any]:
        return list(self.record.get(name, ()))

    @property
    def lines(self) -> list[str]:
        effects = (
            (len(self.deleted), "point", "with no scans will be deleted"),
            (len(self.staying), "surveyed point", "will stay"),
            (len(self.retired), "surveyed point", "will be retired, and no scan lost"),
            (self.returning, "earlier point", "will come back"),
            (len(self._recorded("reinstated")), "point", "will be retired again"),
            (len(self.unplanned), "access point", "will leave the floor’s page"),
            (len(self.installed), "access point", "will stay, being installed or given a BSSID"),
            (len(self._recorded("deleted")), "access point", "of the earlier plan will be planned again"),
            (len(self._recorded("moved")), "access point", "will move back"),
            (len(self._recorded("added_walls")), "wall", "will be removed"),
            (len(self._recorded("removed_walls")), "wall", "will come back"),
        )
        return [f"{counted(count, noun)} {effect}." for count, noun, effect in effects if count]

    def carry_out(self) -> None:
        self._restore_points()
        floor = self.floor
        floor.access_points.filter(pk__in=_ids(self.unplanned)).delete()
        for x, y, pk in self._recorded("moved"):
            floor.access_points.filter(pk=pk).update(x=x, y=y)
        for x, y, pk, name, since in self._recorded("deleted"):
            floor.access_points.create(pk=pk, name=name, x=x, y=y, planned=True, new_since=since)
        added = self._recorded("added_walls")
        floor.walls = [wall for wall in floor.walls if wall not in added]
        floor.walls += [wall for wall in self._recorded("removed_walls") if wall not in floor.walls]
        floor.outline, floor.survey_plan = self.record.get("outline", []), self.record.get("survey_plan", {})
        floor.save(update_fields=["walls", "outline", "survey_plan"])

    def _restore_points(self) -> None:
        floor = self.floor
        floor.points.filter(pk__in=_ids(self.deleted)).delete()
        taken = {name.casefold() for name in floor.points.values_list("name", flat=True)}
        deleted = self._recorded("deleted_points")
        free = (name for name in points.free_names(floor.site) if all(name != row[3] for row in deleted))
        Point.objects.bulk_create(
            Point(pk=pk, floor=floor, name=next(free) if name.casefold() in taken else name, x=x, y=y, planned=True)
            for x, y, pk, name in deleted
        )
        set_retired(floor, _ids(self.back), False)
        set_retired(floor, _ids(self.retired), True)
        there = set(floor.points.values_list("pk", flat=True))
        for pk, retired_at, successor in self._recorded("reinstated"):
            floor.points.filter(pk=pk).update(
                retired_at=retired_at, successor=successor if successor in there else None
            )
        appoint_successors(floor)


@transaction.atomic
def undo(floor: Floor, acceptance_id: str, actor: object) -> Acceptance:
    lock_site(floor.site)
    acceptance = Acceptance.objects.filter(floor=floor).last()
    if acceptance is None or str(acceptance.pk) != acceptance_id:
        raise InputError("That plan has been undone or replaced meanwhile, so nothing was changed.")
    Reversal(acceptance).carry_out()
    acceptance.delete()
    if scenario := acceptance.scenario:
        earlier = scenario.acceptances.values_list("accepted_at", flat=True).last()
        # The new revision keeps a preview from before from accepting it again.
        Scenario.objects.filter(pk=scenario.pk).update(accepted_at=earlier, revision=F("revision") + 1)
    audit.record(floor.site, actor, f"Undid the plan “{acceptance}” on {floor}")
    site_changed(floor.site)
    return acceptance


def _ids(rows: Any) -> list[int]:
    return [row.pk for row in rows]


def _text(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
