import csv
import io
from random import Random

import numpy as np
import pytest
from django.utils import timezone

from guideline import scenarios
from guideline.accepting.outcome import PlanOutcome
from guideline.report import Report
from localization.maps import active_map
from localization.scores import paired_scores
from surveys import deleting, plans
from surveys.editor import corrections, floors, points
from surveys.models import Scan
from tests.guideline.accepting.plans import (
    ADDED,
    BETWEEN,
    EXISTING,
    OUTLINE,
    WALL,
    accept,
    confirm,
    contents,
    draw,
    hidden,
    page_of,
    scans_of,
    survey_of,
    undo,
    words,
)
from tests.surveying import run_jobs, settle, upload
from tests.surveys.editor.helpers import picture

DRAWN = {"walls": [WALL], "existing": EXISTING, "added": ADDED}


def mapped(site):
    settle()
    return set(active_map(site).point_ids)


def asked(floor):
    return set(floor.points.to_survey().values_list("pk", flat=True))


def sheet(client, floor):
    return client.get(f"{page_of(floor)}/sheet").context["data"]


def test_a_preview_of_what_has_since_changed_accepts_nothing(owner, floor):
    scenario = draw(floor, **DRAWN)
    address, before = f"{scenario.get_absolute_url()}/accept", contents(floor)
    previewed = hidden(owner.get(address))
    scenarios.change(scenario, spacing_m=8)
    assert "not finished" in owner.post(address, previewed, follow=True).text
    run_jobs()
    assert "The scenario has changed since the preview" in owner.post(address, previewed, follow=True).text
    assert contents(floor) == before

    previewed = hidden(owner.get(address))
    points.add_points(floor, [("Lobby", 1, 5)], "test")
    refused = words(owner.post(address, previewed, follow=True))
    assert "The floor has changed since the preview" in refused and "1 retired" in refused
    assert not floor.acceptances.exists()


def test_accepting_and_undoing_happen_once_each(owner, floor):
    first, second = draw(floor, **DRAWN), draw(floor, "Wider", spacing_m=8, existing=EXISTING)
    accept(owner, first)
    with_first, address = contents(floor), f"{second.get_absolute_url()}/accept"
    previewed = hidden(owner.get(address))
    owner.post(address, previewed)
    once = contents(floor)
    assert "accepted already" in owner.post(address, previewed, follow=True).text and contents(floor) == once

    undoing = hidden(owner.get(f"{page_of(floor)}/installation/undo"))
    for _ in range(2):
        owner.post(f"{page_of(floor)}/installation/undo", undoing)
        owner.post(address, previewed)
        assert contents(floor) == with_first


def test_any_run_of_plans_leaves_one_grid_and_is_undone_step_by_step(owner, floor):
    points.add_points(floor, [("Lobby", 1, 5), ("Kitchen", None, None)], "test")
    floor.access_points.create(name="Old", x=2, y=2)
    random, history = Random(1), []
    for step in range(5):
        drawn = {name: random.sample(rows, random.randint(0, len(rows))) for name, rows in DRAWN.items()}
        scenario = draw(floor, spacing_m=random.choice([4, 6, 8]), **drawn)
        history.append(contents(floor))
        accept(owner, scenario)
        placed = floor.points.to_survey().exclude(x=None).values_list("x", "y")
        assert sorted(placed) == sorted((x, y) for _, x, y, _ in Report(scenario).points)
        assert floor.points.count() <= len(placed) + 2
        assert sorted(map(list, floor.access_points.filter(planned=True).values_list("x", "y"))) == sorted(
            drawn["added"]
        )
        if step % 2:
            scenarios.delete(scenario, "test")
    while history:
        undo(owner, floor)
        assert contents(floor) == history.pop()


def test_the_floors_own_walls_and_access_points_are_changed_only_where_the_drawing_was(owner, floor):
    floor.walls = [[5, 0, 5, 4, "Lift shaft", 30.0], [8, 0, 8, 4, "Door", 4.0]]
    floor.save()
    for name, x, y in (("Dragged", 2, 2), ("Erased", 12, 2), ("Same", 23, 11)):
        floor.access_points.create(name=name, x=x, y=y)
    scenario = draw(floor, walls=[[5, 0, 5, 4, "metal"], WALL], existing=[[1, 1], [23, 11]], added=[[1, 11], [40, 40]])
    preview = words(owner.get(f"{scenario.get_absolute_url()}/accept"))
    for told in ("1 added, 1 kept, 1 removed", "Dragged moves", "leaves out will stay", "1 drawn outside the outline"):
        assert told in preview
    accept(owner, scenario)
    assert floor.walls == [[5, 0, 5, 4, "Lift shaft", 30.0], [*WALL, 7.0]]
    assert list(floor.access_points.values_list("name", "x", "y", "planned")) == [
        *(("Dragged", 1, 1, False), ("Erased", 12, 2, False), ("Same", 23, 11, False), ("AP 1", 1, 11, True))
    ]


