"""How far forecasts of the mean error are from real surveys. Each building is judged by a model fitted without it.

Run: python -m benchmarks.planner [survey-free] [taken-away] [replay] [surveyed]
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from benchmarks import cases
from benchmarks.planner_cases import NAMES, building, only, some, surveys, trial
from benchmarks.planner_fit import without
from guideline.engine import ageing, geometry, replay
from guideline.engine.effort import STANDING
from guideline.engine.forecasters import Forecast, SurveyedFloor
from guideline.engine.goal import Goal
from guideline.engine.layout import FloorLayout
from guideline.engine.measured import Measured, measure
from guideline.engine.propagation import Floats
from guideline.engine.radios import group_sources
from guideline.engine.whole_site import listed_site
from localization.engine.counts import POINT
from localization.engine.names import DEFAULT_METHOD
from localization.engine.radio_map import build_map
from surveys.formats.points import PositionTable, read_positions
from surveys.scans import Scans

ON_POINTS = ("phones", "office", "library-short")
BETWEEN = [name for name in NAMES if name not in ON_POINTS]
CHANGES = ("From the self-test", "Half put back", "Four fifths put back", "Points 5 m apart")
MONTHS_2_3, MONTHS_8_10 = ["library/m0[23]-check.csv"], ["library/m0[89]-check.csv", "library/m10-check.csv"]
MONTHS_18_20 = ["library/m1[89]-check.csv", "library/m20-check.csv"]
# The calibration, the checks that the forecast sees, and the later ones that judge it.
LATER = {
    "Office": (["office/2019-06-*"], ["office/2019-07-*"], ["office/2019-09-*", "office/2019-1*"]),
    "Office, from July": (["office/2019-07-03*"], ["office/2019-07-29*", "office/2019-09-*"], ["office/2019-1*"]),
    "Library, one survey": (["library/m01-cal03.csv"], MONTHS_2_3, MONTHS_8_10),
    "Library, 14 surveys": (["library/m01-cal*.csv"], MONTHS_2_3, MONTHS_8_10),
    "Library, from month 13": (["library/m13-recal.csv"], ["library/m1[45]-check.csv"], MONTHS_18_20),
    "Library, months 12 to 14": (["library/m1[234]-check.csv"], ["library/m1[56]-check.csv"], MONTHS_18_20),
}


def table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {header} |\n" + "|---" * (header.count("|") + 1) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def off(forecast: object, real: object) -> str:
    return f"{np.mean(np.abs(np.divide(forecast, real) - 1)):.1%}"


def rows_of(floor: Iterable[str], xy: Iterable[Iterable[float]]) -> PositionTable:
    floors = np.array(list(floor), object)
    return PositionTable(floors, np.array(xy), dict.fromkeys(("walk", "bssid", "frequency"), [""] * len(floors)), {})


def survey_free() -> None:
    """As `invrss forecast`, from nothing but floor, x and y. The real error is that with the listed radios alone."""
    found = {}

    def row(name: str) -> list[object]:
        real = building(name)
        scans = cases.development()[name].calibration if name in cases.development() else real.calibration
        radios = [box for box in real.boxes for _ in box.radios]
        site = listed_site(
            rows_of(scans.floor, np.column_stack([scans.x, scans.y])),
            rows_of([box.floor for box in radios], [(box.x, box.y) for box in radios]),
        )
        mean, low, high, _ = site.forecast(without(name), name in ON_POINTS)
        crowded = replace(site, neighbours=len(real.faint)).forecast(without(name), name in ON_POINTS).mean_error_m
        listed, every = (trial(real, some(real, 1, 0), faint).error_m.mean() for faint in (False, True))
        found[name] = mean, listed, low <= listed <= high, crowded, every
        cells = [f"{mean:.2f} ({low:.1f} to {high:.1f})", f"{listed:.2f}", f"{mean / listed - 1:+.0%}"]
        return [
            name + ", at the points" * (name in ON_POINTS),
            site.kind,
            len(real.boxes),
            *cells,
            f"{crowded:.2f} / {every:.2f}",
        ]

    header = "No survey | Taken for | Access points | Forecast, m | Measured | Off | With the faint radios too"
    table(header, map(row, [*BETWEEN, *ON_POINTS]))
    for title, names in (("Checks between the points", BETWEEN), ("All cases", NAMES)):
        mean, listed, held, crowded, every = np.array([found[name] for name in names]).T
        print(
            f"\n{title}: {off(mean, listed)} off, and the range holds {held.sum():.0f} of {len(held)}. "
            f"With the faint radios too: {off(crowded, every)} off."
        )


def taken_away(draws: int = 12) -> None:
    """The one building whose access points are really known: some at random, and those that the forecast prefers."""
    real, model, folder = building("hcxy"), without("hcxy"), cases.DATA / "buildings"
    site = listed_site(*(read_positions(folder / f"hcxy-{part}.csv") for part in ("calibration", "access-points")))
    ((floor, boxes),) = site.boxes.items()

    def forecast(kept: Floats) -> float:
        return replace(site, boxes={floor: boxes[kept]}).forecast(model).mean_error_m

    def preferred(count: int) -> Floats:
        kept, each = np.ones(len(boxes), bool), np.eye(len(boxes), dtype=bool)
        while kept.sum() > count:
            kept[min(np.flatnonzero(kept), key=lambda box: forecast(kept & ~each[box]))] = False
        return kept

    def row(count: int) -> list[object]:
        layouts = [*(some(real, count / len(boxes), seed) for seed in range(draws)), preferred(count)]
        told, met = np.array([(forecast(kept), trial(real, kept).error_m.mean()) for kept in layouts]).T
        rank = f"{spearmanr(told[:-1], met[:-1]).statistic:.2f}" if count < len(boxes) else ""
        at_random = f"{told[:-1].mean():.2f} / {met[:-1].mean():.2f}"
        return [count, at_random, off(told[:-1], met[:-1]), rank, f"{told[-1]:.2f} / {met[-1]:.2f}"]

    header = "Access points kept | At random: forecast / measured, m | Off | Rank correlation | Chosen by forecast"
    table(header, map(row, (56, 42, 28, 20, 14, 7)))


def replayed(calibration: Scans, checks: Scans) -> list[float]:
    groups, goal = group_sources(build_map(calibration)), Goal()
    counts = [round(share * len(groups)) for share in (1, 0.5, 0.25)]
    found = [replay.fewer_access_points(calibration, checks, groups, n, goal, DEFAULT_METHOD) for n in counts]
    found += [replay.wider_spacing(calibration, checks, metres, goal, DEFAULT_METHOD)[1] for metres in (4, 7)]
    return [each.mean_error_m for each in found]


def replay_cases() -> Iterator[tuple[str, Scans, Scans, Scans]]:
    """A calibration, the checks that the forecast is made from, and those that judge it."""
    for name, files in LATER.items():
        calibration, early, late = map(surveys, files)
        # The date to forecast for is all that the forecast is told of the later checks.
        months = round((np.mean(list(map(ageing.day, late))) - ageing.day(early[-1])) / ageing.MONTH_DAYS)
        pooled = Scans.concat(calibration)
        yield (
            f"{name}, {months} months on",
            pooled,
            ageing.aged(pooled, Scans.concat(early), months),
            Scans.concat(late),
        )
    for name in cases.BUILDINGS:
        calibration, checks = cases.building(name)
        # All the scans of one spot go to the same half, and on a walk those of some metres around it.
        side = np.where(checks.walk != "", 3.0, 0.1)
        spot = np.unique(np.round(checks.x / side) + 1j * np.round(checks.y / side), return_inverse=True)[1]
        seen = np.random.default_rng(0).permutation(spot.max() + 1)[spot] % 2 == 0
        yield f"{name}, other spots", calibration, checks.take(seen), checks.take(~seen)


def replays() -> None:
    found = []

    def row(name: str, calibration: Scans, seen: Scans, unseen: Scans) -> list[object]:
        found.append([replayed(calibration, checks) for checks in (seen, unseen)])
        return [name, *(f"{a:.2f} / {b:.2f}" for a, b in zip(*found[-1], strict=True)), off(*found[-1])]

    header = "Replay / later or held-out scans, m | All access points | Half | A quarter | 4 m apart | 7 m apart | Off"
    table(header, (row(*case) for case in replay_cases()))
    told, met = np.swapaxes(found, 0, 1)[:, :, 1:]
    later = len(LATER)
    print(
        f"\nWith fewer access points or spots: {off(told, met)} off. "
        f"Later scans: {off(told[:later], met[:later])}. Held-out scans: {off(told[later:], met[later:])}."
    )


def changes(name: str) -> Iterator[tuple[str, float, Floats, float]]:
    """On a building's most checked floor: the change, the error before it, the forecast with its range, and after."""
    real = building(name)
    floor = max(sorted(set(real.checks.floor)), key=real.checks.floor.tolist().count)
    calibration, checks = (scans.take(scans.floor == floor) for scans in (real.calibration, real.checks))
    xy = np.column_stack([calibration.x, calibration.y])
    layout = FloorLayout(geometry.rectangle(*(xy.min(axis=0) - 2), *(xy.max(axis=0) + 2)))
    # Judged at the checks' own spots, so that both figures are about the same places.
    goal = Goal(POINT, points=np.unique(np.column_stack([checks.x, checks.y]), axis=0))

    def forecaster(measured: Measured) -> SurveyedFloor:
        return SurveyedFloor(layout, goal, measured, model=without(name))

    def scaled(before: Measured, after: Forecast) -> Floats:
        """A forecast weighs spots alike and a measurement scans, so the forecast's ratio is what is judged."""
        return np.array(after[3:6]) * before.error_m.mean() / forecaster(before).forecast().mean_error_m

    whole = measure(calibration, checks)
    today = whole.error_m.mean()
    yield CHANGES[0], np.nan, np.array(forecaster(measure(calibration)).forecast()[3:6]), today
    for title, share in zip(CHANGES[1:3], (0.5, 0.2), strict=True):
        kept = some(real, share, 1) | np.array([box.floor != floor for box in real.boxes])
        before = measure(*(only(scans, real, kept, faint=True) for scans in (calibration, checks)))
        back = np.reshape([(box.x, box.y) for box, keep in zip(real.boxes, kept, strict=True) if not keep], (-1, 2))
        yield title, before.error_m.mean(), scaled(before, forecaster(before).forecast(back)), today
    if whole.kind == STANDING:
        wider = measure(replay.thinned(calibration, 5), checks)
        after = forecaster(whole).with_points(wider.points, round(whole.scans)).forecast()
        yield CHANGES[3], today, scaled(whole, after), wider.error_m.mean()


def surveyed() -> None:
    found = {name: list(changes(name)) for name in NAMES}
    rows = (
        [name, *(f"{was:.2f} → " * bool(was > 0) + f"{told[0]:.2f} / {met:.2f}" for _, was, told, met in each)]
        for name, each in found.items()
    )
    table(f"Before → forecast / measured, m | {' | '.join(CHANGES)}", rows)
    for title in CHANGES:
        each = [[*told, met] for own in found.values() for change, _, told, met in own if change == title]
        mean, low, high, met = np.transpose(each)
        print(f"\n{title}: {off(mean, met)} off; the range holds {sum((low <= met) & (met <= high))} of {len(met)}.")


SECTIONS = {"survey-free": survey_free, "taken-away": taken_away, "replay": replays, "surveyed": surveyed}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
    print(f"\n{cases.CREDIT}")
