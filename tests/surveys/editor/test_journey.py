"""The surveyor's pages in a browser, by mouse at desktop width and by touch at phone width."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from surveys import plans
from surveys.models import Point
from tests.browsing import DESKTOP, PHONE, open_page, sign_in
from tests.installation import wait_for
from tests.needs import shared_path
from tests.plan_canvas import wait_for_markers
from tests.surveys.editor.helpers import BASE, IN_CENTIMETRES, WALK, picture, send, work

expect.set_options(timeout=30_000)
widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


class Hand:
    """Works the plan with a mouse, or on a phone with fingers. Spots are shares of the picture from its top left."""

    def __init__(self, page, viewport):
        self.page = page
        page.set_viewport_size(viewport)
        self.screen = page.context.new_cdp_session(page) if viewport == PHONE else None
        if self.screen:
            self.screen.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})

    def at(self, across, down):
        self.page.locator("#plan").evaluate("plan => plan.scrollIntoView({block: 'center'})")
        box = self.page.locator("#plan img").bounding_box()
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def touch(self, *moments):
        for number, fingers in enumerate(moments):
            points = [finger | {"id": index} for index, finger in enumerate(fingers)]
            kind = "touchMove" if number else "touchStart"
            self.screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def drag(self, *spots):
        path = [self.at(*spot) for spot in spots]
        if self.screen:
            self.touch(*([spot] for spot in path))
            return
        self.page.mouse.move(**path[0])
        self.page.mouse.down()
        for spot in path[1:]:
            self.page.mouse.move(**spot, steps=2)
        self.page.mouse.up()

    def tap(self, across, down):
        self.drag((across, down))

    def zoom_in(self):
        if self.screen:
            self.touch([self.at(0.4, 0.5), self.at(0.6, 0.5)], [self.at(0.3, 0.5), self.at(0.7, 0.5)])
        else:
            self.page.mouse.move(**self.at(0.5, 0.5))
            self.page.mouse.wheel(0, -100)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url
        if self.screen:
            self.press("Menu")
        self.page.locator("#menu").get_by_role("link", name=name).click()

    @contextmanager
    def saving(self):
        with self.page.expect_response(re.compile("/edit$")):
            yield


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


@widths
def test_from_an_empty_site_to_a_located_scan(installation, viewport):
    exports = sorted(shared_path("samples", "wifi-analyzer").iterdir())
    unseen = next(path for path in exports if path.name == "-3,20(3).txt")
    installation.start()
    with open_page(viewport) as page:
        hand = Hand(page, viewport)
        sign_in(page, installation.url, "admin", installation.password)
        page.goto(f"{installation.url}/new-site")
        page.get_by_label("Name", exact=True).fill("Clinic")
        hand.press("Create site")

        hand.follow("Floors and points")
        page.get_by_label("Floor name").fill("Ground")
        page.get_by_label("Plan", exact=True).set_input_files(file("plan.png", picture()))
        hand.press("Add floor")
        hand.tap(0.1, 0.5)
        hand.tap(0.9, 0.5)
        page.get_by_label("Distance (m)").fill("32")
        hand.press("Set scale")
        expect(page.get_by_role("status")).to_contain_text(re.compile(r"the plan is (39\.\d|40\.\d) m"))

        spots = {"Reception": (0.2, 0.3), "Ward": (0.5, 0.3), "Pharmacy": (0.8, 0.3)}
        for name, spot in spots.items():
            hand.tap(*spot)
            expect(page.get_by_label("Point name")).to_have_value("P1")
            page.get_by_label("Point name").fill(name)
            hand.press("Save")
            expect(page.locator("#listed")).to_contain_text(name)

        hand.follow("Upload scans")
        page.get_by_label("Choose files or a zip").set_input_files([path for path in exports if path != unseen])
        hand.press("Upload")
        expect(page.locator(".lead")).to_contain_text("11 scans at 3 places")
        for spot in spots.values():
            hand.tap(*spot)
        hand.press("Import")
        expect(page.locator("main")).to_contain_text("11 scans at 3 points")
        expect(page.get_by_role("row", name="Pharmacy Ground 3")).to_be_visible()
        key = installation.key("clinic", "read")
        wait_for(lambda: installation.call("/api/v1/sites/clinic/maps", key)[1]["results"])

        hand.follow("Live")
        hand.page.locator("#tabs").get_by_role("link", name="Try a scan").click()
        page.locator("input[type=file]").set_input_files(unseen)
        hand.press("Locate")
        expect(page.locator("#answer")).to_contain_text(re.compile(r"(Located at|best guess is)\s+Pharmacy"))


@pytest.fixture
def floor(site):
    floor = site.floors.create(name="1")
    plans.set_plan(floor, picture())
    plans.set_extent(floor, 0, 0, 40, 20)
    return floor


def near(*position):
    return pytest.approx(position, abs=0.3)


@widths
def test_the_plan_editor(floor, page, viewport):
    hand, listed = Hand(page, viewport), page.locator("#listed tr")
    lobby = floor.points.create(name="<b>Lobby</b>")
    page.goto(f"{page.base}{BASE}/floors/{floor.pk}")

    def position():
        return floor.points.values_list("x", "y").get(pk=lobby.pk)

    hand.press("<b>Lobby</b>")
    with hand.saving():
        hand.tap(0.25, 0.25)
    assert position() == near(10, 15)
    wait_for_markers(page, 1, "marker.selected")
    with hand.saving():
        hand.drag((0.25, 0.25), (0.2, 0.5), (0.1, 0.75))
    assert position() == near(4, 5)
    with hand.saving():
        hand.press("Undo")
    assert position() == near(10, 15)
    hand.press("Remove")
    expect(listed).to_have_count(0)
    hand.press("Bring back")
    expect(listed).to_have_count(1)

    page.get_by_text("Fill an area").click()
    hand.tap(0.5, 0.1)
    hand.tap(0.9, 0.9)
    hand.press("Fill with points")
    expect(listed).to_have_count(17)
    hand.press("Undo")
    expect(listed).to_have_count(1)

    page.get_by_text("Add access points").click()
    width = page.locator("#plan img").bounding_box()["width"]
    hand.zoom_in()
    page.wait_for_function("width => document.querySelector('#plan img').width > width * 1.3", arg=width)
    hand.tap(0.5, 0.5)
    page.get_by_label("Tick the BSSIDs").fill("AABBCC001122")
    page.get_by_label("aa:bb:cc:00:11:22").check()
    expect(listed.last).to_contain_text("1 BSSID")
    assert floor.access_points.values_list("x", "y").get() == near(20, 10)
    hand.press("Remove")
    expect(listed).to_have_count(1)
    hand.press("Undo")
    expect(listed.last).to_contain_text("1 BSSID")

    page.get_by_role("link", name="Survey sheet").click()
    wait_for_markers(page, 1)
    expect(page.locator(".lead")).to_contain_text("Next is <b>Lobby</b>")


def test_the_plan_is_in_view_and_still_as_soon_as_a_listed_point_is_chosen(floor, page):
    floor.points.create(name="Lobby")
    page.set_viewport_size({"width": 1366, "height": 500})
    page.goto(f"{page.base}{BASE}/floors/{floor.pk}")
    top = page.get_by_role("button", name="Lobby").evaluate(
        "name => { name.click(); return document.querySelector('#editor').getBoundingClientRect().top; }"
    )
    assert top == pytest.approx(0, abs=1)


def test_marks_columns_and_labels_are_corrected_in_the_browser(site, floor, page, tmp_path):
    hand = Hand(page, DESKTOP)

    def finish():
        hand.press("Import")
        expect(page.locator(".lead")).to_contain_text("Importing scans")
        work()
        page.wait_for_url(re.compile(r"/sessions/\d+$"))

    page.goto(f"{page.base}{BASE}/upload")
    (folder := tmp_path / "Morning").mkdir()
    (folder / "log.txt").write_text(WALK)
    page.get_by_label("Choose a folder").set_input_files(folder)
    hand.press("Upload")
    hand.tap(0.25, 0.5)
    hand.tap(0.75, 0.5)
    finish()
    assert Point.objects.values_list("x", "y").get() == near(20, 10)

    hand.follow("Upload scans")
    page.get_by_label("Choose files or a zip").set_input_files(file("a.csv", IN_CENTIMETRES.encode()))
    page.get_by_label("A check").check()
    hand.press("Upload")
    page.get_by_label("Unit of positions").select_option("Centimetres")
    page.get_by_label("Column Platz").select_option("Point name")
    page.get_by_label("Column 02:00:00:00:00:02").select_option("Not used")
    hand.press("Update preview")
    expect(page.locator(".lead")).to_contain_text("2 scans at 2 places, hearing 1 source")
    finish()
    page.get_by_label("One point").select_option("A")
    page.get_by_label("The other").select_option("B")
    hand.press("Swap labels")
    expect(page.get_by_role("row", name="B was A")).to_be_visible()


def test_a_viewer_can_look_at_a_large_floor_but_not_edit_it(site, floor, page):
    site.memberships.update(role="viewer")
    Point.objects.bulk_create(Point(floor=floor, name=f"P{n}", x=n % 80 / 2, y=n // 80 / 2) for n in range(3200))
    page.goto(f"{page.base}{BASE}/floors/{floor.pk}")
    wait_for_markers(page, 3200)
    page.get_by_label("Find by name").fill("p1234")
    page.get_by_role("button", name="P1234").click()
    expect(page.get_by_label("Point name")).to_be_disabled()
    expect(page.get_by_label("x (m)")).to_have_value("17")


@widths
def test_files_of_one_folder_are_tapped_apart_and_a_reload_keeps_the_taps(site, owner, page, viewport):
    floor = site.floors.create(name="1")
    plans.set_plan(floor, picture())
    plans.set_extent(floor, 0, 0, 80, 40)
    scan = "BSS 02:00:00:00:00:01(on wlan0)\n\tsignal: -5{}.00 dBm\n"
    hand = Hand(page, viewport)
    page.goto(page.base + send(owner, {f"office/scan{number}.txt": scan.format(number) for number in (1, 2, 3)}))
    page.get_by_label("List each file on its own").check()
    hand.tap(0.1, 0.5)
    hand.tap(0.5, 0.5)
    page.reload()
    expect(page.locator("#places")).to_contain_text("scan3.txt")
    expect(page.locator("#placing-hint")).to_contain_text("scan3.txt")
    hand.tap(0.9, 0.5)
    hand.press("Import")
    wait_for(lambda: work() or site.sessions.exists())
    points = [(name, round(x)) for name, x in Point.objects.order_by("x").values_list("name", "x")]
    assert points == [("scan1", 8), ("scan2", 40), ("scan3", 72)]
