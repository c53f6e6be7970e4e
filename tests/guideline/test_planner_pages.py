import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from django.utils import timezone

from guideline import evidence, floor_briefs, parts
from guideline.engine import demo_building
from guideline.mending import mend
from guideline.models import Scenario
from guideline.report import Report
from invrss_site.jobs.models import Job
from surveys import changes, plans
from surveys.editor.corrections import set_withdrawn
from tests.corridor import corridor
from tests.guideline.hall import RADIOS, hall
from tests.surveying import run_jobs, upload

FORM = {
    **{"name": "First <b>idea</b>", "target": 70, "target_m": 5, "walked": "standing", "spacing_m": 6, "scans": 5},
    **{"access_point_price": 100, "hour_price": 60, "throttled": "on"},
    **{"neighbours": 0, "unplaced": 0, "months_ahead": 0, "most_added": 30},
}
OPEN = FORM | {"walked": "", "spacing_m": "", "scans": ""}
NEW_FLOOR = FORM | {"floor_name": "Annex", "width": 36, "depth": 18}
NEW, COMPARE = "/sites/office/planner/new", "/sites/office/planner/compare"


def report():
    return Report(Scenario.objects.latest("pk"))


def words(response):
    return " ".join(response.text.split())


def planned(owner, form=NEW_FLOOR, query=""):
    made = owner.post(NEW + query, form).url
    run_jobs()
    return made


@pytest.fixture
def address(owner):
    return planned(owner)


@pytest.fixture
def checked(site):
    """The hall's floor, with a calibration and a check between its points."""
    upload(site, hall())
    upload(site, hall("2024-03-08", between=True), purpose="check", name="Second week")
    return site.floors.get()


def draw(client, address, **change):
    editor = report().editor
    sent = {"revision": change.pop("revision", editor["revision"]), "search": change.pop("search", None)}
    return client.post(f"{address}/drawing", sent | {"drawing": editor["drawing"] | change}, "application/json")


def test_a_site_with_nothing_says_how_to_start(owner, teammate):
    assert "Plan a new floor" in owner.get("/sites/office/planner").text
    assert "planner or admin role" in teammate.get("/sites/office/planner").text


def test_the_form_starts_from_the_sites_target_and_last_prices(owner, site, address):
    site.target_m, site.target_success = 3, 0.85
    site.save()
    form = owner.get(NEW).context["form"]
    assert [form[name].value() for name in ("target_m", "target", "hour_price", "spacing_m")] == ["3", "85", "60", None]


def test_a_target_gives_a_labelled_plan_with_its_cost(owner, address):
    found, page = report().forecast, words(owner.get(address))
    assert found["success"] >= 0.7
    assert found["cost"] == pytest.approx(100 * found["added"] + 60 * 18 * 3 / 60)
    assert f"placed within 5 m, and {found['mean_error_m']:.1f} m off on average. That meets the target of 70%" in page
    assert "Simulated forecast" in page
    assert "<b>idea" not in page
    assert owner.get(f"{address}?csv=plan").text.count("added access point") == found["added"] > 0
    assert len(owner.get(f"{address}?csv=error").text.splitlines()) == len(found["field"]["cells"]) + 1


def test_a_target_out_of_reach_is_said_to_be(owner):
    assert "99% is out of reach" in owner.get(planned(owner, NEW_FLOOR | {"target": 99, "most_added": 2})).text


def test_a_target_is_shown_as_it_was_typed(owner):
    address = planned(owner, NEW_FLOOR | {"target": 62.5})
    for page in (address, "/sites/office/planner", f"{COMPARE}?scenario={Scenario.objects.get().pk}"):
        assert "62.5%" in owner.get(page).text


def test_the_forecast_follows_a_drag_with_no_worker(owner, address):
    before, last_job = report().forecast, Job.objects.latest("pk").pk
    assert draw(owner, address, added=[[0, 0]] * before["added"]).status_code == 200
    assert report().forecast["success"] < before["success"]
    assert {job.kind for job in Job.objects.filter(pk__gt=last_job)} == {"plan_forecast"}


