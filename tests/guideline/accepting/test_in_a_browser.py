"""From a scenario to a measured floor, as a planner, an installer and a surveyor would go."""

from functools import partial

from playwright.sync_api import expect

from guideline import scenarios
from guideline.report import Report
from tests.guideline.accepting.plans import ADDED, BETWEEN, EXISTING, WALL, draw, page_of, scans_of, survey_of
from tests.plan_canvas import on_screen, wait_for_markers
from tests.surveying import run_jobs, upload

expect.set_options(timeout=30_000)


def follow(page, name, role="link", exact=False):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=exact).first.click()


def accept(page, scenario, *changes):
    page.goto(page.base + scenario.get_absolute_url())
    follow(page, "Accept")
    for change in changes:
        expect(page.locator("#changes")).to_contain_text(change)
    follow(page, "Accept", "button")
    expect(page.locator("#outcome")).to_contain_text("Nothing is measured yet")


def install_survey_and_check(page, scenario, points):
    floor, forecast = scenario.floor, Report(scenario).forecast
    follow(page, "Surveyor’s sheet")
    expect(page.locator("#standing")).to_contain_text(f"0 of {points} points have their 12 calibration scans")
    follow(page, "still to be installed")
    wait_for_markers(page, 2, "marker.badge")
    expect(page.locator("#bill")).to_contain_text("400.00")
    follow(page, "Mark spot 2 as installed", "button")
    expect(page.locator(".lead")).to_contain_text("Install 1 access point")
    follow(page, "Mark all as installed", "button")
    upload(floor.site, survey_of(floor, 1, scans=12))
    follow(page, "Surveyor’s sheet")
    expect(page.locator("#standing")).to_have_text("Every point has its 12 calibration scans.")
    upload(floor.site, scans_of(BETWEEN, 2, EXISTING + ADDED, scans=3), purpose="check")
    page.goto(page.base + scenario.get_absolute_url())
    expect(page.locator("#outcome")).to_contain_text(f"within 5 m, against a forecast of {forecast['success']:.1%}")
    expect(page.locator("#beside")).to_contain_text(f"{forecast['mean_error_m']:.1f} m")
    expect(page.locator("#beside")).to_contain_text("120 scans")


def test_a_new_floor(page, floor):
    scenario = draw(floor, walls=[WALL], existing=EXISTING, added=ADDED)
    accept(page, scenario, "8 added, 0 kept, 0 retired", "2 to install", "3 that you drew", "12 scans at each of 8")
    page.goto(page.base + page_of(floor))
    expect(page.locator("#summary")).to_contain_text("3 access points installed, and 2 planned")
    wait_for_markers(page, 2, "marker.kind === 'radio planned'")

    page.goto(f"{page.base}/sites/office/planner/new?floor={floor.pk}")
    follow(page, "Make a plan", "button")
    following = floor.scenarios.exclude(pk=scenario.pk).get().brief
    assert [following[name] for name in ("outline", "walls", "existing", "added")] == [
        *(scenario.brief["outline"], [WALL], EXISTING, ADDED)
    ]
    page.goto(page.base + scenario.get_absolute_url())
    install_survey_and_check(page, scenario, 8)


def test_a_surveyed_floor_is_thinned_measured_and_put_back(page, hall):
    scenario = draw(hall, added=ADDED)
    kept = len(Report(scenario).points)
    accept(page, scenario, f"0 added, {kept} kept, {32 - kept} retired", "Earlier scans no longer count as done")
    follow(page, "Floor", exact=True)
    expect(page.locator("#summary")).to_contain_text(f"{kept} calibration points; {kept} still to survey")
    page.go_back()
    install_survey_and_check(page, scenario, kept)
    scenarios.delete(scenario, "test")
    page.goto(page.base + page_of(hall))
    expect(page.locator("#summary")).to_contain_text(f"{kept} calibration points")
    expect(page.locator("#retired tr")).to_have_count(32 - kept)
    follow(page, "Accepted plan")
    follow(page, "Undo accepting")
    expect(page.locator("main")).to_contain_text(f"{32 - kept} earlier points will come back")
    follow(page, "Undo accepting", "button")
    expect(page.locator("#summary")).to_contain_text("32 calibration points")


def draw_wall(page, x):
    at = partial(on_screen, page)
    page.get_by_role("button", name="Wall", exact=True).click()
    page.mouse.click(*at(x, 2))
    page.mouse.click(*at(x, 8))


def saved(page, scenario):
    page.wait_for_function("() => !Object.keys(localStorage).some((key) => key.startsWith('unsaved'))")
    scenario.refresh_from_db()
    return scenario.brief


def test_walls_drawn_with_no_connection_outlast_escape_and_a_reload(page, floor):
    scenario = draw(floor, existing=EXISTING)
    page.on("dialog", lambda dialog: dialog.accept())

    def offline_wall(x):
        page.route("**/drawing", lambda route: route.abort())
        draw_wall(page, x)
        expect(page.locator("#unsaved")).to_contain_text("not saved")
        page.keyboard.press("Escape")
        expect(page.locator("#unsaved")).to_be_visible()
        page.goto(f"{page.base}/")
        page.unroute("**/drawing")

    page.goto(page.base + scenario.get_absolute_url())
    offline_wall(6)
    page.goto(page.base + scenario.get_absolute_url())
    assert len(saved(page, scenario)["walls"]) == 1

    offline_wall(18)
    scenarios.change(scenario, walls=[])
    page.goto(page.base + scenario.get_absolute_url())
    page.get_by_role("button", name="Use my drawing").click()
    assert len(saved(page, scenario)["walls"]) == 2
    page.problems[:] = [problem for problem in page.problems if "ERR_FAILED" not in problem]


def test_a_wall_stands_though_a_suggestion_ended_while_it_was_drawn(page, floor):
    scenario = draw(floor, most_added=3)
    page.goto(page.base + scenario.get_absolute_url())
    scenarios.change(scenario, search="suggestion")
    run_jobs()
    draw_wall(page, 6)
    brief = saved(page, scenario)
    assert len(brief["walls"]) == 1 and brief["added"]
    page.problems[:] = [problem for problem in page.problems if "status of 400" not in problem]


def test_the_sheet_follows_a_planned_walk(page, floor):
    accept(page, draw(floor, walked=True, existing=EXISTING), "a walk along the dashed lines")
    follow(page, "Surveyor’s sheet")
    expect(page.locator("#standing")).to_contain_text("The plan asks for a walk. 0% of it has a scan")
    follow(page, "The route, to print")
    expect(page.locator(".lead")).to_contain_text("Walk along the lines")
    upload(floor.site, scans_of([(x, y) for y in (3, 9) for x in range(0, 25, 2)], 1, scans=1, walk="morning"))
    follow(page, "Back to the survey sheet")
    expect(page.locator("#standing")).to_have_text("The whole of the planned walk has scans.")
