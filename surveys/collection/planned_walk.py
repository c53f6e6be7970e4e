"""The walk that an accepted plan asks for, as spots that scans should come near."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from surveys.models import Floor
from surveys.placing import WALK_GRID_M


@dataclass(frozen=True, eq=False)
class Walk:
    lines: list[list[list[float]]]
    spots: NDArray[np.float64]

    @classmethod
    def planned_on(cls, floor: Floor) -> Walk | None:
        """A plan that gives no lines asks for the ways that were surveyed before."""
        if (lines := floor.survey_plan.get("route")) is None:
            return None
        shapes = [shapely.LineString(line) if line[1:] else shapely.Point(line[0]) for line in lines if line]
        spots: Any = shapely.get_coordinates(shapely.segmentize(shapes, WALK_GRID_M))
        if not lines:
            spots = floor.points.to_survey().filter(x__isnull=False).values_list("x", "y")
        return cls(lines, np.array(list(spots), float).reshape(-1, 2).round(2)) if len(spots) else None

    def covered(self, positions: NDArray[np.float64]) -> list[int]:
        """The numbers of the spots that have a scan within reach."""
        return np.flatnonzero(KDTree(positions).query(self.spots)[0] <= WALK_GRID_M).tolist()

    def to_json(self) -> dict[str, Any]:
        return {"lines": self.lines, "spots": self.spots.tolist(), "reach": WALK_GRID_M}
