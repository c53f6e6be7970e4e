"""Accepting a scenario."""

from itertools import count
from math import dist

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from guideline import parts, scenarios
from guideline.models import Scenario
from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from surveys.models import Point, Scan

SAME_POINT_M = 0.5


def superseded_points(scenario: Scenario) -> QuerySet[Point]:
    """The points that an earlier accepted scenario created on this floor, and that nobody has surveyed."""
    earlier = scenario.floor.scenarios.filter(accepted_at__isnull=False).values_list("created_points", flat=True)
    created = [pk for ids in earlier for pk in ids]
    scans = Scan.objects.filter(Q(point__in=created) | Q(surveyed_point__in=created))
    used = {pk for pair in scans.values_list("point", "surveyed_point").distinct() for pk in pair}
    return scenario.floor.points.filter(pk__in=set(created) - used)


def accept(scenario: Scenario, actor: object) -> int:
    """Freeze the scenario and give the floor the calibration points that it lacks. Returns how many are new."""
    with transaction.atomic():
        lock_site(scenario.floor.site)
        scenario = scenarios.editable(scenario)
        work, floor = parts.Work(scenario), scenario.floor
        if work.unfinished:
            raise InputError("The forecast is not finished. Accept the scenario when it is.")
        superseded_points(scenario).delete()
        floor.scenarios.update(accepted_at=None, point_names=[], created_points=[])
        new: list[Point] = []
        if scenario.evidence is None:
            taken = {name.casefold() for name in floor.points.values_list("name", flat=True)}
            free_names = (f"P{number}" for number in count(1) if f"p{number}" not in taken)
            there = list(floor.points.filter(calibration=True, removed=False, x__isnull=False, y__isnull=False))
            scenario.point_names = []
            for _, x, y, _ in work.results["forecast"]["points"]:
                point = next((old for old in there if dist((old.x or 0, old.y or 0), (x, y)) < SAME_POINT_M), None)
                if point is None:
                    new.append(point := Point(floor=floor, name=next(free_names), x=x, y=y))
                scenario.point_names.append(point.name)
        scenario.created_points = [point.pk for point in Point.objects.bulk_create(new)]
        scenario.accepted_at = timezone.now()
        scenario.save()
        audit.record(floor.site, actor, f"Accepted the scenario “{scenario.name}”, adding {len(new)} points to {floor}")
    return len(new)
