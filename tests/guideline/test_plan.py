import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guideline.engine import floor_surveys, geometry, plan, propagation
from guideline.engine.brief import SURVEY, PlanInputs, spots
from guideline.engine.floor_surveys import Surveys
from guideline.engine.survey_plans import Choice, PlannedFloor
from invrss_site.errors import InputError
from surveys import outlines
from surveys.scans import Scans
from tests.guideline.hall import HALL_OUTLINE, hall

HALL = PlanInputs([[0, 0], [48, 0], [48, 24], [0, 24]], spacing_m=4, target=0.8, scans=10)
OPEN = replace(HALL, open_choices=list(SURVEY))
SURVEYED = PlanInputs(HALL_OUTLINE, surveyed=True, spacing_m=None, open_choices=list(SURVEY))
L_SHAPE = [[0, 0], [24, 0], [24, 6], [6, 6], [6, 18], [0, 18]]


def suggested(brief, baseline=None):
    return replace(brief, **plan.mixes(brief, baseline)["best"]["brief"])


@pytest.fixture(scope="module")
def planned():
    return suggested(HALL)


@pytest.fixture(scope="module")
def baseline():
    return floor_surveys.baseline(SURVEYED, Surveys(hall(), hall("2024-03-08", between=True)).bounded())


def test_a_suggestion_just_reaches_its_target(planned):
    found = plan.forecast(planned, None)
    one_fewer = plan.forecast(replace(planned, added=planned.added[:-1]), None)
    assert one_fewer["success"] < 0.8 <= found["success"]
    assert found["low"] < found["success"] < found["high"]
    assert np.mean(found["field"]["cells"], axis=0)[2] == pytest.approx(found["mean_error_m"], abs=0.01)


def test_wider_spacing_never_makes_the_target_easier(planned):
    rates = [plan.forecast(replace(planned, spacing_m=spacing), None)["success"] for spacing in (2, 4, 8, 16)]
    assert rates == sorted(rates, reverse=True)


def test_each_access_point_gains_and_the_curve_goes_on_past_the_plan(planned):
    curve = plan.steps(planned, None)
    assert (np.diff(curve["errors_m"]) < 0).all()
    assert curve["errors_m"][-1] == pytest.approx(plan.forecast(planned, None)["mean_error_m"])
    assert curve["beyond"][-1]["success"] > curve["steps"][-1]["success"]


def test_suggested_spots_beat_random_ones(planned):
    rng = np.random.default_rng(0)
    for _ in range(5):
        added = geometry.scatter(spots(HALL.outline), len(planned.added), rng).tolist()
        assert plan.forecast(replace(planned, added=added), None)["success"] < plan.forecast(planned, None)["success"]


def test_suggested_access_points_are_spread_over_the_floor(planned):
    added = spots(planned.added)
    gaps = propagation.distances(added, added)[np.triu_indices(len(added), 1)]
    assert gaps.min() > 0.6 * (48 * 24 / len(added)) ** 0.5


def test_the_mix_follows_the_prices():
    dear_boxes, dear_hours = (
        plan.mixes(replace(OPEN, access_point_price=box, hour_price=hour), None)["best"]
        for box, hour in ((5000, 1), (10, 500))
    )
    assert dear_boxes["added"] < dear_hours["added"]
    assert dear_boxes["hours"] > dear_hours["hours"]


def test_an_open_choice_costs_no_more_than_a_fixed_one_and_other_ways_are_named():
    found = plan.mixes(OPEN, None)
    assert found["best"]["cost"] <= plan.mixes(HALL, None)["best"]["cost"]
    assert {way["survey"] for way in found["ways"]} == {"standing", "walked"}
    for way in found["ways"]:
        again = plan.forecast(replace(OPEN, **way["brief"]), None)
        assert (again["success"], again["hours"]) == (pytest.approx(way["success"]), way["hours"])
        assert again["success"] >= OPEN.target


