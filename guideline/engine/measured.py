"""What a floor's real scans show, small enough to keep, and whether it is enough to plan from."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from guideline.engine import trials
from guideline.engine.effort import STANDING, WALKED
from guideline.engine.propagation import Floats
from invrss_site.errors import InputError
from localization.engine.evaluating import self_test
from localization.engine.locators import make_locator
from localization.engine.names import DEFAULT_METHOD
from localization.engine.radio_map import build_map
from surveys.scans import Scans

FEWEST_SPOTS, FEWEST_SCANS = 10, 30


class Evidence(NamedTuple):
    """`lacks` is "survey", "check" or empty. `covered` is the share of the outline that the survey came near."""

    lacks: str
    surveyed_spots: int
    tested_spots: int
    tested_scans: int
    covered: float
    unsurveyed: Floats


@dataclass(frozen=True, eq=False)
class Measured:
    """`points` are the surveyed positions. `tested` and `error_m` have one entry for each scan that was located."""

    points: Floats
    tested: Floats
    error_m: Floats
    scans: float
    kind: str
    checked: bool

    def to_json(self) -> dict[str, Any]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in found.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Measured:
        found: dict[str, Any] = {
            name: np.array(each) if isinstance(each, list) else each for name, each in stored.items()
        }
        return cls(**found | {"tested": found["tested"].reshape(-1, 2)})

    def evidence(self, spots: Floats, reach_m: float) -> Evidence:
        far = KDTree(self.points).query(spots)[0] > reach_m
        surveyed, tested = (len(np.unique(np.round(each), axis=0)) for each in (self.points, self.tested))
        few_tests = tested < FEWEST_SPOTS or len(self.tested) < FEWEST_SCANS
        lacks = "survey" if surveyed < FEWEST_SPOTS else "check" if few_tests else ""
        return Evidence(lacks, surveyed, tested, len(self.tested), float(1 - far.mean()), spots[far])


def measure(calibration: Scans, checks: Scans | None = None, method: str = DEFAULT_METHOD) -> Measured:
    """Locate one floor's checks, wherever they were taken. With none, the map's own self-test stands in."""
    fingerprints = build_map(calibration)
    points = fingerprints.xy[np.isfinite(fingerprints.xy).all(axis=1)]
    if not len(points):
        raise InputError("This floor's points have no positions. Place them on the plan first.")
    if checks is not None and len(checks):
        found, checked = trials.outcomes(make_locator(fingerprints, method), checks), True
    else:
        found, checked = self_test(fingerprints)[1], False
    found = found.take(np.isfinite(found.error_m))
    kind = WALKED if np.mean(calibration.walk != "") > 0.5 else STANDING
    scans = float(np.median(fingerprints.scan_counts))
    return Measured(points, found.xy, found.error_m.astype(float), scans, kind, checked)
