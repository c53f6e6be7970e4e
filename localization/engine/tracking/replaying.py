"""Following the devices in a file of scans."""

import numpy as np
from numpy.typing import NDArray

from localization.engine.locators import Locator
from localization.engine.tracking.following import FITTED, Constants, follow
from localization.engine.whereabouts import Answer, Whereabouts
from surveys.scans import Scans

# About what a phone or a laptop takes for one scan.
ASSUMED_SECONDS = 3.0


def devices_in(scans: Scans) -> list[tuple[list[int], NDArray[np.float64]]]:
    """Each device's rows in order of time, with the seconds since the row before.

    Each walk is a device of its own. If no row has a device or a walk, all are one device. A row with no time comes
    `ASSUMED_SECONDS` after its device's row above it, and equal times keep the file's order.
    """
    rows: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(zip(scans.device.tolist(), scans.walk.tolist(), strict=True)):
        rows.setdefault(key, []).append(row)
    if len(rows) > 1:
        rows.pop(("", ""), None)
    devices = []
    for own in map(np.array, rows.values()):
        timed, place = ~np.isnat(scans.time[own]), np.arange(len(own))
        # Rows above the first time count back from it.
        anchor = np.maximum.accumulate(np.where(timed, place, timed.argmax()))
        times = np.where(timed, scans.time[own].astype(np.int64), 0)[anchor]
        seconds = (times - times.min()) / 1e3 + ASSUMED_SECONDS * (place - anchor)
        order = np.argsort(seconds, kind="stable")
        devices.append((own[order].tolist(), np.diff(seconds[order], prepend=-np.inf)))
    return devices


def follow_all(
    scans: Scans,
    devices: list[tuple[list[int], NDArray[np.float64]]],
    locator: Locator,
    whereabouts: Whereabouts,
    constants: Constants = FITTED,
) -> list[Answer]:
    """An answer for each scan, in their order. `tracked` is false for those of no device."""
    answers = list(locator.locate_all(scans).as_dicts())
    for rows, gaps in devices:
        state = None
        for row, seconds in zip(rows, gaps.tolist(), strict=True):
            state = follow(state, seconds, [scans.mapping(row)], answers[row], locator, whereabouts, constants)
            answers[row]["tracked"] = True
    return [each if "tracked" in each else whereabouts.describe(each) | {"tracked": False} for each in answers]
