import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import cases
from guideline.engine import geometry, propagation, trials
from guideline.engine.effort import KINDS, WALKED, Effort
from guideline.engine.forecasters import NewFloor, SurveyedFloor
from guideline.engine.goal import Goal
from guideline.engine.layout import FloorLayout
from guideline.engine.measured import Measured, measure
from guideline.engine.propagation import Channel, Disturbance, Wall
from surveys import outlines
from tests.needs import shared_path

OUTLINE = geometry.rectangle(0, 0, 40, 20)
HALL = FloorLayout(OUTLINE)
SIX = geometry.even_grid(6, 40, 20)
POINTS = outlines.grid(OUTLINE, 4)
ROOMS = [geometry.rectangle(x, y, x + 10, y + 10) for x in range(0, 40, 10) for y in (0, 10)]
GOALS = [Goal(), Goal("zone", zones=ROOMS), Goal("point", points=POINTS)]
ANYWHERE = geometry.scatter(OUTLINE, 300, np.random.default_rng(0))
spots = st.lists(st.tuples(st.floats(0, 40), st.floats(0, 20)), min_size=1, max_size=6).map(np.array)


def survey(points, scans=10, seed=0, access_points=SIX, noise_db=2):
    levels = propagation.invariant_dbm(points, access_points, [], Channel(), 0)
    readings = propagation.observe(levels, scans, Disturbance(noise_db, visit_db=2), np.random.default_rng(seed))
    return trials.as_scans(readings, points)


def checks(positions, **more):
    return survey(positions, 1, 1, **more).with_columns(point="")


@pytest.fixture(scope="module")
def measured():
    return measure(survey(POINTS), checks(ANYWHERE))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(spots, st.sampled_from(GOALS), st.sampled_from(KINDS), st.booleans())
def test_an_access_point_never_makes_a_spot_worse(measured, added, goal, kind, surveyed):
    building = FloorLayout(OUTLINE, [Wall(20, 0, 20, 15, "concrete")], neighbours=5)
    floor = SurveyedFloor(building, goal, measured) if surveyed else NewFloor(building, goal, Effort(kind=kind))
    before, after = floor.forecast(added[:-1]), floor.forecast(added)
    assert (after.error_by_spot < before.error_by_spot).all()
    assert (after.success_by_spot >= before.success_by_spot).all()
    assert 0 <= after.low <= after.success <= after.high <= 1
    assert after.low_m < after.mean_error_m < after.high_m


@pytest.mark.parametrize("goal", GOALS[:2])
def test_less_effort_never_looks_better(goal, measured):
    for floor in (NewFloor(FloorLayout(OUTLINE, existing=SIX), goal, Effort()), SurveyedFloor(HALL, goal, measured)):
        planned = [floor.with_effort(Effort(spacing)).forecast() for spacing in (2, 3, 4, 6, 10)]
        placed = [floor.with_points(outlines.grid(OUTLINE, spacing), 10).forecast() for spacing in (2, 3, 4, 6, 10)]
        for found in (planned, placed):
            assert (np.diff([each.success for each in found]) < 0).all()
            assert (np.diff([each.mean_error_m for each in found]) > 0).all()
        assert [each.mean_error_m for each in placed] == pytest.approx([e.mean_error_m for e in planned], rel=0.12)
        for quicker in (Effort(4, 1), Effort(4, kind=WALKED)):
            assert floor.with_effort(quicker).forecast().mean_error_m > planned[2].mean_error_m


def test_the_right_point_is_not_found_more_often_by_surveying_half_of_them():
    floor = NewFloor(HALL, GOALS[2], Effort())
    assert (
        floor.with_points(POINTS[::2], 10).forecast(SIX).success < floor.with_points(POINTS, 10).forecast(SIX).success
    )


def test_nine_in_ten_are_within_the_ninetieth_percentile():
    p90 = NewFloor(HALL, Goal(), Effort()).forecast(SIX).p90_error_m
    assert NewFloor(HALL, Goal(metres=p90), Effort()).forecast(SIX).success == pytest.approx(0.9, abs=1e-3)


def test_rooms_are_judged_inside_them_and_an_outer_wall_is_no_way_to_be_wrong():
    west = NewFloor(HALL, Goal("zone", zones=ROOMS[:2]), Effort())
    assert west.spots[:, 0].max() < 10
    assert (
        west.forecast(SIX).success < NewFloor(HALL, Goal("zone", zones=[OUTLINE]), Effort()).forecast(SIX).success == 1
    )