def test_the_expected_error_is_drawn_over_the_plan_and_follows_a_change(page, owner, address):
    page.goto(page.base + address)
    before = page.get_attribute("#plan .error-field", "src")
    page.get_by_role("button", name="New access point 1 at").focus()
    with page.expect_response("**/drawing"):
        page.keyboard.press("Delete")
    page.wait_for_function("(was) => document.querySelector('#plan .error-field').src !== was", arg=before)
    assert page.locator("#plan .error-field").count() == 1


def test_the_next_best_keeps_those_that_are_there(owner, address):
    draw(owner, address, added=[[1, 1]], search="next_best")
    run_jobs()
    first, second = report().brief.added
    assert first == [1, 1] != second
    assert [row["number"] for row in report().gains if row["gain"] > 0] == [1, 2]


def test_a_wall_drawn_during_a_suggestion_is_taken_into_it(owner):
    address = owner.post(NEW, NEW_FLOOR).url
    assert not draw(owner, address, walls=[[18, 0, 18, 18, "concrete"]]).json()["notice"]
    assert "Looking for the cheapest way" in owner.get(address).text
    run_jobs()
    assert report().forecast["reached"]
    assert len(report().brief.walls) == 1


def test_an_access_point_placed_during_a_suggestion_stops_it_and_says_so(owner):
    address = owner.post(NEW, NEW_FLOOR).url
    assert "suggestion was stopped" in draw(owner, address, added=[[4, 4]]).json()["notice"]
    run_jobs()
    assert report().brief.added == [[4, 4]]


def test_an_access_point_outside_the_outline_is_neither_counted_nor_paid_for(owner, address):
    before = report()
    draw(owner, address, added=[[-5, 4], *before.brief.added])
    run_jobs()
    assert report().forecast == before.forecast
    assert report().gains[0]["number"] == 2
    assert "1 access point lies outside the outline" in owner.get(address).text


def test_new_prices_keep_the_forecast(owner, address):
    before = report().forecast
    owner.post(f"{address}/settings", FORM | {"access_point_price": 200})
    assert report().forecast["cost"] == pytest.approx(before["cost"] + 100 * before["added"])


def test_an_older_form_changes_only_what_was_touched(owner, address):
    owner.post(f"{address}/settings", FORM | {"spacing_m": 3})
    owner.post(f"{address}/settings", FORM | {f"initial-{name}": value for name, value in FORM.items()} | {"scans": 7})
    assert (report().brief.spacing_m, report().brief.scans) == (3, 7)


def test_a_bad_or_outdated_drawing_changes_nothing(owner, address):
    before = report().editor
    for change, cause in (({"revision": 0, "added": []}, "changed meanwhile"), ({"walls": [[0, 0, 1]]}, "walls")):
        refused = draw(owner, address, **change)
        assert (refused.status_code, refused.json()["drawing"]) == (400, before["drawing"])
        assert cause in refused.json()["error"]
    assert owner.post(f"{address}/drawing", "[1", "application/json").status_code == 400
    assert report().editor == before


def test_a_spacing_too_close_for_the_floor_is_refused_and_an_open_one_suits_any_size(owner, site):
    large = NEW_FLOOR | {"width": 900, "depth": 900, "most_added": 0}
    assert "wider spacing" in owner.post(NEW, large).text
    assert not site.floors.exists()
    for size in (2, 900):
        planned(owner, large | {"floor_name": size, "width": size, "depth": size, "spacing_m": ""})
        assert report().forecast["stops"] > 1


def test_work_can_be_cancelled_and_run_again(owner):
    address = owner.post(NEW, NEW_FLOOR).url
    assert "was cancelled" in owner.post(address, {"action": "cancel"}, follow=True).text
    owner.post(address, {"action": "resume"})
    run_jobs()
    assert report().forecast["reached"]


