"""How long a planner waits in the browser: for a whole 5,000 m² plan, and for the forecast after a drag on 1,000 m².

Run: python -m benchmarks.scenario_speed
It uses only the pages, so a copy of this file times an earlier release too. The floors are simulated.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from guideline.engine.geometry import even_grid
from tests.browsing import open_page, sign_in
from tests.installation import Installation
from tests.plan_canvas import on_screen

DRAGS = 7
STATE = "JSON.parse(document.getElementById('plan-state').textContent)"
SUGGEST = f"""async (drawn) => {{
    const [{{ save, token }}, {{ revision, drawing }}] = [document.getElementById("editor").dataset, {STATE}];
    const body = JSON.stringify({{ revision, drawing: {{ ...drawing, ...drawn }}, search: "suggestion" }});
    const headers = {{ "Content-Type": "application/json", "X-CSRFToken": token }};
    await fetch(save, {{ method: "POST", headers, body }});
    document.body.dispatchEvent(new Event("plan-changed"));
    return revision;
}}"""


def wait_for_all(page: Page, after: int = -1) -> None:
    done = f"() => {STATE}.revision > {after} && !document.querySelector('#answer[aria-busy]')"
    page.wait_for_function(done, timeout=600_000)


def plan(page: Page, installation: Installation, width: int, depth: int) -> tuple[float, float]:
    """Seconds, and the server's processor seconds, from asking for a suggestion until the whole page is there."""
    page.goto(f"{installation.url}/sites/timed/planner/new")
    for name, value in {"floor_name": width, "width": width, "depth": depth, "most_added": 200}.items():
        page.fill(f"[name={name}]", str(value))
    page.get_by_role("button", name="Make a plan").click(timeout=600_000)
    page.wait_for_selector("#plan-state", state="attached")
    wait_for_all(page)
    walls = [[x, y, x, y + 0.4 * depth, "plasterboard"] for x in range(5, width, 5) for y in (0, 0.6 * depth)]
    drawn = {"walls": walls, "existing": even_grid(width * depth // 400, width, depth).tolist()}

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(sum(each.cpu_times()[:2]) for each in installation.family())

    before = clocks()
    wait_for_all(page, page.evaluate(SUGGEST, drawn) + 1)
    seconds, processor = (now - then for now, then in zip(clocks(), before, strict=True))
    return seconds, processor


def drag(page: Page, number: int) -> float:
    """Seconds from letting go of an access point until the page's first sentence has the new forecast."""
    state = page.evaluate(STATE)
    for (x, y), press in ((state["drawing"]["added"][0], page.mouse.down), ((3 + 4 * number, 12), None)):
        across, down = on_screen(page, x, y)
        page.mouse.move(across, down - 12, steps=3)
        if press:
            press()
    start = time.perf_counter()
    page.mouse.up()
    shown = f"() => {STATE}.revision > {state['revision']} && document.querySelector('#answer .lead strong')"
    page.wait_for_function(shown, timeout=600_000)
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_page() as page:
        installation = Installation(Path(folder))
        try:
            installation.start()
            installation.invrss("shell", "-c", "Site.objects.create(name='Timed', slug='timed')")
            sign_in(page, installation.url, "admin", installation.password)
            plan(page, installation, 40, 25)
            drags = [drag(page, number) for number in range(DRAGS)]
            print(f"After a drag on 1,000 m²: median {median(drags):.2f} s, slowest {max(drags):.2f} s", flush=True)
            print("A 5,000 m² plan: {:.1f} s, {:.1f} s of processor".format(*plan(page, installation, 100, 50)))
            print(page.inner_text("#answer .lead"))
        finally:
            installation.stop()