def test_a_heavy_wall_shades_only_what_lies_behind_it():
    walled = NewFloor(FloorLayout(OUTLINE, [Wall(20.1, -1, 20.1, 21, "metal")]), Goal(), Effort())
    west = SIX[SIX[:, 0] < 19]
    worse = walled.forecast(west).error_by_spot > NewFloor(HALL, Goal(), Effort()).forecast(west).error_by_spot
    assert np.array_equal(worse, walled.spots[:, 0] > 20.1)


def test_candidates_are_ranked_by_the_forecast_itself():
    floor = NewFloor(HALL, Goal(), Effort())
    each = floor.errors_with_each(floor.information(SIX[:2]), floor.information(SIX[2:]))
    assert each[:, 3] == pytest.approx(floor.forecast(SIX[[0, 1, 5]]).error_by_spot)
    assert floor.success_with(floor.information(SIX)) == floor.forecast(SIX).success


def test_a_national_grid_changes_nothing():
    far = np.array([500_000, 4_600_000])
    moved = NewFloor(FloorLayout(OUTLINE + far), Goal(), Effort()).forecast(SIX + far)
    assert moved[:7] == pytest.approx(NewFloor(HALL, Goal(), Effort()).forecast(SIX)[:7], rel=1e-3)


def test_a_surveyed_floor_starts_from_what_was_measured(measured):
    stored = Measured.from_json(json.loads(json.dumps(measured.to_json())))
    found = SurveyedFloor(HALL, Goal(), stored).forecast()
    assert found.mean_error_m == pytest.approx(measured.error_m.mean(), rel=0.05)
    assert found.success == pytest.approx(np.mean(measured.error_m <= 5), abs=0.03)


def test_the_forecast_is_worse_where_the_checks_were(measured):
    east = measured.tested[:, 0] > 30
    floor = SurveyedFloor(HALL, Goal(), Measured(**vars(measured) | {"error_m": np.where(east, 9.0, 3.0)}))
    error, x = floor.forecast().error_by_spot, floor.spots[:, 0]
    assert [error[x < 7].mean(), error[x > 33].mean()] == pytest.approx([3, 9], rel=0.3)


def test_flawless_checks_on_the_points_promise_nothing_between_them():
    flawless = measure(survey(POINTS), survey(POINTS))
    assert flawless.error_m.mean() < 0.3
    assert SurveyedFloor(HALL, Goal(), flawless).forecast().mean_error_m > 1.5


def test_the_unsurveyed_half_counts_only_when_asked_for():
    west = measure(survey(POINTS[POINTS[:, 0] < 20]), checks(ANYWHERE[ANYWHERE[:, 0] < 18]))
    near, whole = (SurveyedFloor(HALL, Goal(), west, anywhere) for anywhere in (False, True))
    assert near.evidence.covered == pytest.approx(0.5, abs=0.05)
    assert near.evidence.unsurveyed[:, 0].min() > 19
    assert whole.forecast().mean_error_m > 2 * near.forecast().mean_error_m


@pytest.mark.parametrize(
    ("calibration", "checked", "lacks"),
    [
        (survey(POINTS), checks(ANYWHERE), ""),
        (survey(POINTS), None, ""),
        (survey(POINTS), checks(ANYWHERE[:7]), "check"),
        (survey(POINTS), survey(POINTS[:3], 50, 1), "check"),
        (survey(POINTS), checks(ANYWHERE / 8), "check"),
        (survey(ANYWHERE[:7], 1), checks(ANYWHERE), "survey"),
        (survey(POINTS[:1]), None, "survey"),
    ],
)
def test_thin_evidence_says_what_it_lacks(calibration, checked, lacks):
    floor = SurveyedFloor(HALL, Goal(), Measured.from_json(measure(calibration, checked).to_json()))
    assert floor.evidence.lacks == lacks
    assert np.isfinite(floor.forecast(SIX)[:7]).all()


def test_seven_real_scans_call_for_a_check():
    shared_path("data")
    calibration, later = (scans.take(scans.floor == "B0-1") for scans in cases.building("uji1"))
    found = [measure(calibration, each) for each in (later.take(slice(7)), later)]
    assert [each.evidence(each.points).lacks for each in found] == ["check", ""]