def test_a_comparison_names_the_cheapest_only_of_one_floor_and_target(owner, teammate, address):
    planned(owner, NEW_FLOOR | {"floor_name": "Shed", "width": 12, "name": "Tiny"})
    page = teammate.get(COMPARE, {"scenario": Scenario.objects.values_list("pk", flat=True)}).text
    assert "for different floors or targets" in page
    other = owner.post(address, {"action": "copy"}).url
    owner.post(f"{other}/settings", FORM | {"name": "Thrifty", "access_point_price": 0, "hour_price": 0})
    page = words(teammate.get(COMPARE, {"scenario": Scenario.objects.values_list("pk", flat=True)}))
    assert "On Annex, for 70% within 5 m: <strong>Thrifty</strong> is the cheapest" in page.replace("Floor ", "")
    assert "and costs nothing." in page


def test_another_way_becomes_a_scenario_with_the_same_figures_in_its_form(owner, address):
    for way in report().ways:
        made = owner.post(address, {"action": f"way {way['key']}"}).url
        run_jobs()
        assert [report().forecast[key] for key in ("success", "cost")] == pytest.approx([way["success"], way["cost"]])
        assert float(owner.get(f"{made}/settings").context["form"]["spacing_m"].value()) == way["spacing_m"]
    assert Scenario.objects.count() > 1
    assert "changed meanwhile" in owner.post(address, {"action": "way 0"}, follow=True).text


def test_viewers_look_and_outsiders_do_not(teammate, outsider, address):
    assert teammate.get(address).status_code == 200
    for path in ("", "/drawing", "/settings", "/accept", "/delete"):
        assert teammate.post(address + path, {"action": "copy"}).status_code == 403
        assert outsider.post(address + path).status_code == 404
    assert teammate.post(NEW, NEW_FLOOR).status_code == 403
    assert outsider.get(address.replace("office", "elsewhere")).status_code == 404
    assert "idea" not in outsider.get("/sites/elsewhere/planner/compare", {"scenario": report().scenario.pk}).text


def test_deleting_stops_the_work(owner):
    owner.post(f"{owner.post(NEW, NEW_FLOOR).url}/delete")
    assert not Scenario.objects.exists()
    assert {job.state for job in Job.objects.all()} == {"cancelled"}


def test_a_floor_is_planned_by_its_zones_as_they_are_now(owner, site):
    floor = site.floors.create(name="1", outline=[[0, 0], [20, 0], [20, 10], [0, 10]])
    for name, x in (("West", 0), ("East", 10)):
        floor.zones.create(name=name, polygons=[[[[x, 0], [x + 10, 0], [x + 10, 10], [x, 10], [x, 0]]]])
    address = planned(owner, OPEN | {"measure": "zone"}, f"?floor={floor.pk}")
    assert "placed in the right zone" in owner.get(address).text
    floor.zones.filter(name="East").update(name="Kitchen")
    changes.site_changed(site)
    run_jobs()
    assert {zone["name"] for zone in report().forecast["zones"]} == {"West", "Kitchen"}


def test_a_surveyed_floor_starts_from_its_checks(owner, site, checked):
    address = planned(owner, OPEN | {"target": 30}, f"?floor={checked.pk}")
    assert (report().forecast["added"], report().forecast["cost"]) == (0, 0)
    page = owner.get(address).text
    assert "As the floor is" in page
    assert "160 scans from 1 check" in page
    assert "of them would be enough" in page
    assert "Simulated forecast" not in page

    upload(site, hall("2024-03-22", between=True), purpose="check")
    assert "Use the latest surveys" in owner.get(address).text
    owner.post(address, {"action": "latest"})
    run_jobs()
    assert "320 scans from 2 checks" in owner.get(address).text


