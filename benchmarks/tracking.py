"""What tracking gains over single scans, with each building left out of every fit, and what it costs.

Run: python -m benchmarks.tracking [--fit]
`--fit` instead fits the constants to all buildings, and writes them to `localization/engine/tracking/fitted.py`.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import cases
from benchmarks.accuracy import print_table
from benchmarks.fitting.tracking import FOUND_WITHIN, Prepared, fit_holding, fit_motion, prepare
from benchmarks.tracks import SPLICED_SCANS, Track, moves, tracks
from benchmarks.zones import squares
from localization.engine.locators import make_locator
from localization.engine.tracking import fitted, follow
from localization.engine.tracking.following import FITTED, Constants, constants_of
from localization.engine.tracking.replaying import follow_all
from localization.engine.whereabouts import Whereabouts
from surveys.places.zones import ZoneMap

ZONE_SIDE_M = 8
STANDING = ("office", "library-short", "hcxy", "phones", "rooms, by name")
ZONED = ("robot", "mall", *(f"{name}, standing" for name in STANDING))


@cache
def prepared() -> dict[str, Prepared]:
    return {name: prepare(name, each) for name, each in tracks().items()}


def write_fit() -> None:
    head = '"""Written by `python -m benchmarks.tracking --fit`. `motion.py` and `places.py` say what each means."""'
    values = f"MOTION = {fit_motion(prepared())}\nHOLDING = {fit_holding(prepared())}"
    Path(fitted.__file__).write_text(f"{head}\n\n{values}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", fitted.__file__], check=True)


@cache
def _fitted_without(building: str) -> Constants:
    rest = {name: each for name, each in prepared().items() if cases.building_of(name) != building}
    return constants_of(fit_motion(rest), fit_holding(rest))


def constants_without(name: str) -> Constants:
    return _fitted_without(cases.building_of(name))


def outcomes(
    sequences: Sequence[Track], constants: Constants | None, method: str = "graded", zoned: bool = False
) -> dict[str, np.ndarray]:
    """Of each scan: tracked with the constants, or else on its own. With no estimate, the first candidate stands in."""
    rows: list[dict[str, Any]] = []
    for f, scans, seconds in sequences:
        zones = squares(scans, ZONE_SIDE_M, 0) if zoned and np.isfinite(scans.x).any() else ZoneMap()
        devices = [(list(range(len(scans))), seconds)] if constants else []
        answers = follow_all(scans, devices, make_locator(f, method), Whereabouts({}, zones), constants or FITTED)
        nowhere = {"floor": None, "point": None, "x": f.x.mean(), "y": f.y.mean()}
        true_zones, last = zones.zones_at(scans.floor, scans.x, scans.y, scans.point), None
        floors = np.array(f.floor)
        stayed = np.isfinite(seconds) & (~moves(scans) | (scans.walk != ""))
        for row, answer in enumerate(answers):
            given = answer["estimate"] or next(iter(answer["candidates"]), nowhere)
            x, y, radius = np.array([given["x"], given["y"], given.get("radius_m")], float)
            error = np.hypot(x - scans.x[row], y - scans.y[row])
            place = given["floor"] or "", given["point"] if np.isnan(x) else given.get("zone") or ""
            away = np.hypot(f.x - scans.x[row], f.y - scans.y[row]) + np.where(floors == scans.floor[row], 0, np.inf)
            nearest = scans.point[row] if np.isnan(scans.x[row]) else f.point[away.argmin()]
            confidence, in_zone = np.array([answer["confidence"], given.get("zone_confidence")], float)
            rows.append(
                {
                    "error": error,
                    "holds": np.nan if np.isnan(radius) else error <= radius,
                    "right": place == (scans.floor[row], true_zones[row]),
                    "changed": place != last if stayed[row] else np.nan,
                    "confidence": confidence if answer["estimate"] else np.nan,
                    "nearest": (place[0], given["point"]) == (scans.floor[row], nearest),
                    "zone_confidence": in_zone,
                }
            )
            last = place
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def mean(values: np.ndarray, form: str) -> str:
    return "-" if np.isnan(values).all() else format(np.nanmean(values), form)


def accuracy_row(name: str) -> list[str]:
    runs = [(tracks()[name], None), (tracks()[name], constants_without(name))]
    runs += [(tracks(True)[name], None), (tracks(True)[name], FITTED)]
    found = [outcomes(*run) for run in runs]
    forms = {"error": ".2f", "holds": ".1%", "right": ".1%", "changed": ".1%"}
    cells = [[mean(each[figure], form) for each in found] for figure, form in forms.items()]
    return [name, *("{} → {} ({} → {})".format(*cell) if cell[0] != "-" else "" for cell in cells)]


def reappearing_row(name: str) -> list[str]:
    """Found is in the right place, and within the radius if there is one."""
    single, tracked = (outcomes(tracks()[name], constants) for constants in (None, constants_without(name)))
    shares = [(each["right"] * (each["holds"] != 0)).reshape(-1, SPLICED_SCANS) for each in (single, tracked)]
    third = FOUND_WITHIN - 1
    errors = [mean(each["error"][third::SPLICED_SCANS], ".2f") for each in (single, tracked)]
    plain = shares[0][:, :FOUND_WITHIN].all(axis=1)
    found = [f"{each[:, third].mean():.0%}" for each in shares]
    return [name, " → ".join(found), f"{shares[1][plain, third].mean():.0%}", " → ".join(errors)]


def zones_row(name: str) -> list[str]:
    found = [outcomes(tracks()[name], constants, zoned=True) for constants in (None, constants_without(name))]
    forms = {"right": ".1%", "changed": ".1%", "error": ".2f"}
    cells = [" → ".join(mean(each[figure], form) for each in found) for figure, form in forms.items()]
    for claim, truth in ("confidence", "nearest"), ("zone_confidence", "right"):
        pairs = [(np.nanmean(each[claim]), each[truth][np.isfinite(each[claim])].mean()) for each in found]
        cells.append(" → ".join(f"{said:.0%} / {true:.0%}" for said, true in pairs))
    return [name, *cells]


def speed_row(name: str) -> list[str]:
    f, scans, seconds = tracks(True)[name][0]
    locator, whereabouts = make_locator(f), Whereabouts({}, ZoneMap())
    sent = [[scans.mapping(row)] for row in range(len(scans))]
    start = time.process_time()
    answers = list(map(locator.locate, sent))
    located, state, largest = time.process_time(), None, 0
    for scan, gap, answer in zip(sent, seconds.tolist(), answers, strict=True):
        state = follow(state, gap, scan, answer, locator, whereabouts)
        largest = max(largest, len(state))
    spans = located - start, time.process_time() - located
    return [name, *(f"{1e6 * span / len(sent):.0f}" for span in spans), str(largest)]


def main() -> None:
    whole = [name for name in tracks() if "spliced" not in name]
    print_table(
        "One scan → tracked, with the building left out (and as shipped). Walked and slowed are simulated",
        ["Sequence", "Mean error, m", "Radius holds", "Right floor or room", "Changes of floor or room"],
        map(accuracy_row, whole),
    )
    print_table(
        "The third scan after a simulated jump",
        ["Sequence", "Found", "Found, where each single scan was", "Mean error, m"],
        (reappearing_row(name) for name in tracks() if "spliced" in name),
    )
    print_table(
        f"Simulated zones: squares of {ZONE_SIDE_M} m",
        ["Sequence", "Right zone", "Changes of zone", "Mean error, m", "Confidence / true", "Zone's / true"],
        map(zones_row, ZONED),
    )
    timed = ("robot", "mall", "office, standing", "rooms, by name, standing")
    print_table("Cost", ["Sequence", "Locating, µs", "Following, µs", "Largest state, bytes"], map(speed_row, timed))
    print(f"\n{cases.CREDIT}")


if __name__ == "__main__":
    write_fit() if "--fit" in sys.argv else main()