def test_only_a_phone_that_scans_freely_is_sent_walking():
    hurried = replace(OPEN, target=0.6, access_point_price=1, hour_price=1000)
    assert plan.mixes(hurried, None)["best"]["survey"] == "standing"
    assert plan.mixes(replace(hurried, throttled=False), None)["best"]["survey"] == "walked"


def test_a_target_out_of_reach_stops_at_the_budget():
    best = plan.mixes(replace(HALL, target=0.99, most_added=3), None)["best"]
    assert (best["added"], best["reached"]) == (3, False)


def test_fewer_access_points_than_are_there_are_named():
    brief = replace(HALL, existing=geometry.even_grid(60, 48, 24).tolist())
    enough = plan.steps(brief, None)["enough"]
    assert 0 < len(enough) < 60
    short, met = (plan.forecast(replace(brief, existing=kept), None)["success"] for kept in (enough[:-1], enough))
    assert short < brief.target <= met


def test_access_points_outside_the_outline_are_not_counted(planned):
    strays = replace(planned, added=[*planned.added, [50, 12]], existing=[[-3, 5]])
    assert plan.forecast(strays, None) == plan.forecast(planned, None)


def test_points_lines_and_access_points_stay_inside_the_outline_and_apart():
    brief = suggested(PlanInputs(L_SHAPE, existing=[[3, 3]], spacing_m=3, target_m=1, most_added=15))
    route = plan.forecast(replace(brief, walked=True), None)["route"]
    assert len(brief.added) > 5
    assert outlines.inside(np.concatenate([brief.added, brief.grid(), np.mean(route, axis=1)]), spots(L_SHAPE)).all()
    together = spots([*brief.added, [3, 3]])
    assert propagation.distances(together, together)[np.triu_indices(len(together), 1)].min() >= 2


def test_no_calibration_point_stands_in_a_wall():
    points = plan.forecast(replace(HALL, walls=[[10, 0, 10, 24, "brick"], [1, 1, 1, 1, "glass"]]), None)["points"]
    assert min(abs(x - 10) for _, x, _, _ in points) == 0.5


def test_a_floor_in_national_grid_coordinates_forecasts_alike(planned):
    def far(rows):
        return (np.array(rows) + np.array([500_000, 5_400_000])).tolist()

    moved = replace(planned, outline=far(planned.outline), added=far(planned.added))
    assert plan.forecast(moved, None)["success"] == pytest.approx(plan.forecast(planned, None)["success"], abs=0.01)


def test_a_floor_holds_thousands_of_points():
    brief = PlanInputs(geometry.rectangle(0, 0, 200, 100).tolist(), spacing_m=2, unplaced=50)
    brief.check()
    assert len(plan.forecast(brief, None)["points"]) == 5000


def test_small_rooms_are_harder_to_get_right_than_large_ones(planned):
    zones = [["Cupboard", geometry.rectangle(20, 10, 23, 13).tolist()], ["Hall", HALL.outline]]
    cupboard, whole = plan.forecast(replace(planned, measure="zone", zones=zones), None)["zones"]
    assert (cupboard["name"], whole["name"]) == ("Cupboard", "Hall")
    assert cupboard["success"] < whole["success"]


def test_survey_hours_follow_androids_limit():
    def hours(**change):
        return plan.forecast(replace(HALL, **change), None)["hours"]

    assert hours(scans=20) == pytest.approx(72 * 10.5 / 60)
    assert hours(scans=15, throttled=False) == pytest.approx(72 * 1.5 / 60)
    assert hours(walked=True) == pytest.approx(6 * (48 / 0.75 + 30) / 3600)


def test_a_surveyed_floor_that_meets_its_target_needs_nothing(baseline):
    best = plan.mixes(replace(SURVEYED, target=0.3), baseline)["best"]
    assert (best["added"], best["survey"], best["cost"]) == (0, "none", 0)


def test_a_surveyed_floor_is_surveyed_again_for_new_access_points(baseline):
    today = plan.forecast(SURVEYED, baseline)
    brief = suggested(replace(SURVEYED, target=(today["success"] + 1) / 2), baseline)
    after = plan.forecast(brief, baseline)
    assert after["success"] >= brief.target
    assert after["mean_error_m"] < today["mean_error_m"]
    assert plan.forecast(replace(SURVEYED, added=[[5, 5]]), baseline)["hours"] > today["hours"] == 0