def test_retired_points_answer_until_their_neighbours_are_calibrated_again(owner, site, hall):
    def scored():
        return [score.counts for _, score in paired_scores(site, "graded")]

    before, scores, scans = mapped(site), scored(), Scan.objects.count()
    accept(owner, draw(hall))
    kept = asked(hall)
    assert kept < before and mapped(site) == before
    assert len(owner.get(f"{page_of(hall)}/points.csv").text.splitlines()) == len(kept) + 1

    upload(site, survey_of(hall, 1, EXISTING, most=2))
    assert kept < mapped(site) < before
    whole = upload(site, survey_of(hall, 2, EXISTING))
    assert mapped(site) == kept and scored() == scores
    accept(owner, draw(hall, "Next", whole_floor=True, spacing_m=2))
    assert mapped(site) == kept
    undo(owner, hall)

    corrections.set_withdrawn(whole, True, "test")
    assert kept < mapped(site) < before
    undo(owner, hall)
    assert mapped(site) == asked(hall) == before and Scan.objects.count() > scans


def test_a_plan_that_keeps_to_the_floors_own_points_takes_back_a_grid_that_nobody_surveyed(owner, hall):
    before = asked(hall)
    accept(owner, draw(hall, whole_floor=True, spacing_m=4))
    with_grid = contents(hall)
    accept(owner, draw(hall, "As it was", spacing_m=None))
    assert asked(hall) == before and hall.points.count() == len(before)
    undo(owner, hall)
    assert contents(hall) == with_grid


def test_scans_from_before_new_access_points_count_no_more(owner, site, hall):
    assert all(not stop["needed"] for stop in sheet(owner, hall)["stops"])
    accept(owner, draw(hall, added=ADDED, spacing_m=None))
    assert {stop["scans"] for stop in sheet(owner, hall)["stops"]} == {0}
    new = upload(site, survey_of(hall, 1))
    assert all(not stop["needed"] for stop in sheet(owner, hall)["stops"])
    assert list(active_map(site).sessions.all()) == [new]


def test_undoing_after_the_survey_keeps_every_scan_and_what_is_installed(owner, site, hall):
    before = asked(hall)
    accept(owner, draw(hall, whole_floor=True, spacing_m=4, added=ADDED))
    plan, installed = hall.acceptances.get(), hall.access_points.first()
    owner.post(f"{page_of(hall)}/installation", {"plan": plan.pk, "ids": installed.pk})
    upload(site, survey_of(hall, 1))
    scans, every = Scan.objects.count(), mapped(site) | before
    undo(owner, hall)
    assert (asked(hall), mapped(site), Scan.objects.count()) == (before, every, scans)
    assert list(hall.access_points.all()) == [installed]


def test_a_walked_plan_asks_for_a_walk_and_makes_no_points(owner, site, floor):
    scenario = draw(floor, walked=True, **DRAWN)
    assert "a walk along the dashed lines" in words(owner.get(f"{scenario.get_absolute_url()}/accept"))
    accept(owner, scenario)
    walk = sheet(owner, floor)["walk"]
    assert walk["lines"] == Report(scenario).forecast["route"] and not floor.points.exists()
    first_line = [spot for spot in walk["spots"] if spot[1] == walk["spots"][0][1]]
    upload(site, scans_of(first_line, 1, scans=1, walk="morning"))
    found = sheet(owner, floor)
    assert found["state"]["covered"] == list(range(len(first_line))) and not found["stops"]


