"""Double clicks on a slow link, two tabs, and a phone."""

import time

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from invrss_site.accounts import resending
from invrss_site.accounts.keys import create_key
from invrss_site.jobs.models import Job
from surveys.exclusions import excluded_sources
from surveys.models import Point
from tests.browsing import PHONE
from tests.corridor import SOURCES, corridor
from tests.surveying import upload


@pytest.fixture
def slow(monkeypatch):
    """Each form's work is done at once, and its answer comes late."""
    keep = resending._Sending.keep
    monkeypatch.setattr(resending._Sending, "keep", lambda *given: (time.sleep(0.5), keep(*given)))


def other_tab(page, path):
    """A second window of the same browser, showing the same page."""
    tab = page.context.browser.new_context(storage_state=page.context.storage_state()).new_page()
    for each in (page, tab):
        each.goto(f"{page.base}/sites/office/{path}")
    return tab


def test_a_double_click_makes_one_key_and_so_does_a_form_sent_again(site, page, slow):
    page.goto(f"{page.base}/sites/office/keys")
    page.get_by_label("Name").fill("Robot")
    page.get_by_role("button", name="Create key").dblclick()
    assert page.get_by_label("To copy").input_value().startswith(site.keys.get().prefix)
    page.get_by_label("Name").fill("Second")
    page.evaluate(
        "const form = document.querySelector('form.narrow'); form.submit(); setTimeout(() => form.submit(), 250)"
    )
    page.get_by_text("key for Second").wait_for()
    assert page.get_by_label("To copy").input_value().startswith(site.keys.get(name="Second").prefix)


def test_a_swap_is_done_once_and_refused_from_an_older_tab(site, page, slow):
    tab = other_tab(page, f"sessions/{upload(site, corridor()).pk}")
    for each, message in ((page, "Swapped the labels"), (tab, "Nothing was changed")):
        each.get_by_label("One point").select_option(label="Lab")
        each.get_by_label("The other").select_option(label="Store")
        each.get_by_role("button", name="Swap labels").dblclick()
        expect(each.get_by_text(message)).to_have_count(1, timeout=60_000)
    assert site.audit_entries.filter(event__startswith="Swapped").count() == 1


def test_sources_saved_from_two_tabs_keep_every_tick_and_pattern(site, page):
    upload(site, corridor())
    tab = other_tab(page, "sources")
    page.get_by_label(SOURCES[0]).check()
    page.get_by_label("One pattern a line").fill(SOURCES[1])
    tab.get_by_label(SOURCES[2]).check()
    for each, button in ((page, "Save patterns"), (tab, "Save ticks")):
        each.get_by_role("button", name=button).click()
        each.get_by_text("The exclusions are saved").wait_for()
    site.refresh_from_db()
    assert {source.label for source in excluded_sources(site)} == set(SOURCES[:3])


def test_a_double_click_adds_one_point_and_a_rename_keeps_another_tabs_move(site, page):
    floor = site.floors.create()
    page.goto(f"{page.base}/sites/office/floors/{floor.pk}")
    page.locator("[name=tool][value=point]").check(force=True)
    page.locator("#plan").dblclick()
    page.get_by_role("button", name="P1").wait_for()
    Point.objects.update(x=7)
    page.get_by_label("Point name").fill("Door")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Door").wait_for()
    assert list(Point.objects.values_list("name", "x")) == [("Door", 7)]


def test_signing_out_elsewhere_takes_a_polling_page_to_sign_in(site, page):
    Job.objects.create(site_id=site.pk, kind="import_uploads", title="Importing", priority=20)
    page.goto(f"{page.base}/sites/office/sessions")
    page.context.clear_cookies()
    page.wait_for_url("**/login?next=/sites/office/sessions")
    expect(page.locator("header")).to_have_count(1)


def test_on_a_phone_every_button_is_on_the_screen_and_no_toolbar_covers_a_figure(surveyed, page, teammate):
    site, estimate = surveyed, {"point": "Lab", "floor": "1", "x": 10.0, "y": 0.0, "radius_m": 2.0}
    create_key(site, "read", "test", "k" * 100)
    site.robot_requests.create(user="u" * 100, estimate=estimate, located_at=timezone.now())
    Job.objects.create(site_id=site.pk, kind="import_uploads", title="Importing", state="failed", error="e" * 200)
    page.set_viewport_size(PHONE)
    for path in ("members", "keys", "activity", "robot-requests", "maps"):
        page.goto(f"{page.base}/sites/office/{path}")
        rightmost = page.eval_on_selector_all("main .btn", "all => all.map(each => each.getBoundingClientRect().right)")
        assert max(rightmost) <= PHONE["width"], path
    page.goto(f"{page.base}/sites/office/weeks")
    plot = page.locator(".plot[data-drawn]").first
    toolbar, figure = plot.locator(".modebar").bounding_box(), plot.bounding_box()
    assert toolbar["y"] + toolbar["height"] <= figure["y"] + 1