def test_a_wider_survey_keeps_the_floors_own_points_and_a_closer_one_has_new_points(baseline):
    floor = PlannedFloor(SURVEYED, baseline)
    wider, closer = (floor.planned(Choice(False, spacing, 5)) for spacing in (8, 2))
    assert set() < set(wider.names) < {name for name, _, _ in baseline.points}
    assert not closer.names
    assert closer.floor.forecast().success > floor.today.forecast().success > wider.floor.forecast().success


@pytest.mark.parametrize("walk", ["", "north"])
def test_scans_at_no_point_and_a_survey_with_no_check_are_planned_from(walk):
    scattered = hall(between=True).with_columns(walk=walk)
    found = floor_surveys.baseline(SURVEYED, Surveys(scattered, Scans.concat([])).bounded())
    today = plan.forecast(SURVEYED, found)
    assert (today["tested"], today["points"]) == ("survey", [])
    brief = suggested(replace(SURVEYED, target=(today["success"] + 1) / 2), found)
    assert plan.forecast(brief, found)["success"] >= brief.target


def test_checks_beyond_the_survey_call_for_a_survey_there():
    whole = hall()
    half = Surveys(whole.take(whole.x < 12), hall("2024-03-08", between=True)).bounded()
    found = floor_surveys.baseline(SURVEYED, half)
    today, after = (plan.forecast(replace(SURVEYED, spacing_m=each), found) for each in (None, 3))
    assert today["strayed"] == pytest.approx(14 / 32, abs=0.1)
    assert today["mean_error_m"] == pytest.approx(found.today.error_m.mean(), rel=0.2)
    assert after["mean_error_m"] < today["mean_error_m"] / 2
    assert max(x for _, x, _, _ in after["points"]) > 28


def test_seven_scans_get_spots_to_check_and_no_access_points():
    few = floor_surveys.baseline(SURVEYED, Surveys(hall(), hall("2024-03-08", between=True).take(slice(7))).bounded())
    found = plan.forecast(SURVEYED, few)
    assert (found["thin"]["lacks"], found["thin"]["tested_scans"], len(found["points"])) == ("check", 7, 30)
    assert plan.mixes(SURVEYED, few)["best"] is None
    assert plan.next_best(SURVEYED, few)["added"] == []


def test_fewer_access_points_are_replayed_at_the_scenarios_spacing():
    surveys = Surveys(hall(), hall("2024-03-08", between=True)).bounded()
    close, wide = (floor_surveys.by_sources(replace(SURVEYED, spacing_m=each), surveys) for each in (None, 12))
    assert wide["spacing_m"] == 12
    assert wide["rows"][-1]["mean_error_m"] > close["rows"][-1]["mean_error_m"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"outline": [[0, 0], [9, 9]]}, "three corners"),
        ({"outline": [[0, 0], [20, 20], [20, 0], [0, 20]]}, "crosses itself"),
        ({"outline": [[0, 0], [10, 10], [20, 20]]}, "too thin"),
        ({"outline": [[0, 0], [900, 0], [900, 900], [0, 900]], "spacing_m": 0.5}, "wider spacing"),
        ({"spacing_m": 50}, "closer spacing"),
        ({"walls": [[0, 0, 1, 1, "cheese"]]}, "material"),
        ({"added": [[1, float("nan")]]}, "must be numbers"),
        ({"added": [[1, 1]] * 501}, "at most 500"),
    ],
)
def test_a_brief_that_cannot_be_planned_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        replace(HALL, **change).check()


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=12
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(["outline", "walls", "existing", "added"]), JSON)
def test_any_drawing_is_refused_clearly_or_can_be_stored(name, value):
    try:
        replace(HALL, **{name: value}).check()
    except InputError:
        return
    assert json.loads(json.dumps(value, allow_nan=False)) == value
