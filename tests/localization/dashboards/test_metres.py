import re
from datetime import date, timedelta

import numpy as np
import pytest
import shapely
from django.db import connection
from django.test.utils import CaptureQueriesContext

from guideline.engine import demo_clinic
from surveys.changes import site_changed
from surveys.places.zones import polygons_of
from tests.corridor import POINTS, corridor
from tests.localization.dashboards.helpers import calibrate, check, figure, mistaken, settle, table, words
from tests.surveying import run_jobs

HOME = "/sites/office"
MADE_UP_NAME = re.compile(r"\d\.\d+,-?\d")


@pytest.fixture(scope="module")
def walks():
    return [session.scans for session in demo_clinic.sessions(date.today())]


def halves(site):
    """Lobby, Kitchen and Lab are west."""
    for name, left in (("West", -2.5), ("East", 12.5)):
        site.floors.get().zones.create(name=name, polygons=polygons_of(shapely.box(left, -3, left + 15, 3)))
    site_changed(site)


def test_a_walked_site_is_measured_in_metres_on_every_page(site, teammate, walks):
    calibrate(site, walks[0])
    estimate = float(re.search(r"Estimate Positions should be about ([\d.]+) m", words(teammate, HOME))[1])
    check(site, *walks[1:3])
    errors = table(teammate, f"{HOME}/floor-map", "errors", since=date.today() - timedelta(weeks=2))
    metres = np.array([float(row["error_m"]) for row in errors])
    within = np.mean([row["within"] == "True" for row in errors])
    [standing] = table(teammate, HOME, "standing")
    assert (standing["measure"], int(standing["scans"]), len(errors)) == ("distance", len(walks[2]), len(walks[2]))
    assert float(standing["success"]) == pytest.approx(within)
    assert float(standing["p90_error_m"]) == pytest.approx(np.quantile(metres, 0.9), abs=0.01)
    assert 1 / 1.4 < estimate / metres.mean() < 1.4
    assert f"{within:.1%} of scans were placed within 5 m on the right floor" in words(teammate, HOME)

    worst = table(teammate, HOME, "worst-areas")[0]
    assert (worst["floor"], worst["where"].endswith("right of Upper")) == ("Upper", True)
    upper = site.floors.get(name="Upper").pk
    squares = table(teammate, f"{HOME}/floor-map", "area", floor=upper)
    assert sum(int(row["scans"]) for row in squares) == sum((each.floor == "Upper").sum() for each in walks[1:3])
    drawn = figure(teammate, f"{HOME}/floor-map", "area", floor=upper, arrows="on")
    assert "Placed on this floor" in [trace.get("name") for trace in drawn["data"]]

    studies = ("recalibration", "resolution", "survey-length", "cost", "source-health")
    for name in studies:
        teammate.get(f"{HOME}/{name}")
    run_jobs()
    verdicts = [f"sessions/{session.pk}/verdict" for session in site.sessions.all()]
    for name in ("floor-map", "weeks", "report", "alerts", *studies, *verdicts):
        page = words(teammate, f"{HOME}/{name}")
        assert not MADE_UP_NAME.search(page), name
        assert not re.search("right point|This needs a calibration|[Ss]wap|standing still", page), name


def test_points_that_the_map_lacks_count_and_are_named(site, teammate):
    calibrate(site, corridor(points=POINTS[:3]))
    check(site, corridor("2024-03-08"))
    page = words(teammate, HOME)
    assert "30 of its 60 scans were taken at 3 points that are not on the radio map" in page
    assert "Add 3 points to the radio map" in page
    assert re.search(r"Error at the points0\.\d m.*100% at the right point.*away from them\d+\.\d m", page)
    assert table(teammate, HOME, "standing")[0]["scans"] == "60"


def test_programs_keep_the_figures_by_point_at_a_site_measured_in_metres(site, keyed):
    calibrate(site, corridor(points=POINTS[:3]))
    check(site, corridor("2024-03-08"))
    client = keyed("read")
    figures = client.get("/api/v1/sites/office/dashboards/floor-map").json()["figures"]
    assert figures.keys() >= {"floor-map", "total", "worst", "confusions", "area", "worst-areas"}
    assert figures["total"]["rows"][0]["scans"] == 30
    [scored] = client.get("/api/v1/sites/office/accuracy").json()["results"]
    assert (scored["scans"], scored["correct"], scored["elsewhere"]) == (30, 30, 30)


def test_zones_show_their_success_and_can_be_the_measure(frozen, site, teammate):
    calibrate(site, corridor())
    check(site, mistaken("2024-03-08", Lobby="Store", Kitchen="Lab"))
    halves(site)
    settle()
    rates = {row["zone"]: float(row["success"]) for row in table(teammate, f"{HOME}/floor-map", "zones", by="zone")}
    assert rates == {"West": pytest.approx(2 / 3), "East": 1}
    [confused] = table(teammate, f"{HOME}/floor-map", "zone-confusions", by="zone")
    assert (confused["zone"], confused["taken_for"], confused["scans"]) == ("West", "East", "10")
    assert "66.7% of scans found the right point" in words(teammate, HOME)

    site.measure = "zone"
    site.save()
    site_changed(site)
    settle()
    assert "83.3% of scans were placed in the right zone" in words(teammate, HOME)
    site.floors.get().zones.all().delete()
    site_changed(site)
    settle()
    assert "66.7% of scans found the right point" in words(teammate, HOME)


def test_named_rooms_are_called_rooms_and_have_each_scans_answer(site, teammate):
    calibrate(site, corridor().with_columns(x=np.nan, y=np.nan))
    check(site, mistaken("2024-03-08", Lab="Store").with_columns(x=np.nan, y=np.nan))
    assert "83.3% of scans found the right room" in words(teammate, HOME)
    rows = table(teammate, f"{HOME}/floor-map", "errors")
    assert {(row["found_point"], row["error_m"]) for row in rows if row["point"] == "Lab"} == {("Store", "")}


def test_query_counts_do_not_grow_on_a_site_measured_in_metres(site, teammate):
    def counts():
        # The first look at the report queues its study.
        teammate.get(f"{HOME}/report")
        found = []
        for path in (HOME, f"{HOME}/floor-map", f"{HOME}/weeks", f"{HOME}/report"):
            with CaptureQueriesContext(connection) as queries:
                assert teammate.get(path).status_code == 200
            found.append(len(queries))
        return found

    def survey(day, floor):
        return corridor(f"{day}T0{floor}", floor=str(floor), offset=-4.0 * floor).with_columns(point="")

    calibrate(site, survey("2024-03-01", 1))
    check(site, survey("2024-03-08", 1))
    few = counts()
    calibrate(site, *(survey("2024-03-09", floor) for floor in range(2, 6)))
    check(site, *(survey("2024-03-15", floor) for floor in range(1, 6)))
    assert counts() == few


def test_the_sidebar_is_short_and_a_sections_pages_are_tabs(site, owner, teammate):
    def links(client, path, name):
        found = re.search(rf'<nav id="{name}".*?</nav>', client.get(path).text, re.S)
        return re.findall(r">([^<]+)</a>", found[0]) if found else []

    assert (len(links(teammate, HOME, "menu")), len(links(owner, HOME, "menu"))) == (7, 9)
    assert links(teammate, f"{HOME}/cost", "tabs")[:2] == ["Recalibration", "Source health"]
    assert links(teammate, f"{HOME}/weeks", "tabs") == []
