"""Real buildings as a forecast sees them, and what was measured there with fewer access points, spots or scans."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks import cases
from guideline.engine import replay, trials
from guideline.engine.effort import CROWDSOURCED, STANDING, WALKED, distinct_spots
from guideline.engine.propagation import Floats
from guideline.engine.radios import HeardAccessPoint, find_access_points
from guideline.engine.whole_site import SiteLayout
from localization.engine.locators import make_locator
from localization.engine.names import DEFAULT_METHOD
from localization.engine.radio_map import build_map
from surveys.scans import Scans

NAMES = (*cases.BUILDINGS, "office", "library-short", "library-between")
KINDS = {"tut3": CROWDSOURCED, "tut4": CROWDSOURCED, "mall": WALKED, "robot": WALKED}
MOST_CHECKS = 1200
SHARES = (1, 0.5, 0.5, 0.25, 0.25, 0.125, 0.125, 0.0625)
SPACINGS_M = (2.5, 4, 7)
FEWEST_BOXES, FEWEST_POINTS = 2, 6


class Building(NamedTuple):
    """`faint` lists the sources of each radio that belongs to none of the `boxes`."""

    name: str
    calibration: Scans
    checks: Scans
    boxes: list[HeardAccessPoint]
    faint: list[list[str]]
    kind: str


class Trial(NamedTuple):
    """One real map. `kept` marks the boxes that it heard, `site` is what a forecast is told, and `error_m` is real."""

    kept: Floats
    site: SiteLayout
    error_m: Floats


@cache
def building(name: str) -> Building:
    """Only hcxy has surveyed positions of its access points. Elsewhere they are estimated from the calibration."""
    calibration, checks = cases.named(name)
    checks = checks.take(np.sort(np.random.default_rng(0).permutation(len(checks))[:MOST_CHECKS]))
    if name == "hcxy":
        rows = pl.read_csv(cases.DATA / "buildings" / "hcxy-access-points.csv").iter_rows()
        boxes, faint = [HeardAccessPoint(str(floor), x, y, [[bssid]]) for bssid, floor, x, y, _ in rows], []
    else:
        boxes, faint = find_access_points(build_map(calibration))
    return Building(name, calibration, checks, boxes, faint, KINDS.get(name, STANDING))


def surveys(patterns: Sequence[str]) -> list[Scans]:
    files = [file.relative_to(cases.DATA) for pattern in patterns for file in sorted(cases.DATA.glob(pattern))]
    return [cases.sessions([str(file)]).with_columns(session=number) for number, file in enumerate(files)]


def only(scans: Scans, real: Building, kept: Floats, faint: bool = False) -> Scans:
    radios = [radio for box, keep in zip(real.boxes, kept, strict=True) if keep for radio in box.radios]
    labels = {label for radio in radios + real.faint * faint for label in radio}
    return scans.keep_sources([label in labels for label in scans.sources])


def trial(real: Building, kept: Floats, faint: bool = False, spacing_m: float = 0.0, scans: int = 0) -> Trial:
    calibration = replay.thinned(real.calibration, spacing_m)
    calibration = cases.few_scans(calibration, scans) if scans else calibration
    found = build_map(only(calibration, real, kept, faint), parameters=cases.parameters_without(real.name))
    error = trials.outcomes(make_locator(found, DEFAULT_METHOD), only(real.checks, real, kept, faint)).error_m
    boxes = [box for box, keep in zip(real.boxes, kept, strict=True) if keep]
    by_floor = {
        floor: np.array([(box.x, box.y, len(box.radios)) for box in boxes if box.floor == floor])
        for floor in sorted({box.floor for box in boxes})
    }
    scans_a_spot = float(np.median(found.scan_counts)) if real.kind == STANDING else 1.0
    return Trial(
        kept, SiteLayout(positions(calibration), by_floor, scans_a_spot, real.kind, len(real.faint) * faint), error
    )


def positions(scans: Scans) -> dict[str, Floats]:
    xy = np.column_stack([scans.x, scans.y])
    return {floor: distinct_spots(xy[scans.floor == floor]) for floor in sorted(set(scans.floor))}


def some(real: Building, share: float, seed: int) -> Floats:
    """A random share of the boxes. A seed's smaller shares lie within its larger ones."""
    return np.random.default_rng(seed).permutation(len(real.boxes)) < max(share * len(real.boxes), FEWEST_BOXES)


def variations(real: Building) -> Iterator[Trial]:
    """The whole building first."""
    yield from (trial(real, some(real, share, seed)) for seed, share in enumerate(SHARES))
    if real.faint:
        yield from (trial(real, some(real, share, 10), faint=True) for share in (1, 0.25, 0.0625))
    for seed, share in enumerate((1, 0.25), start=20):
        for spacing in SPACINGS_M:
            found = trial(real, some(real, share, seed), spacing_m=spacing)
            if sum(map(len, found.site.points.values())) >= FEWEST_POINTS:
                yield found
        if real.kind == STANDING and len(real.calibration) > 4 * len(real.calibration.places()[0]):
            yield from (trial(real, some(real, share, seed), scans=scans) for scans in (1, 3))


@cache
def measured(name: str) -> list[Trial]:
    return list(variations(building(name)))