def test_a_withdrawn_check_is_replayed_no_more(owner, site, checked):
    address = planned(owner, OPEN, f"?floor={checked.pk}")
    frozen = owner.post(address, {"action": "copy"}).url
    Scenario.objects.filter(pk=report().scenario.pk).update(accepted_at=timezone.now())
    set_withdrawn(site.sessions.get(name="Second week"), True, "test")
    assert Report(Scenario.objects.earliest("pk")).forecast is None
    run_jobs()
    page = owner.get(address).text
    assert "160 scans" not in page
    assert "Check the floor before you buy" in page
    assert "since been withdrawn: Second week" in owner.get(frozen).text
    set_withdrawn(site.sessions.calibrations().get(), True, "test")
    run_jobs()
    assert "Survey this floor first" in owner.get(address).text


def test_a_map_that_learns_is_never_scored_on_its_own_scans(site):
    upload(site, hall())
    for day in ("2024-03-08", "2024-03-15", "2024-03-22"):
        upload(site, hall(day), purpose="check")
    found = evidence.current(site.floors.get())
    first, *later = site.sessions.checks().values_list("pk", flat=True)
    assert [pk for pk, _ in found["checks"]] == later
    assert [part["session"] for part in found["recipe"]["parts"]] == [site.sessions.calibrations().get().pk, first]


def test_a_new_survey_of_the_whole_floor_counts_the_access_points_that_it_hears(owner, site, checked):
    address = planned(owner, OPEN | {"target": 40}, f"?floor={checked.pk}&simulate")
    assert (report().forecast["added"], report().forecast["heard"]) == (0, RADIOS)
    assert report().forecast["hours"] > 0
    assert f"the floor hears {RADIOS} today" in owner.get(address).text


def test_thin_evidence_says_what_to_survey_and_a_fuller_check_brings_a_suggestion(owner, site):
    upload(site, hall())
    upload(site, hall("2024-03-08", between=True).take(slice(7)), purpose="check")
    address = planned(owner, OPEN | {"target": 90}, f"?floor={site.floors.get().pk}")
    assert "Check this floor first: 7 scans at 7 spots" in owner.get(address).text
    assert (report().forecast, report().brief.added) == (None, [])
    assert mend(site.floors.get())["kind"] == "thin"
    upload(site, hall("2024-03-15", between=True), purpose="check")
    owner.post(address, {"action": "latest"})
    run_jobs()
    assert report().forecast["reached"]


def test_named_rooms_are_told_which_are_taken_for_each_other(owner, site):
    def rooms(day):
        twin = corridor(f"{day}T05:00", points=["Lab"]).with_columns(point="Lab annex")
        return type(twin).concat([corridor(day), twin]).with_columns(x=np.nan, y=np.nan)

    upload(site, rooms("2024-03-01"))
    upload(site, rooms("2024-03-08"), purpose="check")
    site.target_success = 0.99
    site.save()
    floor = site.floors.get()
    page = owner.get(planned(owner, {"name": "Rooms", "target": 99}, f"?floor={floor.pk}")).text
    assert "placed in the right room" in page
    for said in (page, mend(floor)["sentence"]):
        assert "“Lab” and “Lab annex” are taken for each other" in said


def test_the_cheapest_mend_of_a_floor_is_what_its_scenario_suggests(owner, site, checked):
    site.target_success = 0.3
    assert (mend(checked)["kind"], mend(checked)["cost"]) == ("nothing", 0)
    site.target_success = 0.9
    planned(owner, OPEN | {"target": 90, "most_added": 100}, f"?floor={checked.pk}")
    found = mend(checked)
    assert (found["kind"], found["added"]) == ("access_points", report().forecast["added"])
    assert found["cost"] == pytest.approx(report().forecast["cost"])
    assert found["gained_m"] == found["today"]["mean_error_m"] - found["after"]["mean_error_m"] > 0
    site.target_m = 0.1
    assert mend(checked)["kind"] == "out_of_reach"
    assert mend(site.floors.create(name="2"))["kind"] == "thin"


