"""Tracking in a real installation with two web processes."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from surveys.formats.writing import write_table
from tests.corridor import POINTS, corridor
from tests.installation import wait_for
from tests.localization.tracking.helpers import API


def test_every_process_continues_a_walk_as_the_command_does(installation):
    start, walk = datetime.now(UTC) - timedelta(hours=1), corridor("2024-03-02", scans=6, noise=4)
    times = [start.replace(microsecond=0, tzinfo=None) + timedelta(seconds=3 * step) for step in range(len(walk))]
    walk = walk.with_columns(time=np.array(times, "datetime64[ms]"), device="cart")
    (installation.folder / "survey.csv").write_bytes(write_table(corridor()))
    (installation.folder / "walk.csv").write_bytes(write_table(walk))
    installation.invrss("import", "survey.csv", "--site", "office", "--purpose", "calibration")
    installation.invrss("site", "office", "--set", "tracking=on", "--set", "silent_after_s=3600")
    locate, track = installation.key("office", "locate"), installation.key("office", "track")
    installation.environment["INVRSS_WEB_PROCESSES"] = "2"
    installation.start()

    # Each call has a connection of its own, so either process may take it.
    answers = [
        installation.call(f"{API}/locate", locate, {"scans": [walk.mapping(row)], "device": "cart", "time": str(time)})
        for row, time in enumerate(times)
    ]
    printed = installation.invrss("locate", "--calibration", "survey.csv", "--scans", "walk.csv", "--track").stdout
    assert [answer["estimate"] for _, answer in answers] == [
        json.loads(each)["estimate"] for each in printed.splitlines()
    ]

    # Nobody has read them, so only the recording in the background can have stored them.
    wait_for(lambda: installation.sql("SELECT count(*) FROM tracking_position") == [(len(walk),)])
    assert [each["point"] for each in installation.call(f"{API}/devices", track)[1]["results"]] == POINTS[-1:]
