from datetime import date, timedelta

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from invrss_site.jobs.models import Job
from invrss_site.jobs.services import cancel
from localization.dashboards import actions
from localization.dashboards.status import SiteStatus
from localization.models import Result
from localization.studies.findings import NextAction
from surveys.changes import site_changed
from surveys.models import Point, Site
from tests.corridor import corridor
from tests.localization.dashboards.helpers import calibrate, check, figure, mistaken, settle, table, words
from tests.needs import shared_path

HOME = "/sites/office"
PAGES = [HOME, f"{HOME}/floor-map", f"{HOME}/floor-map?show=coverage", f"{HOME}/weeks", f"{HOME}/report"]


def everything_opens(client):
    for path in ["/", *PAGES, f"{HOME}/alerts", *(f"{HOME}/points/{point.pk}" for point in Point.objects.all()[:2])]:
        assert "None" not in words(client, path.split("?")[0], **({"show": "coverage"} if "?" in path else {}))


def test_the_office_shows_the_independently_computed_rates(frozen, site, teammate):
    files = sorted(shared_path("data", "office").glob("*.csv"))
    calibrate(site, files[2])
    check(site, *files[3:])
    rates = {row["method"]: round(100 * float(row["success"]), 1) for row in table(teammate, HOME, "methods")}
    assert (rates["radar"], rates["invariant"]) == (64.3, 66.5)
    assert "RADAR" not in words(teammate, HOME) + words(teammate, f"{HOME}/weeks")
    assert "fingerprint 64.3%" in words(teammate, f"{HOME}/weeks", method="graded")


def test_the_overview_gives_success_trend_and_worst_points(site, teammate):
    calibrate(site, corridor())
    check(site, corridor("2024-03-08"), mistaken("2024-03-15", Lab="Office", Office="Lab", Lobby="Store", Store="Lab"))
    page = words(teammate, HOME)
    assert "33.3% of scans found the right point in the latest check (15 March 2024), which is below" in page
    assert "4 of 6 points" in page
    assert "TrendFalling 100.0% in the check before" in page
    assert "Separate the points “Lab” and “Office”" in page
    named = figure(teammate, f"{HOME}/report", f"floor-{site.floors.get().pk}")["layout"]["annotations"]
    assert [note["text"] for note in named] == ["Lobby", "Lab", "Office", "Store"]
    listed = words(teammate, "/")
    assert "33.3% success, below the 90% target" in listed
    assert "Worst pointsLobby at 50%" in listed
    assert table(teammate, "/", "sites")[0]["last_check"] == "2024-03-15"


def test_actions_of_the_studies_are_ranked_with_the_others(site, monkeypatch):
    calibrate(site, corridor())
    check(site, mistaken("2024-03-08", Lab="Office", Office="Lab"))
    found = [
        NextAction("Much", "", "/", 0.5),
        NextAction("Little", "", "/", 0.01),
        NextAction("Unknown", "", "/", None),
    ]
    monkeypatch.setattr(actions.findings, "next_actions", lambda site: found)
    ranked = [(action.title.split()[0], action.gain) for action in actions.next_actions(SiteStatus(site))]
    assert ranked[:4] == [("Much", 0.5), ("Separate", pytest.approx(1 / 3)), ("Little", 0.01), ("Unknown", None)]


def test_advice_from_an_earlier_map_gives_way_to_a_new_check(site, teammate):
    calibrate(site, corridor())
    check(site, mistaken("2024-03-08", Lab="Office", Office="Lab"))
    calibrate(site, corridor("2024-03-10"))
    page = words(teammate, HOME)
    assert "Check the new radio map" in page
    assert "Separate" not in page


def test_empty_states_say_what_to_do(site, owner, teammate):
    everything_opens(owner)
    assert "Upload a calibration" in words(owner, HOME)
    assert "Ask a surveyor" in words(teammate, HOME)
    calibrate(site, corridor())
    everything_opens(owner)
    assert "Upload a check" in words(owner, HOME)
    assert len(figure(owner, HOME, f"floor-{site.floors.get().pk}")["data"][0]["x"]) == 6


def test_a_check_before_every_calibration_is_named(site, teammate):
    calibrate(site, corridor("2024-03-01"))
    check(site, corridor("2024-02-01"), name="Too early")
    for path in (HOME, f"{HOME}/floor-map", f"{HOME}/weeks", f"{HOME}/report"):
        assert "no radio map to score it on. Its verdict says why: Too early (1 Feb 2024)" in words(teammate, path)
    check(site, corridor("2024-03-08"))
    assert "Too early" in words(teammate, HOME)
    assert {row["scans"] for row in table(teammate, HOME, "methods")} == {"60"}


def test_a_site_that_keeps_to_points_shows_only_an_error_for_checks_between_them(site, teammate):
    Site.objects.update(measure="point")
    calibrate(site, corridor(points=["Lobby", "Lab", "Stairs"]))
    check(site, corridor("2024-03-08", points=["Kitchen", "Office"]).with_columns(point=""))
    everything_opens(teammate)
    assert "so there is no success rate" in words(teammate, HOME)
    assert 3 < float(table(teammate, HOME, "error")[-1]["mean_error_m"]) < 7
    assert "mean error" in words(teammate, "/")


