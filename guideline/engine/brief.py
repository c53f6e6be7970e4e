"""What a planner asks for: the target, the floor as drawn, and the prices. It is stored as JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from guideline.engine import geometry
from guideline.engine.goal import Goal
from guideline.engine.layout import FloorLayout
from guideline.engine.limits import require_between
from guideline.engine.propagation import MATERIALS, Floats, Wall
from invrss_site.errors import InputError
from localization.engine.counts import DISTANCE, POINT, ZONE
from localization.engine.names import DEFAULT_METHOD
from localization.engine.scoring import TARGET_M
from surveys import outlines

# Version 1 counted the scans that found the right calibration point, a test that fewer points make easier.
VERSION = 2
MAX_POINTS, MAX_WALLS, MAX_CORNERS, MAX_ACCESS_POINTS = 20_000, 500, 200, 500
MAX_SPAN_M, MAX_COORDINATE_M = 1000, 1e8
MAX_MONTHS_AHEAD = 12
WALL_CLEARANCE_M = 0.5
# An access point on an outer wall is often drawn a little outside it.
OUTLINE_SLACK_M = 0.5
DRAWN = ("outline", "walls", "existing", "added")
SURVEY = ("walked", "spacing_m", "scans")

THROTTLED_SCAN_S = 30  # Android allows an app 4 scans in 2 minutes
FREE_SCAN_S = 4
WALK_S = 30


@dataclass(frozen=True)
class PlanInputs:
    outline: list[list[float]]
    walls: list[list[Any]] = field(default_factory=list)  # x1, y1, x2, y2, material
    existing: list[list[float]] = field(default_factory=list)
    added: list[list[float]] = field(default_factory=list)
    surveyed: bool = False
    whole_floor: bool = False  # judge a surveyed floor also where no survey has been
    measure: str = DISTANCE
    target_m: float = TARGET_M
    target: float = 0.9
    zones: list[list[Any]] = field(default_factory=list)  # name and corners, where the measure needs them
    walked: bool = False
    spacing_m: float | None = 4.0  # between points or walked lines; None keeps to a surveyed floor's own places
    scans: int = 20
    resurvey: bool = False  # survey those places again, even with no access point added
    open_choices: list[str] = field(default_factory=list)  # those of SURVEY that a suggestion may set
    method: str = DEFAULT_METHOD
    neighbours: int = 0
    unplaced: int = 0
    months_ahead: int = 0  # of a surveyed floor, after its latest survey
    most_added: int = 100
    throttled: bool = True
    access_point_price: float = 200.0
    hour_price: float = 50.0
    version: int = VERSION

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> PlanInputs:
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        return cls(**{"measure": POINT, **known})

    @property
    def former(self) -> bool:
        """An earlier release stored it, and its results count the right point."""
        return self.version < VERSION

    @property
    def rooms(self) -> bool:
        """The floor's places are names with no position, so there is nothing to draw or simulate."""
        return self.measure == POINT and not self.former

    @property
    def goal(self) -> Goal:
        return Goal(self.measure, self.target_m, [spots(corners) for _, corners in self.zones])

    @property
    def goal_words(self) -> str:
        """Completes "placed"."""
        if self.measure == POINT:
            return "in the right room" if self.rooms else "at the right point"
        return "in the right zone" if self.measure == ZONE else f"within {self.target_m:g} m"

    @property
    def building(self) -> FloorLayout:
        walls = [Wall(*wall) for wall in self.walls]
        undrawn = (0, 0) if self.surveyed else (self.neighbours, self.unplaced)
        return FloorLayout(spots(self.outline), walls, self.counted(self.existing), *undrawn)

    def inside(self, rows: list[list[float]]) -> NDArray[np.bool_]:
        return np.asarray(shapely.dwithin(shapely.Polygon(self.outline), shapely.points(spots(rows)), OUTLINE_SLACK_M))

    def counted(self, rows: list[list[float]]) -> Floats:
        """The access points that lie inside the outline."""
        return spots(rows)[self.inside(rows)]

    def grid(self, spacing_m: float | None = None) -> Floats:
        """Calibration points over the whole outline."""
        outline, spacing_m = spots(self.outline), spacing_m or self.spacing_m
        if spacing_m is None:
            raise InputError("Give the distance between calibration points.")
        # Judged by the area, so that an absurd grid is never built.
        if (count := geometry.area(outline) / spacing_m**2) > MAX_POINTS:
            raise InputError(
                f"Points {spacing_m:g} m apart make about {count:,.0f} points here, and one scenario holds "
                f"{MAX_POINTS:,}. Choose a wider spacing, or plan the floor in parts."
            )
        if len(points := outlines.grid(outline, spacing_m)) < 2:
            raise InputError(f"The outline holds fewer than two points {spacing_m:g} m apart. Choose a closer spacing.")
        return points

    def off_walls(self, points: Floats) -> Floats:
        moved = geometry.off_walls(points, self.building.walls, WALL_CLEARANCE_M)
        return np.where(outlines.inside(moved, spots(self.outline))[:, None], moved, points)

    def standing_hours(self, points: int, scans: float) -> float:
        return points * (scans * (THROTTLED_SCAN_S if self.throttled else FREE_SCAN_S) + WALK_S) / 3600

    def cost(self, added: int, hours: float) -> float:
        return added * self.access_point_price + hours * self.hour_price

    def check(self) -> None:
        require_between("The target", self.target, 0.01, 1)
        require_between("The target distance", self.target_m, 0.1, 1000)
        require_between("The number of access points nearby", self.neighbours, 0, MAX_ACCESS_POINTS)
        require_between("The number of access points in unknown places", self.unplaced, 0, MAX_ACCESS_POINTS)
        require_between("The number of months ahead", self.months_ahead, 0, MAX_MONTHS_AHEAD)
        require_between("The most access points to add", self.most_added, 0, MAX_ACCESS_POINTS)
        require_between("The number of scans at a point", self.scans, 1, 100)
        if self.rooms:
            return
        _check_outline(self.outline)
        _check_rows("walls", self.walls, MAX_WALLS, 5)
        if not all(isinstance(wall[4], str) and wall[4] in MATERIALS for wall in self.walls):
            raise InputError(f"A wall's material must be one of {', '.join(MATERIALS)}.")
        _check_rows("existing access points", self.existing, MAX_ACCESS_POINTS)
        _check_rows("added access points", self.added, MAX_ACCESS_POINTS)
        if self.spacing_m is not None:
            require_between("The distance between points", self.spacing_m, 0.5, 100)
        if self.spacing_m is not None or self.whole_floor or not self.surveyed:
            self.grid()


def spots(rows: list[list[float]]) -> Floats:
    return np.array(rows, float).reshape(-1, 2)


def _check_rows(name: str, rows: Any, most: int, width: int = 2) -> None:
    if not isinstance(rows, list) or not all(isinstance(row, list) and len(row) == width for row in rows):
        raise InputError(f"The {name} could not be read. Reload the page and try again.")
    if len(rows) > most:
        raise InputError(f"A scenario holds at most {most} {name}, not {len(rows):,}.")
    if not all(type(value) in (int, float) and abs(value) <= MAX_COORDINATE_M for row in rows for value in row[:4]):
        raise InputError(f"The positions of the {name} must be numbers, in metres.")


def _check_outline(corners: Any) -> None:
    _check_rows("outline corners", corners, MAX_CORNERS)
    if len(corners) < 3:
        raise InputError("The outline needs at least three corners.")
    outline = spots(corners)
    span = np.ptp(outline, axis=0)
    require_between("The floor's length in metres", span.max(), 2, MAX_SPAN_M)
    if geometry.crosses_itself(outline):
        raise InputError("The outline crosses itself. Place its corners in order around the floor.")
    if geometry.area(outline) < max(4, span.prod() / 50):
        raise InputError("The outline is too thin to hold calibration points.")