def test_a_floor_that_only_ageing_takes_below_its_target_is_told_to_recalibrate(owner, site):
    upload(site, hall())
    check = hall("2024-03-22")
    upload(site, replace(check, dbm=check.dbm + np.float32(4) * (-1) ** check.source), purpose="check")
    address = planned(
        owner, OPEN | {"months_ahead": 12, "most_added": 0, "target": 1}, f"?floor={site.floors.get().pk}"
    )
    today, aged = report().replay["weaknesses"]["success"], report().forecast["success"]
    owner.post(f"{address}/settings", OPEN | {"months_ahead": 12, "target": 50 * (today + aged)})
    run_jobs()
    page = owner.get(address).text
    assert "12 months after the latest survey" in page
    assert "recalibrating when success falls" in page


def test_an_outline_left_at_the_pictures_edge_is_pointed_out(owner, site):
    floor = site.floors.create(name="1")
    plans.set_plan(floor, demo_building.plan_png())
    plans.set_extent(floor, *demo_building.EXTENT)
    address = owner.post(f"{NEW}?floor={floor.pk}", FORM).url
    assert "edge of the picture" in owner.get(address).text
    draw(owner, address, outline=[[0, 0], [25, 0], [25, 16], [0, 16]])
    assert "edge of the picture" not in owner.get(address).text


def test_a_floor_without_a_plan_gets_a_box_around_its_scans(site):
    upload(site, corridor().with_columns(point="", walk="east"))
    assert floor_briefs.known_outline(site.floors.get()) == [[-2, -2], [27, -2], [27, 2], [-2, 2]]


@pytest.fixture
def former(surveyed):
    """Two simulated scenarios with their results, as they were stored when success meant the right point."""
    made = []
    for row in json.loads((Path(__file__).parent / "former_scenarios.json").read_text())["scenarios"]:
        floor = surveyed.floors.get_or_create(name=row["floor"])[0]
        surveys = row["evidence"] and {key: evidence.current(floor)[key] for key in row["evidence"]}
        accepted_at = timezone.now() if row["accepted"] else None
        made.append(
            floor.scenarios.create(name=row["name"], brief=row["brief"], evidence=surveys, accepted_at=accepted_at)
        )
        for part in row["parts"]:
            parts.finish(made[-1].parts.create(slot=part["slot"], inputs=part["inputs"]), surveyed, part["value"])
    return made


def test_former_scenarios_open_whole_and_say_what_they_measured(owner, site, former):
    changes.site_changed(site)
    run_jobs()
    for scenario, shown in zip(former, ("What each new access point adds", "If one access point fails"), strict=True):
        address, stored = scenario.get_absolute_url(), parts.Work(scenario).results["forecast"]
        page = words(owner.get(address))
        assert f"<strong>{stored['success']:.1%}</strong> of scans are placed at the right point." in page.replace(
            ", 6 months after the latest survey", ""
        )
        assert "An earlier release made this forecast" in page
        assert shown in page
        assert "off on average" not in page
        assert all(owner.get(f"{address}?csv={name}").status_code == 200 for name in ("plan", "cost", "pairs"))
    assert "at the right point" in owner.get(COMPARE, {"scenario": [each.pk for each in former]}).text
    assert "at the right point" in owner.get("/sites/office/planner").text


def test_a_former_scenario_is_forecast_in_metres_once_it_is_copied_changed_or_still_waiting(owner, former):
    annex, surveyed = former
    copied = owner.post(annex.get_absolute_url(), {"action": "copy"}).url
    surveyed.parts.filter(slot="steps").update(result=None)
    owner.post(surveyed.get_absolute_url(), {"action": "resume"})
    run_jobs()
    assert "placed within 5 m" in owner.get(copied).text
    assert "An earlier release" not in owner.get(surveyed.get_absolute_url()).text
    assert report().brief.added == annex.brief["added"]
    assert "An earlier release" in owner.get(annex.get_absolute_url()).text
