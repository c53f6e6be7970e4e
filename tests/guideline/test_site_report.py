import re

import numpy as np
import pypdfium2
import pytest

from guideline import mending
from surveys.models import Site
from surveys.scans import Scans
from tests.browsing import DESKTOP, PHONE, wait_for_figures
from tests.corridor import SOURCES, corridor
from tests.guideline.accepting.plans import accept, draw, undo
from tests.localization.dashboards.helpers import calibrate, check, mistaken, table, words
from tests.surveying import run_jobs

REPORT = "/sites/office/report"


def hall(day, floor, radios):
    """A simulated hall of 40 m by 20 m. Calibrations stand on a grid, and checks anywhere."""
    random = np.random.default_rng([int(day[-2:]), radios])
    grid = np.mgrid[0:41:4, 0:21:4].reshape(2, -1).T
    spots = np.repeat(grid if day.endswith("01") else random.uniform(0, [40, 20], (60, 2)).round(1), 3, axis=0)
    mounted = np.random.default_rng(radios).uniform(0, [40, 20], (radios, 2))
    distance = np.hypot(np.linalg.norm(spots[:, None] - mounted, axis=2), 2)
    levels = np.rint(-35 - 30 * np.log10(distance) + random.normal(0, 3, distance.shape))
    sources = [f"02:00:00:00:{radios:02x}:{number:02x}" for number in range(radios)]
    time = np.datetime64(f"{day}T09:00", "ms") + np.arange(len(spots)) * np.timedelta64(5, "s")
    return Scans.from_matrix(levels, sources, time=time, floor=floor, x=spots[:, 0] * 1.0, y=spots[:, 1] * 1.0)


@pytest.fixture
def halls(site):
    """Floor 1 has access points enough, and floor 2 has three."""
    for upload, day in ((calibrate, "2024-03-01"), (check, "2024-03-08")):
        upload(site, Scans.concat([hall(day, "1", 30), hall(day, "2", 3)]))
    return site


def worked_out(client):
    client.get(REPORT)
    run_jobs()
    return words(client, REPORT)


def test_it_says_whether_where_and_what_it_costs_as_the_planner_does(halls, teammate):
    assert "What would mend it is being worked out" in words(teammate, REPORT)
    page, remedy = worked_out(teammate), mending.mend(halls.floors.get(name="2"))
    assert "Location misses its target, on Floor 2." in page and remedy["added"] > 0
    assert (
        f"{remedy['added']} new access points and a new survey of 1 floor, at a cost of about {remedy['cost']:,.0f}."
        in page
    )
    bad, good = table(teammate, REPORT, "summary")
    assert (bad["floor"], bad["misses_target"], good["misses_target"]) == ("2", "True", "False")
    assert float(bad["simulated_gain_m"]) == remedy["gained_m"] > 0.5 and "Floor 2" in bad["where"]
    [standing] = table(teammate, "/sites/office", "standing")
    assert (float(bad["success"]) + float(good["success"])) / 2 == pytest.approx(float(standing["success"]))


def test_no_price_outlives_the_target_or_the_check_that_it_was_for(halls, owner):
    assert "Gain (simulated)" in worked_out(owner)
    Site.objects.update(target_m=40)
    assert "Gain (simulated)" not in words(owner, REPORT)
    Site.objects.update(target_m=5)
    session = halls.sessions.checks().get()
    owner.post(f"/sites/office/sessions/{session.pk}/correct", {"action": "withdraw"})
    page = worked_out(owner)
    assert "Nobody knows yet whether location meets its target" in page and "Gain (simulated)" not in page


def test_an_accepted_plan_is_not_costed_again_until_it_is_undone(halls, owner):
    floor = halls.floors.get(name="2")
    accept(owner, draw(floor, "More radios", added=[[5, 5]]))
    page = worked_out(owner)
    assert "The plan “More radios” was accepted" in page and "Gain (simulated)" not in page
    undo(owner, floor)
    assert "Gain (simulated)" in worked_out(owner)


def test_a_site_that_meets_its_target_buys_nothing(surveyed, teammate):
    page = worked_out(teammate)
    assert "Location meets its target." in page and "Nothing needs to be bought." in page


def test_named_rooms_get_advice_and_no_metres(site, teammate):
    calibrate(site, corridor().with_columns(x=np.nan, y=np.nan))
    check(site, mistaken("2024-03-08", Lab="Store").with_columns(x=np.nan, y=np.nan))
    page = worked_out(teammate)
    assert "Location misses its target." in page and "Buy nothing yet" in page and "Worst at “Lab”" in page
    assert "Off by" not in page


def test_a_silent_access_point_is_named_by_its_place(frozen, surveyed, teammate):
    scans = corridor("2024-03-22")
    check(surveyed, Scans.from_matrix(np.delete(scans.matrix(), 4, 1), SOURCES[:4] + SOURCES[5:], **scans.columns))
    page = worked_out(teammate)
    assert re.search(r"the access point heard near \w+ \(silent\)", page) and SOURCES[4] not in page


def test_a_phone_prints_the_same_first_page_as_a_desk(halls, page, teammate):
    worked_out(teammate)
    printed = []
    for screen in (DESKTOP, PHONE):
        page.set_viewport_size(screen)
        page.goto(page.base + REPORT)
        wait_for_figures(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        with pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True)) as sheets:
            printed.append(sheets[0].render(0.5, grayscale=True).to_numpy().astype(int))
            assert "new access points and a new survey" in " ".join(sheets[0].get_textpage().get_text_range().split())
    assert np.abs(printed[0] - printed[1]).mean() < 0.5
    inked = np.flatnonzero(printed[0].reshape(len(printed[0]), -1).min(axis=1) < 200)
    assert inked[-1] > 0.8 * len(printed[0])