def test_points_that_are_only_names_become_bars(site, teammate):
    calibrate(site, corridor().with_columns(x=np.nan, y=np.nan))
    check(site, mistaken("2024-03-08", Lab="Store").with_columns(x=np.nan, y=np.nan))
    everything_opens(teammate)
    [bars] = figure(teammate, f"{HOME}/floor-map", "floor-map-named")["data"]
    assert (bars["y"][0], bars["text"][0], len(bars["y"])) == ("Lab", "0%", 6)
    assert "no error in metres" in words(teammate, f"{HOME}/floor-map", show="error")


def test_undated_checks_are_numbered(site, teammate):
    undated = [corridor(f"2024-03-0{day}").with_columns(time=np.datetime64("NaT")) for day in (1, 2, 3)]
    calibrate(site, undated[0])
    check(site, *undated[1:])
    everything_opens(teammate)
    assert "2 checks have no dates" in words(teammate, HOME)
    assert figure(teammate, HOME, "success")["data"][-1]["x"] == ["Check 1", "Check 2"]


def test_a_withdrawn_check_leaves_the_figures(site, teammate):
    calibrate(site, corridor())
    check(site, corridor("2024-03-08"))
    bad = check(site, mistaken("2024-03-15", Lab="Store"))
    site.sessions.filter(pk=bad.pk).update(withdrawn=True)
    site_changed(site)
    everything_opens(teammate)
    settle()
    assert "100.0% of scans found the right point in the latest check (8 March 2024)" in words(teammate, HOME)


def test_a_summary_of_another_version_is_made_again(surveyed, teammate):
    settle()
    Result.objects.update(version=0, value={"unknown": 1}, packed=b"?")
    assert "being worked out" in words(teammate, HOME)
    settle()
    assert "found the right point" in words(teammate, HOME)


def test_outsiders_see_nothing(surveyed, outsider, client):
    settle()
    point = f"/points/{Point.objects.first().pk}"
    for path in [*PAGES, f"{HOME}/alerts", HOME + point, f"/sites/elsewhere{point}", f"{HOME}?csv=methods"]:
        assert outsider.get(path).status_code == 404
        assert client.get(path).status_code == 302
    assert [row["site"] for row in table(outsider, "/", "sites")] == ["Elsewhere"]


def test_query_counts_do_not_grow_with_the_data(site, teammate):
    def counts():
        # The first look at the report queues its study.
        teammate.get(f"{HOME}/report")
        found = []
        for path in ["/", *PAGES, f"{HOME}/points/{Point.objects.get(name='Lab', floor__name='1').pk}"]:
            with CaptureQueriesContext(connection) as queries:
                assert teammate.get(path).status_code == 200
            found.append(len(queries))
        return found

    calibrate(site, corridor())
    check(site, mistaken("2024-03-08", Lab="Store"))
    few = counts()
    calibrate(
        site, *(corridor(f"2024-03-09T0{floor}", floor=str(floor), offset=-4.0 * floor) for floor in (2, 3, 4, 5))
    )
    check(site, *(mistaken(str(date(2024, 3, 15) + timedelta(weeks=n)), Lab="Store", Lobby="Lab") for n in range(6)))
    other = Site.objects.create(name="Annex", slug="annex")
    other.memberships.create(user=teammate.user, role="viewer")
    calibrate(other, corridor(points=["Lobby", "Store"]))
    check(other, corridor("2024-03-08", points=["Lobby", "Store"]))
    assert counts() == few


def test_points_that_a_recalibration_mended_are_no_longer_the_worst(frozen, site, teammate):
    calibrate(site, mistaken("2024-03-01", Lab="Store", Store="Lab"))
    check(site, corridor("2024-03-08"))
    assert "Worst points" in words(teammate, HOME)
    calibrate(site, corridor("2024-03-10"))
    check(site, corridor("2024-03-15"))
    assert "Worst points" not in words(teammate, HOME)


def test_a_plan_changes_colour_at_the_target(surveyed, teammate):
    Site.objects.update(target_success=0.925)
    settle()
    assert "target of 92.5%" in words(teammate, HOME)
    stops = figure(teammate, f"{HOME}/floor-map", "floor-map")["data"][0]["marker"]["colorscale"]
    assert [share for share, _ in stops[2:4]] == pytest.approx([0.925, 0.925], abs=0.0001)


def test_a_cancelled_update_is_neither_restarted_nor_taken_for_a_lack_of_checks(surveyed, teammate):
    Result.objects.all().delete()
    site_changed(surveyed)
    cancel(Job.objects.latest("pk"))
    assert "checks have not been scored" in words(teammate, HOME)
    assert not Job.objects.filter(kind="refresh_site", state__in=Job.ACTIVE).exists()


def test_doubted_scans_are_something_to_do(site, teammate):
    calibrate(site, corridor())
    doubted = check(site, mistaken("2024-03-08", Lab="Store", Store="Lab"))
    urls = {row["title"]: row["url"] for row in table(teammate, HOME, "actions")}
    assert urls["Look at the scans that a verdict doubts"] == doubted.get_absolute_url()


@pytest.mark.parametrize("query", [{"since": "March"}, {"method": "magic"}, {"floor": "99"}, {"device": "Nobody's"}])
def test_a_file_with_a_bad_filter_is_refused_and_not_left_unfiltered(surveyed, teammate, query):
    response = teammate.get(f"{HOME}/floor-map", query | {"csv": "total"})
    assert response.status_code == 400
    assert next(iter(query)) in response.text
