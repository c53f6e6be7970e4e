"""What a plan starts from: all that the site already knows of a floor."""

from dataclasses import replace
from math import dist
from typing import Any

import numpy as np
from django.db.models import Max, Min

from guideline.engine import geometry
from guideline.engine.brief import MAX_ACCESS_POINTS, MAX_WALLS, SURVEY, PlanInputs
from guideline.engine.propagation import MATERIALS
from guideline.models import Scenario
from localization.engine.counts import DISTANCE, POINT, ZONE
from surveys.models import Floor, Scan, Site

AROUND_POINTS_M = 2.0
KEPT_FROM_LAST = ("access_point_price", "hour_price", "throttled")


def for_site(site: Site) -> PlanInputs:
    """With the site's target, and the prices of its latest scenario. The survey is the planner's to choose."""
    last = Scenario.objects.filter(floor__site=site).values_list("brief", flat=True).first() or {}
    prices = {name: last[name] for name in KEPT_FROM_LAST if name in last}
    target = max(site.target_success, 0.01)
    return PlanInputs([], target=target, target_m=site.target_m, open_choices=list(SURVEY), **prices)


def for_floor(floor: Floor, surveyed: bool, whole_floor: bool = False) -> PlanInputs:
    brief = replace(for_site(floor.site), surveyed=surveyed, whole_floor=surveyed and whole_floor)
    if surveyed and not whole_floor:
        brief = replace(brief, spacing_m=None)
        if _bounds(floor) is None:
            return replace(brief, measure=POINT)
    return with_zones(replace(brief, outline=known_outline(floor) or [], measure=site_measure(floor)), floor)


def site_measure(floor: Floor) -> str:
    """Never the right point, which a plan could meet by having fewer points."""
    return ZONE if floor.site.measure == ZONE and floor.zones.exists() else DISTANCE


def with_zones(brief: PlanInputs, floor: Floor) -> PlanInputs:
    """With the floor's zones as they are now. A floor that has lost them all is judged in metres."""
    if brief.measure != ZONE:
        return replace(brief, zones=[])
    zones = [[name, rings[0]] for name, polygons in floor.zones.values_list("name", "polygons") for rings in polygons]
    return replace(brief, zones=zones, measure=ZONE if zones else DISTANCE)


def with_fixtures(brief: PlanInputs, floor: Floor) -> PlanInputs:
    """With the floor's walls and access points. Those that are planned and not yet installed count as added."""

    def placed(planned: bool) -> list[list[float]]:
        return [
            [x, y] for x, y in floor.access_points.filter(planned=planned).values_list("x", "y")[:MAX_ACCESS_POINTS]
        ]

    if brief.rooms:
        return brief
    return replace(brief, walls=brief.walls or known_walls(floor), existing=placed(False), added=placed(True))


def known_outline(floor: Floor) -> list[list[float]] | None:
    """Its own outline, or the plan's edges, or a box around its points and scans."""
    if floor.outline:
        return list(floor.outline)
    if floor.extent:
        return picture_edge(floor)
    if (bounds := _bounds(floor)) is None:
        return None
    return geometry.rectangle(*(bounds + AROUND_POINTS_M * np.array([-1, -1, 1, 1]))).round(2).tolist()


def picture_edge(floor: Floor) -> list[list[float]] | None:
    return geometry.rectangle(*floor.extent).round(2).tolist() if floor.extent else None


def known_walls(floor: Floor) -> list[list[Any]]:
    """The longest that a scenario holds, each of the material that its type names, or else of the nearest loss."""

    def material(kind: str, loss_db: float) -> str:
        named = (name for name in MATERIALS if name in kind.lower())
        return next(named, min(MATERIALS, key=lambda name: abs(MATERIALS[name] - loss_db)))

    longest = sorted(floor.walls, key=lambda wall: -dist(wall[:2], wall[2:4]))[:MAX_WALLS]
    return [[*wall[:4], material(*wall[4:])] for wall in longest if wall[:2] != wall[2:4]]


def _bounds(floor: Floor) -> Any:
    """Left, bottom, right and top of all that has a position."""
    in_use = Scan.objects.filter(floor=floor, point=None, excluded=False, session__withdrawn=False)
    found = (
        rows.aggregate(Min("x"), Min("y"), Max("x"), Max("y")) for rows in (floor.points.filter(removed=False), in_use)
    )
    corners = np.array([list(each.values()) for each in found], float).reshape(-1, 2)
    corners = corners[np.isfinite(corners).all(axis=1)]
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)]) if len(corners) else None
