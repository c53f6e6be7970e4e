"""What a floor's real scans show, small enough to keep, and whether it is enough to plan from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from guideline.engine import trials
from guideline.engine.effort import STANDING, Coverage, distinct_spots, survey_kind
from guideline.engine.propagation import Floats
from guideline.engine.radios import find_access_points
from invrss_site.errors import InputError
from localization.engine.evaluating import self_test
from localization.engine.locators import make_locator
from localization.engine.methods.graded.self_test import PATCH_M
from localization.engine.names import DEFAULT_METHOD
from localization.engine.radio_map import build_map
from surveys.scans import Scans

# With fewer, the mean error of a floor is itself in doubt by a third or more.
FEWEST_SPOTS, FEWEST_SCANS = 10, 30
FEWEST_ON_A_SMALL_FLOOR, WELL_COVERED = 4, 0.8
LEAST_REACH_M, MOST_REACH_M = 3.0, 8.0
TESTED_WITHIN_M, LEAST_TESTED_SHARE = 10.0, 1 / 3
# Checks in so many squares of that side are no longer of one corner, however large the floor.
ENOUGH_SQUARES = 15
COLUMNS = {"points": 2, "tested": 2, "access_points": 3}


class Sufficiency(NamedTuple):
    """`lacks` is "survey", "check" or empty. `covered` is the share of the outline that the survey came near."""

    lacks: str
    surveyed_spots: int
    tested_spots: int
    tested_scans: int
    covered: float
    unsurveyed: Floats


@dataclass(frozen=True, eq=False)
class Measured:
    """`points` are the surveyed positions. `tested` and `error_m` have one entry for each scan that was located.

    `access_points` has the x, y and number of radios of each that seems to hang on the floor, and `neighbours` counts
    the other radios heard. `checked` is false where the map's self-test stands in for checks; the map then lacked
    the points within `left_out_m` of each tested scan.
    """

    points: Floats
    tested: Floats
    error_m: Floats
    access_points: Floats
    neighbours: int
    scans: float
    kind: str
    checked: bool
    left_out_m: float

    def to_json(self) -> dict[str, Any]:
        return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Measured:
        tables: dict[str, Any] = {name: np.reshape(stored[name], (-1, width)) for name, width in COLUMNS.items()}
        tables["error_m"] = np.array(stored["error_m"])
        return cls(**stored | tables)

    def coverage(self, spots: Floats, beyond_m: float = 0.0) -> Coverage:
        return Coverage.of(self.points, spots, self.scans, self.kind, beyond_m)

    def near(self, spots: Floats, positions: Floats) -> NDArray[np.bool_]:
        """Whether each spot is as near to one of `positions` as a spot between the surveyed points would be."""
        gap = np.median(Coverage.among(self.points, self.points, self.scans, self.kind).gap_m)
        return KDTree(positions).query(spots)[0] <= np.clip(1.7 * gap, LEAST_REACH_M, MOST_REACH_M)

    def covers(self, spots: Floats) -> NDArray[np.bool_]:
        return KDTree(self.points).query(spots)[0] <= MOST_REACH_M

    @property
    def strayed(self) -> float:
        """The share of the tested scans that were taken where nobody had surveyed."""
        return float(1 - self.covers(self.tested).mean()) if len(self.tested) else 0.0

    @property
    def _tested_in_a_corner(self) -> bool:
        share = np.mean(KDTree(self.tested).query(self.points)[0] <= TESTED_WITHIN_M)
        squares = np.unique(self.tested // TESTED_WITHIN_M, axis=0)
        return bool(share < LEAST_TESTED_SHARE and len(squares) < ENOUGH_SQUARES)

    def evidence(self, spots: Floats) -> Sufficiency:
        near, tested = self.near(spots, self.points), distinct_spots(self.tested)
        surveyed, covered, lacks = len(self.points), float(near.mean()), ""
        enough = FEWEST_ON_A_SMALL_FLOOR if covered >= WELL_COVERED else FEWEST_SPOTS
        if surveyed < enough or (surveyed < FEWEST_SPOTS and surveyed * self.scans < FEWEST_SCANS):
            lacks = "survey"
        elif len(tested) < min(FEWEST_SPOTS, surveyed) or len(self.tested) < FEWEST_SCANS or self._tested_in_a_corner:
            lacks = "check"
        return Sufficiency(lacks, surveyed, len(tested), len(self.tested), covered, spots[~near])


def measure(calibration: Scans, checks: Scans | None = None, method: str = DEFAULT_METHOD) -> Measured:
    """Locate one floor's checks, wherever they were taken. With none, the map's own self-test stands in."""
    fingerprints = build_map(calibration)
    positions = np.column_stack([calibration.x, calibration.y])
    points = distinct_spots(positions)
    if not len(points):
        raise InputError("This floor's points have no positions. Place them on the plan first.")
    if checks is not None and len(checks):
        found, checked = trials.outcomes(make_locator(fingerprints, method), checks), True
    else:
        found, checked = self_test(fingerprints)[1], False
    found = found.take(np.isfinite(found.error_m))
    boxes, faint = find_access_points(fingerprints)
    table = np.reshape([(box.x, box.y, len(box.radios)) for box in boxes], (-1, 3))
    kind = survey_kind([positions], walked=np.mean(calibration.walk != "") > 0.5)
    scans = float(np.median(fingerprints.scan_counts)) if kind == STANDING else 1.0
    left_out_m = 0.0 if checked or 2 * found.counted.sum() > len(found.truth) else PATCH_M / 2
    error_m = found.error_m.astype(float).round(2)
    return Measured(points, found.xy, error_m, table, len(faint), scans, kind, checked, left_out_m)
