"""Tracked calls beside plain ones, and what reading costs as the history grows. Needs wrk.

The 2,000 devices are simulated: each replays the office's real scans. The history is simulated too.
Run: python -m benchmarks.devices [HOURS OF HISTORY...], with DATABASE_URL and REDIS_URL set to use those servers.
"""

import os
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median, quantiles

import psutil
import psycopg
import requests

from benchmarks.serving import API, load
from surveys.formats.reading import read_survey
from tests.installation import Installation, scratch_postgres, wait_for
from tests.needs import SHARED

DEVICES, EVERY_SECONDS, HELD_SECONDS, ROUNDS = 2_000, 5, 15, 3
HEADER = """| Positions held | Plain calls a second | Tracked | Share | 400 a second: 99th percentile | Of one core | \
`/devices` | `/occupancy` | 1,000 of a history | Expiry |
|---|---|---|---|---|---|---|---|---|---|"""
READS = ("/devices", "/occupancy", "/devices/device-7/history?limit=1000")
EXPIRE = "from localization.tracking.forgetting import *; import time; start = time.time(); "
EXPIRE += "expire(Site.objects.get()); print(time.time() - start)"


def add_history(installation, first_hour, last_hour):
    """A position of every device for each 5 s of those hours ago, in the order in which they would have come."""
    address, file = installation.environment.get("DATABASE_URL"), installation.folder / "data" / "invrss.sqlite3"
    with closing(psycopg.connect(address) if address else sqlite3.connect(file, timeout=60)) as database:
        for seconds in range(round(last_hour * 3600), round(first_hour * 3600), -EVERY_SECONDS):
            moment = f"{datetime.now(UTC) - timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}{'Z' if address else ''}"
            database.execute(
                "INSERT INTO tracking_position (device_id, time, floor_id, zone, point, x, y, radius_m, repeat) "
                f"SELECT id, '{moment}', (SELECT min(id) FROM surveys_floor), '', 'P1', 1.5, 2.5, 3.5, false "
                "FROM tracking_device"
            )
            if seconds % 600 == 0:
                database.commit()
        database.commit()
        if address:
            # Otherwise the server would do hours' worth of upkeep during the measurement.
            database.autocommit = True
            database.execute("VACUUM ANALYZE tracking_position")
            database.execute("CHECKPOINT")


def processor_seconds(installation):
    return sum(sum(each.cpu_times()[:2]) for each in installation.family() if each.status() != psutil.STATUS_ZOMBIE)


def hold(installation, key, bodies):
    """Each device reports every 5 s. Gives the 99th percentile of the delay, and InvRSS's share of a core."""
    start, senders, used = time.monotonic() + 0.5, 8, processor_seconds(installation)

    def send(first):
        delays = []
        with requests.Session() as session:
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {key}"
            for turn in range(first, DEVICES * HELD_SECONDS // EVERY_SECONDS, senders):
                due = start + turn * EVERY_SECONDS / DEVICES
                time.sleep(max(due - time.monotonic(), 0))
                assert session.post(f"{installation.url}{API}/locate", json=bodies[turn % len(bodies)]).json()[
                    "tracked"
                ]
                delays.append(time.monotonic() - due)
        return delays

    with ThreadPoolExecutor(senders) as pool:
        delays = [delay for part in pool.map(send, range(senders)) for delay in part]
    return quantiles(delays, n=100)[-1] * 1000, (processor_seconds(installation) - used) / (time.monotonic() - start)


def read_ms(installation, key, path):
    def once():
        start = time.perf_counter()
        assert installation.call(API + path, key)[1]["results"]
        return (time.perf_counter() - start) * 1000

    return median(once() for _ in range(5))


def measure(installation, locate, track, bodies):
    plain_bodies = [{"scans": body["scans"]} for body in bodies[::40]]
    rounds = [
        [load(installation, f"{API}/locate", locate, each)[0] for each in (plain_bodies, bodies)] for _ in range(ROUNDS)
    ]
    plain, tracked = map(median, zip(*rounds, strict=True))
    slowest, share = hold(installation, locate, bodies)
    reads = [f"{read_ms(installation, track, path):.0f} ms" for path in READS]
    expiry = float(installation.invrss("shell", "-v0", "-c", EXPIRE).stdout) * 1000
    rates = [f"{plain:,.0f}", f"{tracked:,.0f}", f"{tracked / plain:.0%}"]
    return [*rates, f"{slowest:.0f} ms", f"{share:.0%}", *reads, f"{expiry:.0f} ms"]


def main(hours):
    scans = read_survey(SHARED / "data/office/2019-07-03.csv").scans
    mappings = [{label: int(dbm) for label, dbm in scans.mapping(row).items()} for row in range(len(scans))]
    bodies = [
        {"scans": [mappings[(device + 7 * step) % len(mappings)]], "device": f"device-{device}"}
        for step in range(2)
        for device in range(DEVICES)
    ]
    print(HEADER)
    with ExitStack() as stack:
        servers = {"REDIS_URL": os.environ.get("REDIS_URL", "")}
        if os.environ.get("DATABASE_URL"):
            servers["DATABASE_URL"] = stack.enter_context(scratch_postgres())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        installation = Installation(folder, INVRSS_WEB_PROCESSES="2", **servers)
        stack.callback(installation.stop)
        survey = SHARED / "data/office/2019-06-11.csv"
        installation.invrss("import", survey, "--site", "office", "--purpose", "calibration")
        installation.invrss("site", "office", "--set", "tracking=on")
        locate, track = installation.key("office", "locate"), installation.key("office", "track")
        installation.start()
        while len(installation.call(f"{API}/devices", track)[1]["results"]) < DEVICES:
            load(installation, f"{API}/locate", locate, bodies)
        wait_for(lambda: not installation.sql("SELECT 1 FROM jobs_job WHERE state IN ('queued', 'running')"))
        for before, now in zip([0, *hours], hours, strict=False):
            add_history(installation, before, now)
            [(held,)] = installation.sql("SELECT count(*) FROM tracking_position")
            print(f"| {held:,} | {' | '.join(measure(installation, locate, track, bodies))} |", flush=True)


if __name__ == "__main__":
    main([float(each) for each in sys.argv[1:]] or [0.25, 2.5])
