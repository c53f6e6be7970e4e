from functools import partial

import pytest

from guideline import scenarios
from guideline.engine.brief import PlanInputs
from guideline.report import Report
from tests.browsing import wait_for_figures
from tests.plan_canvas import on_screen
from tests.surveying import run_jobs


def test_the_theory_follows_its_sliders(page):
    page.goto(f"{page.base}/theory")
    wait_for_figures(page)
    page.get_by_label("Separability, λ (slider)").fill("50")
    page.wait_for_url("**separability=0.32&margin=0.16&*")
    page.wait_for_function("() => document.querySelector('#margins .plot').data[0].name == 'λ = 0.32'")
    assert "78.2%" not in page.inner_text("#answer")


def test_a_floor_is_drawn_and_its_access_points_are_dragged(page, site):
    brief = PlanInputs([[0, 0], [20, 0], [20, 10], [0, 10]], spacing_m=5, target=0.6, most_added=4, scans=5)
    scenario = scenarios.create(site.floors.create(name="1"), "Draft", brief)
    run_jobs()
    page.goto(page.base + scenario.get_absolute_url())
    at = partial(on_screen, page)

    def saved(action):
        with page.expect_response("**/drawing"):
            action()
        scenario.refresh_from_db()
        return scenario.brief

    before = page.inner_text("#answer .lead")
    scenario.refresh_from_db()
    tip = at(*scenario.brief["added"][0])
    page.mouse.move(tip[0], tip[1] - 12)
    page.mouse.down()
    page.mouse.move(at(1, 1)[0], at(1, 1)[1] - 12, steps=3)
    assert saved(page.mouse.up)["added"][0] == pytest.approx([1, 1], abs=0.2)
    assert saved(lambda: page.keyboard.press("ArrowRight"))["added"][0] == pytest.approx([1.5, 1], abs=0.2)
    run_jobs()
    page.wait_for_selector(f"#answer .lead:has-text('{Report(scenario).forecast['success']:.1%}')")
    assert page.inner_text("#answer .lead") != before

    page.get_by_role("button", name="Wall", exact=True).click()
    page.get_by_label("Wall material").select_option("brick")
    page.mouse.click(*at(10, 2))
    [(*ends, material)] = saved(lambda: page.mouse.click(*at(10.1, 8)))["walls"]
    assert (ends, material) == (pytest.approx([10, 2, 10, 8], abs=0.2), "brick")
    assert ends[0] == ends[2]
    assert saved(page.get_by_role("button", name="Undo").click)["walls"] == []

    page.get_by_role("button", name="Outline", exact=True).click()
    for corner in ((1, 1), (19, 1), (19, 4), (8, 4), (8, 9), (1, 9)):
        page.mouse.click(*at(*corner))
    assert len(saved(lambda: page.keyboard.press("Enter"))["outline"]) == 6

    page.get_by_role("button", name="Corner at 8.0, 4.0 m").focus()
    assert len(saved(lambda: page.keyboard.press("Delete"))["outline"]) == 5
    page.get_by_role("button", name="Erase").click()
    x, y = at(*(added := scenario.brief["added"])[0])
    assert saved(lambda: page.mouse.click(x, y - 12))["added"] == added[1:]


def test_the_theory_keeps_a_typed_margin_and_shows_no_answer_to_other_inputs(page):
    page.goto(f"{page.base}/theory")
    page.get_by_label("Margin, γ", exact=True).fill("0.3")
    page.get_by_label("Separability, λ", exact=True).fill("2")
    page.wait_for_url("**separability=2&margin=0.3&*")
    page.get_by_label("Separability, λ", exact=True).fill("0.4")
    page.wait_for_selector("#answer:has-text('at most half the separability')")
    assert page.locator("#charts").is_hidden()

    page.route("**/theory?*", lambda route: route.abort())
    page.get_by_label("Separability, λ", exact=True).fill("3")
    page.wait_for_selector("#failed:visible")
    assert page.locator("#answer").is_hidden() and page.locator("#findings").is_hidden()
    page.unroute("**/theory?*")
    page.get_by_role("button", name="Try again").click()
    page.wait_for_url("**separability=3&margin=0.3&*")
    assert page.locator("#answer .lead").is_visible() and page.locator("#charts").is_visible()
    page.problems[:] = [problem for problem in page.problems if "ERR_FAILED" not in problem]
