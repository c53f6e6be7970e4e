"""Guards on the tracking figures in docs/benchmarks.md, from the real walks."""

import numpy as np
import pytest

from benchmarks import cases
from benchmarks.tracking import outcomes
from benchmarks.tracks import recorded
from localization.engine.radio_map import build_map
from localization.engine.tracking.following import FITTED
from tests.needs import shared_path


def tracked(name, constants=FITTED):
    shared_path("data", "buildings", "cases.json")
    calibration, checks = cases.named(name)
    return outcomes([recorded(build_map(calibration), checks)], constants)


@pytest.mark.parametrize(("name", "most_m"), [("robot", 1.25), ("mall", 12.0)])
def test_walks_are_followed_closely_with_a_true_radius(name, most_m):
    found = tracked(name)
    assert found["error"].mean() <= most_m
    assert 0.84 <= np.nanmean(found["holds"]) <= 0.97
    assert np.nanmean(found["changed"]) <= 0.02


def test_a_still_phone_keeps_its_room_and_is_right_more_often():
    found = tracked("rooms")
    assert np.nanmean(found["changed"]) <= 0.04
    assert found["right"].mean() > tracked("rooms", None)["right"].mean()
