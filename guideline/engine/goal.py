"""What a floor is judged by, and at which spots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from guideline.engine import geometry
from guideline.engine.propagation import Floats
from localization.engine.counts import DISTANCE, POINT, ZONE
from localization.engine.scoring import TARGET_M, Outcomes
from surveys import outlines

SPOTS, FINEST_CELL_M = 600, 0.5
BEARINGS = 12
STEPS_M = np.geomspace(0.2, 100, 36)


@dataclass(frozen=True, eq=False)
class Goal:
    """Within `metres`, in the right one of `zones`, or nearest to the right one of `points`.

    The zones and points are the site's own, and stay the same whatever survey is planned. A floor that lacks them is
    judged in metres.
    """

    measure: str = DISTANCE
    metres: float = TARGET_M
    zones: Sequence[Floats] = ()
    points: Floats = field(default_factory=lambda: np.zeros((0, 2)))

    @property
    def by_zone(self) -> bool:
        return self.measure == ZONE and len(self.zones) > 0

    @property
    def by_point(self) -> bool:
        return self.measure == POINT and len(self.points) > 1

    def spots(self, outline: Floats, share: float = 1.0) -> tuple[Floats, float]:
        """Where people stand, as the centres of equal squares over the outline or its zones; and a square's side.

        The squares are smaller where only a `share` of them will be used.
        """
        area = geometry.area(outline)
        if self.by_zone:
            area = min(area, sum(map(geometry.area, self.zones)))
        # A few small zones on a large floor must not make the grid huge.
        cell_m = max((max(area * share, np.ptp(outline, axis=0).prod() / 200) / SPOTS) ** 0.5, FINEST_CELL_M)
        spots = outlines.grid(outline, cell_m)
        if self.by_zone and (zoned := self._place(spots) >= 0).any():
            spots = spots[zoned]
        return (spots if len(spots) else outline.mean(axis=0, keepdims=True)), float(cell_m)

    def stands(self, spots: Floats) -> Floats:
        """Whoever asks for the right point stands at one, so the nearest speaks for each spot."""
        return self.points[self._place(spots)] if self.by_point else spots

    def leeway(self, spots: Floats, outline: Floats) -> Floats:
        """How far an answer may stray from each spot and still be right, as (spots, bearings) in metres."""
        if self.by_point:  # wrong answers lie towards the neighbouring points
            return KDTree(self.points).query(spots, [2, min(3, len(self.points))])[0] / 2
        if not self.by_zone:
            return np.full((len(spots), 1), self.metres)
        angles = (np.arange(BEARINGS) + 0.5) * 2 * np.pi / BEARINGS
        rays = np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * STEPS_M[:, None]
        probes = (spots[:, None, None] + rays).reshape(-1, 2)
        shape = len(spots), BEARINGS, len(STEPS_M)
        elsewhere = self._place(probes).reshape(shape) != self._place(spots)[:, None, None]
        # No answer lies beyond the floor, so an outer wall is no way to be wrong.
        wrong = elsewhere & shapely.contains_xy(shapely.Polygon(outline), probes).reshape(shape)
        between_steps = (STEPS_M[0] / STEPS_M[1]) ** 0.5
        return np.where(wrong.any(axis=2), STEPS_M[wrong.argmax(axis=2)] * between_steps, np.inf)

    def met(self, outcomes: Outcomes) -> NDArray[np.bool_]:
        """Whether each real scan met the goal. Scans without a position can only be judged by their point's name."""
        placed = np.isfinite(outcomes.error_m)
        if not (self.by_zone or self.by_point):
            right = outcomes.error_m <= self.metres
        else:
            true, found = (np.nan_to_num(xy) for xy in (outcomes.xy, outcomes.xy + outcomes.offset))
            right = self._place(true) == self._place(found)
        return np.where(placed, right & outcomes.right_floor, outcomes.correct)

    def _place(self, spots: Floats) -> NDArray[np.intp]:
        """The nearest point, or the smallest zone that holds each spot, with -1 for none."""
        if self.by_point:
            return KDTree(self.points).query(spots)[1]
        place, (x, y) = np.full(len(spots), -1), spots.T.copy()
        for index in np.argsort([-geometry.area(zone) for zone in self.zones]):
            (left, bottom), (right, top) = self.zones[index].min(axis=0), self.zones[index].max(axis=0)
            near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
            place[near[shapely.intersects_xy(shapely.Polygon(self.zones[index]), x[near], y[near])]] = index
        return place
