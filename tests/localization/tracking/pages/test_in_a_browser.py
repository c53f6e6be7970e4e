import re
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from playwright.sync_api import expect

from localization.tracking import forgetting
from surveys.models.building import rename
from tests.browsing import PHONE, wait_for_figures
from tests.corridor import corridor
from tests.localization.tracking.helpers import Phones, configure
from tests.plan_canvas import on_screen, wait_for_markers
from tests.surveying import upload

LIVE = "/sites/office/live"
ODD = "../<img src=x onerror=alert(1)> & =1+1"
SCALE = "() => document.querySelector('#plan').plan.scale"
DEVICE = "marker.kind === 'device'"


@pytest.fixture(autouse=True)
def patient():
    expect.set_options(timeout=60_000)


def test_a_device_is_watched_found_replayed_exported_and_deleted(tracked, phones, page):
    page.goto(f"{page.base}/sites/office")
    page.get_by_role("link", name="Live", exact=True).click()
    expect(page.get_by_text("No device has been placed yet")).to_be_visible()
    phones.stand(ODD, "Lobby", 3)
    other = phones.stand("Other", "Lab")["estimate"]
    wait_for_markers(page, 2, f"{DEVICE} && marker.radiusM > 0")
    page.get_by_label("Zoom out").click()
    scale = page.evaluate(SCALE)
    phones.stand(ODD, "Store", 6)
    wait_for_markers(page, 1, "marker.x > 20 && marker.trail[0].x < 5")
    assert page.evaluate(SCALE) == scale
    page.mouse.click(*on_screen(page, other["x"], other["y"]))
    expect(page.locator("#chosen")).to_contain_text("“Other” was heard")

    page.get_by_label("Find a device").fill("<IMG")
    page.keyboard.press("Enter")
    wait_for_markers(page, 1, "marker.selected && marker.x > 20")
    assert not page.locator("#live img").count()
    page.get_by_role("link", name="Its history").click()
    expect(page.locator("h1")).to_have_text(ODD)
    expect(page.locator("#where")).to_have_text("West (Floor 1)")
    page.get_by_label("Speed").select_option("60")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#where")).to_have_text("East (Floor 1)")
    page.locator("#stays button").last.click()
    wait_for_markers(page, 1, "marker.x < 5")
    page.get_by_role("slider").press("End")
    wait_for_markers(page, 1, "marker.x > 20")

    with page.expect_download() as saved:
        page.get_by_role("link", name="Export").click()
    assert saved.value.path().read_text().count(ODD) == 9
    page.get_by_role("link", name="Delete its positions").click()
    page.get_by_label("to confirm").fill("delete")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Deleted 9 positions")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_map_follows_a_device_to_its_floor_through_renames_and_deletions(tracked, phones, page):
    north = tracked.buildings.create(name="North")
    upper = tracked.floors.create(name="North-2", building=north)
    device, now = tracked.devices.create(name="Pump"), timezone.now()
    for ago, floor in ((20, tracked.floors.get(name="1")), (10, upper)):
        device.positions.create(time=now - timedelta(seconds=ago), floor=floor, x=300 + ago, y=40, radius_m=2)
    phones.stand("Cart", "Lab")

    page.goto(f"{page.base}{LIVE}/devices/history?name=Pump")
    wait_for_markers(page, 1, "marker.x === 320")
    page.get_by_role("slider").press("End")
    expect(page.locator("#where")).to_have_text("North-2")
    wait_for_markers(page, 1, "marker.x === 310")

    page.goto(f"{page.base}{LIVE}")
    wait_for_markers(page, 1, DEVICE)
    page.get_by_label("Find a device").fill("pu")
    page.locator("#found").get_by_role("button", name="Pump").click()
    wait_for_markers(page, 1, "marker.kind === 'silent' && marker.selected")
    floor = page.locator("#floor option:checked")
    expect(floor).to_have_text("North, Floor 2 (0)")
    rename(upper, "Roof")
    upper.save()
    expect(floor).to_have_text("North, Roof (0)")
    page.locator("#floor").select_option(str(tracked.floors.get(name="1").pk))
    wait_for_markers(page, 1, DEVICE)
    page.locator("#floor").select_option(str(upper.pk))
    wait_for_markers(page, 0, DEVICE)

    upper.delete()
    wait_for_markers(page, 1, DEVICE)
    expect(page.locator("#chosen")).to_contain_text("Floor 1")
    for name in ("Pump", "Cart"):
        forgetting.forget(tracked, name, "test")
    expect(page.locator("#chosen")).to_contain_text("holds no position")
    wait_for_markers(page, 0)


def test_the_map_says_when_it_is_offline_and_stops_when_the_permission_goes(tracked, phones, page):
    phones.stand("Cart", "Lab")
    page.goto(f"{page.base}{LIVE}")
    wait_for_markers(page, 1, DEVICE)
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("Offline")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()

    tracked.memberships.update(role="viewer")
    expect(page.get_by_role("alert")).to_contain_text("may no longer see")
    assert "Cart" not in page.content() and not page.locator("canvas").count()
    asked = page.evaluate(
        "() => { let count = 0; fetch = () => count++; dispatchEvent(new Event('online')); return count; }"
    )
    assert asked == 0
    page.problems[:] = [each for each in page.problems if not re.search("403|ERR_INTERNET_DISCONNECTED", each)]


def test_the_map_changes_to_counts_and_to_off_with_the_setting(tracked, phones, page):
    phones.stand("Cart", "Lab")
    page.goto(f"{page.base}{LIVE}")
    wait_for_markers(page, 1, DEVICE)
    configure(tracked, tracking="counts")
    expect(page.get_by_text("keeps only counts")).to_be_visible()
    phones.stand("Cart", "Store")
    expect(page.locator("#zones li")).to_have_text(["East1"])
    assert page.evaluate("() => document.querySelector('#plan').plan.zones.map(({name}) => name)") == [
        "0 in West",
        "1 in East",
    ]
    assert "Cart" not in page.content()
    configure(tracked, tracking="off")
    expect(page.get_by_text("Tracking is off")).to_be_visible()


def test_named_rooms_show_who_is_in_them_and_every_page_fits_a_phone(site, keyed, page):
    upload(site, corridor().with_columns(x=np.nan, y=np.nan))
    configure(site, tracking="on")
    phones, name = Phones(keyed("locate")), "n" * 100
    phones.stand(name, "Lobby", 2)
    phones.stand(name, "Store", 6)
    page.set_viewport_size(PHONE)

    def fits():
        return page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]

    page.goto(f"{page.base}{LIVE}")
    expect(page.locator("#zones li")).to_have_count(6)
    expect(page.locator("#map")).to_be_hidden()
    page.locator("#zones li", has_text="Store").get_by_role("button", name=name).click()
    expect(page.locator("#chosen")).to_be_visible()
    assert fits()
    page.get_by_role("link", name="Its history").click()
    expect(page.locator("#where")).to_have_text("Lobby (Floor 1)")
    assert fits()
    for path in ("devices", "occupancy"):
        page.goto(f"{page.base}{LIVE}/{path}")
        wait_for_figures(page)
        assert fits(), path
    assert page.locator(".plot[data-drawn]").count() == 2
