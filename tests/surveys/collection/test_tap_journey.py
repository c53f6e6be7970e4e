"""From pairing to a verdict in a browser at phone width, with a stand-in for FIND3's app that posts over HTTP."""

import re
import time
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from surveys import plans
from surveys.models import Point
from surveys.scan_store import load_scans
from tests.browsing import PHONE
from tests.corridor import POINTS, corridor
from tests.plan_canvas import wait_for_markers
from tests.surveying import run_jobs
from tests.surveys.editor.helpers import BASE, picture
from tests.surveys.editor.test_journey import Hand

expect.set_options(timeout=30_000)


@pytest.fixture
def floor(site):
    floor = site.floors.create(name="1")
    plans.set_plan(floor, picture())
    plans.set_extent(floor, -10, -10, 30, 10)
    return floor


def pair(page, floor, purpose):
    """Gives the stand-in: a function that posts scans as the Android app does."""
    page.goto(f"{page.base}{BASE}/floors/{floor.pk}/sheet")
    page.get_by_label(purpose).check()
    page.get_by_role("button", name="Pair a scanner").click()
    expect(page.locator("#code")).to_have_text(re.compile(r"\w{4}-\w{4}"))
    expect(page.get_by_role("img", name="QR code")).to_be_visible()
    server, code = page.locator(".setup dd code").all_inner_texts()

    def post(scans):
        for index in range(len(scans)):
            sensors = {"bluetooth": {}, "wifi": {bssid: int(dbm) for bssid, dbm in scans.mapping(index).items()}}
            body = {"f": code, "d": "pixel", "l": "", "t": round(time.time() * 1000), "s": sensors}
            assert requests.post(f"{server}/data", json=body, timeout=60).json()["success"]

    post(corridor(points=["Store"], scans=1))
    expect(page.locator("#scanner")).to_contain_text("pixel was last heard")
    return post


@contextmanager
def tapped(page):
    """Waits until the server has every tap: the first answer may be to an earlier one."""
    with page.expect_response(re.compile("/tap-survey$")):
        yield
    page.wait_for_function("() => !Object.keys(localStorage).some((key) => key.startsWith('taps of'))")


def test_a_calibration_by_tapping_ends_in_a_verdict(site, floor, page):
    for name in POINTS[:3]:
        floor.points.create(name=name, x=5 * POINTS.index(name), y=0)
    hand, said = Hand(page, PHONE), page.locator("#standing")
    post = pair(page, floor, "A calibration")
    for name in POINTS[:3]:
        expect(said).to_contain_text(f"Next is {name}")
        expect(page.get_by_role("button", name="I am here")).to_be_in_viewport(ratio=1)
        with tapped(page):
            hand.press("I am here")
        scans = corridor(points=[name], offset=-0.1 * len(name))
        post(scans.take(slice(4)))
        expect(said).to_have_text(f"Stand still at {name}: 4 of 10 scans.")
        post(scans.take(slice(4, None)))
        # These are taken on the way to the next point.
        post(corridor(points=["Store"], scans=2))
    expect(said).to_contain_text("Every point has its 10 calibration scans")

    hand.tap(0.625, 0.5)
    page.get_by_label("name the point").fill("Office")
    with tapped(page):
        hand.press("I am here")
    page.reload()
    expect(said).to_contain_text("Stand still at Office")
    post(corridor(points=["Office"]))
    hand.press("Finish calibration")
    page.wait_for_url(re.compile(r"/sessions/\d+$"))
    # The page reloads itself when the work ends.
    run_jobs()
    expect(page.locator("main")).to_contain_text("40 scans at 4 points")
    expect(page.locator("#verdict")).to_contain_text(re.compile("good", re.IGNORECASE))
    assert Point.objects.values_list("x", "y").get(name="Office") == pytest.approx((15, 0), abs=0.3)


def test_rooms_are_surveyed_by_name_and_one_can_be_skipped_or_undone(site, page):
    floor = site.floors.create(name="1")
    for name in POINTS[:2]:
        floor.points.create(name=name)
    hand, said = Hand(page, PHONE), page.locator("#standing")
    post = pair(page, floor, "A calibration")
    page.get_by_role("button", name="I am here").dblclick()
    expect(said).to_contain_text("Stand still at Lobby")
    hand.press("Stop")
    expect(said).to_contain_text("Next is Kitchen")
    for name in ("Cellar", "Lab"):
        page.get_by_label("name the point").fill(name)
        with tapped(page):
            hand.press("I am here")
        post(corridor(points=["Lab"], scans=2, offset=len(name)))
        expect(said).to_contain_text(f"{name}: 2 of 10")
        hand.press("Undo" if name == "Cellar" else "Finish calibration")
    page.wait_for_url(re.compile(r"/sessions/\d+$"))
    assert list(load_scans([site.sessions.get()]).point) == ["Lab", "Lab"]


def test_a_walk_goes_on_while_the_phone_has_no_connection(site, floor, page):
    hand = Hand(page, PHONE)
    post = pair(page, floor, "A check")
    page.get_by_label("Walk mode").check()
    with tapped(page):
        hand.tap(0.25, 0.5)
    page.route("**/sites/**", lambda route: route.fulfill(body="<p>Sign in to the guest network</p>"))
    expect(page.locator("#trouble")).to_contain_text("No connection")
    post(corridor(points=["Lab"], scans=3))
    hand.tap(0.75, 0.5)
    hand.press("End walk")
    expect(page.locator("#trouble")).to_contain_text("2 so far")
    post(corridor(points=["Stairs"], scans=2))
    page.unroute("**/sites/**")
    page.reload()
    wait_for_markers(page, 3, "marker.kind === 'scanned'")
    hand.press("Finish check")
    page.wait_for_url(re.compile(r"/sessions/\d+$"))
    scans = load_scans([site.sessions.get()])
    assert set(scans.walk) == {"walk 1"} and 0 < scans.x[0] <= scans.x[1] <= scans.x[2] < 20


def test_the_sheet_of_a_large_floor_is_short(floor, page):
    Point.objects.bulk_create(Point(floor=floor, name=f"P{n}", x=n % 40, y=n // 40) for n in range(800))
    page.set_viewport_size(PHONE)
    page.goto(f"{page.base}{BASE}/floors/{floor.pk}/sheet")
    expect(page.locator("#standing")).to_contain_text("0 of 800 points")
    assert page.evaluate("document.documentElement.scrollHeight") < 1.5 * PHONE["height"]
    page.get_by_role("link", name="All 800 points").click()
    wait_for_markers(page, 300)


@pytest.mark.parametrize(("fragment", "shown"), [("k7m3-x9pq", "k7m3-x9pq"), ("x; echo", "has no code")])
def test_the_qr_codes_page_shows_a_code_and_nothing_else(page, fragment, shown):
    page.context.clear_cookies()
    page.goto(f"{page.base}/pair#{fragment}")
    expect(page.locator("main")).to_contain_text(shown, use_inner_text=True)
    assert "echo" not in page.locator("main").text_content()