def test_the_forecast_stays_and_the_measurement_follows_corrections(owner, site, hall):
    scenario = draw(hall, added=ADDED, target_m=2)
    forecast = Report(scenario).forecast["success"]
    accept(owner, scenario)

    def outcome():
        run_jobs()
        found = PlanOutcome(hall.acceptances.get())
        assert found.forecast["success"] == forecast
        return found.measurements

    upload(site, scans_of(BETWEEN, 1, scans=3), purpose="check")
    assert not outcome()
    calibration = upload(site, survey_of(hall, 2))
    check = upload(site, scans_of(BETWEEN, 3, EXISTING + ADDED, scans=3), purpose="check")
    floors.save_floor(hall, "Ground", None, None, "test")
    points.change_point(point := hall.points.to_survey().first(), "Lobby", point.x, point.y, "test")
    site.target_m = 2
    site.save()
    [measured] = outcome()
    counts = paired_scores(site, "graded")[-1][1].counts
    assert (measured.check, measured.scans, measured.surveyed_points) == (check, 120, len(asked(hall)))
    assert measured.success == pytest.approx(counts.within / counts.measured)
    assert measured.mean_error_m == pytest.approx(counts.mean_error_m)

    corrections.set_withdrawn(calibration, True, "test")
    assert not outcome()
    deleting.delete_session(site.sessions.first(), "test")
    assert not hall.scenarios.exists() and "forecast is not kept" in owner.get(f"{page_of(hall)}/installation").text
    undo(owner, hall)


def test_a_survey_from_before_the_accepting_counts_when_someone_says_so(owner, site, hall, clock):
    clock.now = timezone.now
    accept(owner, scenario := draw(hall, added=ADDED))
    upload(site, survey_of(hall, -2, scans=12))
    upload(site, scans_of(BETWEEN, -1, EXISTING + ADDED, scans=3), purpose="check")
    shown = owner.get(scenario.get_absolute_url())
    assert "2 surveys uploaded since are dated before" in words(shown) and "Measured on" not in shown.text
    assert (
        "Measured on"
        in owner.post(f"{page_of(hall)}/installation", hidden(shown) | {"backdated": ""}, follow=True).text
    )
    assert {stop["scans"] for stop in sheet(owner, hall)["stops"]} == {12}


def test_the_installers_files_add_up_and_keep_text_as_text(owner, floor):
    floors.save_floor(floor, "=1+1", None, None, "test")
    floor.zones.create(name="@Ward", polygons=[[[[0, 6], [6, 6], [6, 12], [0, 12], [0, 6]]]])
    accept(owner, scenario := draw(floor, access_point_price=150, **DRAWN))

    def table(name):
        return list(csv.reader(io.StringIO(owner.get(f"{page_of(floor)}/installation?csv={name}").text)))[1:]

    assert [row[:6] for row in table("spots")] == [
        ["1", "AP 1", "'=1+1", "'@Ward", "1.0", "11.0"],
        ["2", "AP 2", "'=1+1", "", "23.0", "1.0"],
    ]
    assert table("bill")[0][:2] == ["Access points", "2"]
    assert float(table("bill")[-1][-1]) == pytest.approx(Report(scenario).forecast["cost"], abs=0.01)


@pytest.mark.parametrize("carry", [False, True])
def test_all_that_was_drawn_follows_a_corrected_scale(owner, floor, carry):
    plans.set_plan(floor, picture())
    plans.set_extent(floor, 0, 0, 30, 15)
    accept(owner, draw(floor, walked=False, **DRAWN))
    grid = np.array(floor.points.values_list("x", "y"))
    accept(owner, accepted := draw(floor, "Walked", walked=True, existing=EXISTING))
    route, draft = np.array(floor.survey_plan["route"]), draw(floor, "Open", **DRAWN)
    before = Report(draft).forecast["mean_error_m"]

    floors.rescale(floor, (0, 0, 90, 45), "test", carry=carry)
    draft.refresh_from_db()
    assert Report(draft).forecast is None
    run_jobs()
    assert Report(draft).forecast["mean_error_m"] > before
    assert draft.brief["walls"] == [[36, 0, 36, 15, "brick"]] and draft.brief["added"] == [[3, 33], [69, 3]]
    assert np.allclose(floor.outline, 3 * np.array(OUTLINE)) and np.allclose(floor.survey_plan["route"], 3 * route)
    assert "scale has been corrected" in owner.get(accepted.get_absolute_url()).text
    undo(owner, floor)
    floors.rescale(floor, (0, 0, 60, 30), "test", carry=carry)
    assert np.allclose(floor.points.values_list("x", "y"), 2 * grid)
    assert np.allclose(floor.access_points.values_list("x", "y"), 2 * np.array(ADDED + EXISTING))
    assert floor.walls == [[24, 0, 24, 10, "brick", 7.0]]


def test_a_plan_goes_with_its_floor(owner, site, floor):
    accept(owner, scenario := draw(floor, **DRAWN))
    address = f"{page_of(floor)}/installation"
    confirm(owner, f"{scenario.get_absolute_url()}/delete")
    assert "2 access points" in owner.get(address).text
    owner.post(f"{page_of(floor)}/change", {"action": "delete"})
    assert owner.get(address).status_code == 404 and not site.floors.exists()
