"""The tracking pages on the demo's simulated clinic, with 2,000 live devices on one floor and a week of one of them.

Run with `python -m benchmarks.live_map`. Times are CPU time: the server's for a request through Django's whole stack,
and that of Chromium's main thread for each painting of the plan.
"""

import gzip
import os
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import numpy as np

from benchmarks.dashboards import count_queries, milliseconds
from benchmarks.large_site import finish_import, start_django
from guideline.engine import demo_walkers
from tests.browsing import open_page

DEVICES, EVERY_S, WEEK_S, FRAMES = 2000, 5, 7 * 86400, 60
WEEK = "devices/history?name=Tag+0&since="
PAGES = {
    "Live map, each update": "now",
    "Live map, with a search": "now?q=77",
    "Devices": "devices",
    "A device's last hour": "devices/history?name=Tag+0",
    "A device's week": WEEK,
    "Export of that week": "devices/export?name=Tag+0",
    "Occupancy, a day": "occupancy",
    "Occupancy, a year": "occupancy?since=",
}


def crowded_clinic():
    from guideline import demo
    from localization.tracking.models import Position, ZoneHour

    site = demo.demo_site(demo.CLINIC_SLUG, "Clinic")
    site.keep_positions_days, site.silent_after_s = 8, 3600
    site.save()
    demo.add_clinic(site, lambda *_: None)
    finish_import(site)
    clinic, floor, now = demo_walkers.clinic(), site.floors.get(name="Ground"), time.time()
    devices = {f"Tag {number}": 30 for number in range(DEVICES)}
    walkers = demo_walkers.Walkers(replace(clinic, rooms={"Ground": clinic.rooms["Ground"]}, devices=devices))
    moments = np.arange(now - WEEK_S, now - 60, EVERY_S)
    way = demo_walkers.Walkers(replace(walkers.building, devices={"Tag 0": 30})).places(moments)[:, 0, 1:].round(2)
    device, rooms = site.devices.create(name="Tag 0"), clinic.rooms["Ground"]

    def zone(x, y):
        return next((room.name for room in rooms if room.left < x < room.right and room.bottom < y < room.top), "")

    Position.objects.bulk_create(
        Position(
            device=device, time=datetime.fromtimestamp(at, UTC), floor=floor, zone=zone(x, y), x=x, y=y, radius_m=3
        )
        for at, (x, y) in zip(moments.tolist(), way.tolist(), strict=True)
    )
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    ZoneHour.objects.bulk_create(
        ZoneHour(floor=floor, zone=room.name, hour=hour - timedelta(hours=ago), entries=9, stays=9, dwell_s=900, peak=3)
        for room in rooms
        for ago in range(2, 365 * 24)
    )
    return site, walkers


def scan_all(site, walkers) -> None:
    from localization.live.locating import locate
    from localization.tracking.recording import record

    for device, scan in walkers.scans(np.array([time.time()]))[0].items():
        locate(site, [scan], device=device)
    record(site)


def frame_ms(page) -> float:
    screen = page.context.new_cdp_session(page)
    screen.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_seconds() -> float:
        metrics = screen.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    def once() -> float:
        before = busy_seconds()
        page.evaluate(
            """async (frames) => {
                while (frames--) {
                    document.querySelector("#plan").plan.draw();
                    await new Promise(requestAnimationFrame);
                }
            }""",
            FRAMES,
        )
        return (busy_seconds() - before) / FRAMES * 1000

    return median(once() for _ in range(3))


def time_pages() -> None:
    from django.contrib.auth.models import User
    from django.contrib.staticfiles.handlers import StaticFilesHandler
    from django.test import Client
    from django.test.testcases import LiveServerThread

    site, walkers = crowded_clinic()
    scan_all(site, walkers)
    client, live = Client(headers={"Host": "localhost"}), f"{site.get_absolute_url()}/live"
    client.force_login(User.objects.create_superuser("root"), "django.contrib.auth.backends.ModelBackend")
    print("Simulated.\n\n| Page | CPU ms | Compressed KB | Queries |\n|---|---:|---:|---:|")
    for name, path in PAGES.items():
        request = partial(client.get, f"{live}/{path}")
        size = len(gzip.compress(request().content)) / 1000
        print(f"| {name} | {milliseconds(request, 3)[1]:.0f} | {size:.0f} | {count_queries(request)} |", flush=True)

    server = LiveServerThread("localhost", StaticFilesHandler)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    address = f"http://localhost:{server.port}"
    print("\n| In Chromium | Markers painted | ms a frame |\n|---|---:|---:|")
    with open_page() as page:

        def report(name: str) -> None:
            painted = page.wait_for_function("() => document.querySelector('#plan').plan?.painted.length").json_value()
            print(f"| {name} | {painted:,} | {frame_ms(page):.1f} |", flush=True)

        page.context.add_cookies(
            [{"name": name, "value": each.value, "url": address} for name, each in client.cookies.items()]
        )
        page.goto(f"{address}{live}")
        report("Live map, the whole floor")
        scan_all(site, walkers)
        page.wait_for_function("() => document.querySelector('#plan').plan.markers.some((dot) => dot.trail.length)")
        while page.evaluate(
            "() => { const {plan} = document.querySelector('#plan'); return plan.painted.length > plan.mostDetailed; }"
        ):
            page.get_by_label("Zoom in").click()
        report("Zoomed in to names, radii and trails")
        page.goto(f"{address}{live}/{WEEK}")
        page.get_by_role("button", name="Play").click()
        report("Replaying the week")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Playwright keeps an event loop in this thread, which Django would take for async code.
        os.environ.update(INVRSS_DATA_DIR=folder, DJANGO_ALLOW_ASYNC_UNSAFE="1")
        start_django()
        time_pages()


if __name__ == "__main__":
    main()
