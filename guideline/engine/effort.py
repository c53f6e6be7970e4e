"""How thoroughly a floor is surveyed, as a plan and as it looks from each spot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from guideline.engine.propagation import Floats

STANDING, WALKED, CROWDSOURCED = KINDS = "standing", "walked", "crowdsourced"
WALKED_STEP_M = 3.0  # between the scans of a phone that scans freely, at an easy pace
MEAN_GAP = 0.383  # from anywhere in a square of side 1 to its nearest corner
GAP_AMONG = 0.45  # of the way from a surveyed spot to its second neighbour: grids give a little less, scatter more
ONE_SPOT_M, AT_POINT_M = 0.5, 0.1
USUAL_SCANS = 10
# Among spots scattered at random, the far tenth's gaps to a neighbour are 4.7 times the close tenth's.
A_CROWD, BUNCHED = 100, 6.5


class Coverage(NamedTuple):
    """A survey, seen from where people stand. Distances are in metres, one for all spots or one for each.

    `gap_m` leads to the nearest surveyed spot and `spacing_m` to the fourth nearest. For someone who stands on a
    surveyed point, `margin_m` leads to the next one; elsewhere it is 0.
    """

    gap_m: Floats | float
    spacing_m: Floats | float
    margin_m: Floats | float
    scans: float
    kind: str
    least_stray: float = 0.0  # the share of a moving survey's stray answers that a standing one would keep

    @classmethod
    def of(cls, points: Floats, spots: Floats, scans: float, kind: str, beyond_m: float = 0.0) -> Coverage:
        """With `beyond_m`, the points that near to each spot are taken to be left out."""
        nearest = _nearest(points, spots, beyond_m)
        on_point = (nearest[:, 0] < AT_POINT_M) & (kind == STANDING)
        spacing = np.where(on_point, nearest[:, 4], nearest[:, 3])
        return cls(nearest[:, 0], spacing, nearest[:, 1] * on_point, scans, kind)

    @classmethod
    def among(cls, points: Floats, around: Floats, scans: float, kind: str) -> Coverage:
        """For people who stand anywhere between the points, near each of those in `around`."""
        nearest = _nearest(points, around)
        return cls(GAP_AMONG * nearest[:, 2], nearest[:, 4], 0.0, scans, kind)


@dataclass(frozen=True)
class Effort:
    """Points `spacing_m` apart with `scans` at each, or walks along lanes that far apart."""

    spacing_m: float = 4.0
    scans: int = USUAL_SCANS
    kind: str = STANDING

    @property
    def coverage(self) -> Coverage:
        along = min(WALKED_STEP_M, self.spacing_m) if self.kind == WALKED else self.spacing_m
        gap = MEAN_GAP * ((self.spacing_m**2 + along**2) / 2) ** 0.5
        return Coverage(
            gap, (self.spacing_m * along) ** 0.5, 0.0, self.scans if self.kind == STANDING else 1, self.kind
        )


def distinct_spots(positions: Floats) -> Floats:
    """One of the positions in each small square, since repeats and a slow walk add no new place."""
    positions = np.unique(positions[np.isfinite(positions).all(axis=1)], axis=0)
    return positions[np.sort(np.unique(np.floor(positions / ONE_SPOT_M), axis=0, return_index=True)[1])]


def survey_kind(floors: Sequence[Floats], walked: bool = False) -> str:
    """From the positions of each floor's scans. Surveyors spread theirs out, while a crowd's bunch up."""
    distinct = [np.unique(positions[np.isfinite(positions).all(axis=1)].round(2), axis=0) for positions in floors]
    gaps = np.concatenate([_nearest(points, points)[:, 1] for points in distinct])
    close, far = np.quantile(gaps, [0.1, 0.9])
    return WALKED if walked else CROWDSOURCED if len(gaps) >= A_CROWD and far > BUNCHED * close else STANDING


def _nearest(points: Floats, spots: Floats, beyond_m: float = 0.0) -> Floats:
    """The distances to the five nearest points. Where there are fewer, the furthest is repeated."""
    tree = KDTree(points)
    skipped = tree.query_ball_point(spots, beyond_m, return_length=True) if beyond_m else np.zeros(len(spots), int)
    rank = np.minimum(skipped[:, None] + np.arange(5), len(points) - 1)
    return np.take_along_axis(tree.query(spots, np.arange(rank.max(initial=0) + 1) + 1)[0], rank, axis=1)
