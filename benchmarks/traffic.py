"""What a map gains from unlabelled traffic, and what bad traffic costs it.

Run: python -m benchmarks.traffic [--fit]
`--fit` tries a lower and a higher value for each of `localization.engine.traffic.thresholds`, and then judges each
building on the setting that the others would choose. `graded`'s parameters are those fitted without the building.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from zlib import crc32

import numpy as np

from benchmarks import cases
from localization.engine.locators import make_locator
from localization.engine.radio_map import Fingerprints, build_map
from localization.engine.scoring import score
from localization.engine.traffic.learning import learn, learned_map
from localization.engine.traffic.thresholds import THRESHOLDS, Thresholds
from surveys.scans import Scans

TRIED = {
    "scans_per_surveyed": (5, 20),
    "renewed_share": (0.125, 0.5),
    "outdated_share": (0.1, 1.0),
    "fewest_readings": (5, 20),
    "steady_db": (4.5, 8.0),
    "explained_share": (0.05, 0.3),
    "shift_db": (3.0, 6.0),
    "moved_db": (7.0, 12.0),
    "placings": (1, 8),
    "reliable_share": (0.4, 0.8),
    "covered_share": (0.65, 0.9),
    "changed_share": (0.05, 0.25),
}
# In the fit, a loss beyond the tolerated one counts this many times as much as a gain.
TOLERATED, HARM_WEIGHT = 1.03, 10
# The others are slow to build, or have too few checks to reach their surveys' spots.
FITTED_ON = ("library", "office", "tut3", "robot", "phones", "rooms")
FLOOD_SCANS, PARKED_SPOTS = 1500, 3

Batches = Sequence[Scans]


@dataclass(frozen=True, eq=False)
class TrafficCase:
    name: str
    calibration: Scans
    traffic: Batches
    checks: Scans

    @cached_property
    def surveyed(self) -> Fingerprints:
        return build_map(self.calibration, parameters=cases.parameters_without(self.name))

    def error(self, fingerprints: Fingerprints) -> float:
        """In metres or, for named rooms, the share in a wrong room."""
        found = score(fingerprints, self.checks, make_locator(fingerprints).locate_all(self.checks))
        return float(np.nanmean(found.error_m) if np.isfinite(found.error_m).any() else 1 - found.correct.mean())

    @cached_property
    def before(self) -> float:
        return self.error(self.surveyed)

    def ratio(self, traffic: Batches | None = None, thresholds: Thresholds = THRESHOLDS) -> float:
        lesson = learn(self.surveyed, self.traffic if traffic is None else traffic, thresholds)
        if not lesson.learning:
            return 1.0
        if (key := lesson.scans.signatures().tobytes()) not in self.errors:
            learned = learned_map(self.calibration, self.surveyed, lesson, cases.parameters_without(self.name))
            self.errors[key] = self.error(learned)
        return self.errors[key] / self.before

    @cached_property
    def errors(self) -> dict[bytes, float]:
        """By lesson, as many settings give the same."""
        return {}

    def changed(self, change: Callable[[Scans], Scans]) -> TrafficCase:
        return replace(self, traffic=list(map(change, self.traffic)), checks=change(self.checks))

    def surveyed_only(self, inside: Callable[[Scans], np.ndarray]) -> TrafficCase:
        """Calibration and checks from where `inside` holds, and traffic from everywhere else."""
        calibration, checks = (scans.take(inside(scans)) for scans in (self.calibration, self.checks))
        return TrafficCase(self.name, calibration, [scans.take(~inside(scans)) for scans in self.traffic], checks)


def months(*numbers: int, kind: str = "check") -> list[Scans]:
    return [cases.sessions([f"library/m{month:02}-{kind}.csv"]) for month in numbers]


def buildings() -> Iterator[TrafficCase]:
    calibration = cases.as_imported(cases.sessions(["library/m01-cal03.csv"]))
    yield TrafficCase("library", calibration, months(*range(2, 19)), Scans.concat(months(19, 20)))
    days = [cases.office_days(day) for day in ("07-03", "07-29", "09-11")]
    yield TrafficCase(
        "office", cases.as_imported(cases.office_days("06-11")), days, cases.office_days("10-09", "11-13")
    )
    for name in (*cases.BUILDINGS, "rooms"):
        calibration, checks = cases.building(name)
        # These have one check, so alternate walks, or runs of ten scans, stand for traffic.
        walks, walk = np.unique(checks.walk, return_inverse=True)
        first = (walk if len(walks) > 10 else np.arange(len(checks)) // 10) % 2 == 0
        yield TrafficCase(name, calibration, [checks.take(first)], checks.take(~first))


def replaced(scans: Scans) -> Scans:
    """Simulated: half of the sources have new addresses."""
    return scans.rename_sources({label: f"new {label}" for label in scans.sources if crc32(label.encode()) % 2})


def drifted(scans: Scans) -> Scans:
    """Simulated: a third of the sources are 10 dB stronger or weaker."""
    shifts = np.array([10, -10, 0, 0, 0, 0], np.float32)[[crc32(label.encode()) % 6 for label in scans.sources]]
    return replace(scans, dbm=scans.dbm + shifts[scans.source])


def jittered(scans: Scans, deviation_db: float, rng: np.random.Generator) -> Scans:
    many = scans.take(rng.integers(0, len(scans), FLOOD_SCANS))
    return replace(many, dbm=np.rint(many.dbm + rng.normal(0, deviation_db, len(many.dbm))).astype(np.float32))


def parked(site: TrafficCase) -> Iterator[Batches]:
    """Simulated: one device sends the scans of one spot, with noise, day after day."""
    rng, last = np.random.default_rng(0), site.traffic[-1]
    for at in rng.integers(0, len(last), PARKED_SPOTS):
        here = (last.point == last.point[at]) if last.point[at] else (last.x == last.x[at]) & (last.y == last.y[at])
        yield [jittered(last.take(here & (last.floor == last.floor[at])), 2, rng) for _ in range(2)]


def nonsense(site: TrafficCase) -> Iterator[Batches]:
    """Simulated: random levels, shuffled levels, shuffled addresses, a few scans replayed, and a noisy flood."""
    rng, last = np.random.default_rng(0), site.traffic[-1]
    many = jittered(last, 0, rng)
    yield [replace(many, dbm=rng.integers(-95, -35, len(many.dbm)).astype(np.float32))]
    yield [replace(many, dbm=many.dbm[np.lexsort((rng.random(len(many.dbm)), many.scan))])]
    yield [jittered(last, 1, rng).rename_sources(dict(zip(last.sources, rng.permutation(last.sources), strict=True)))]
    yield [jittered(last.take(rng.integers(0, len(last), 10)), 0, rng)] * 2
    yield [jittered(last, 10, rng)]


def outside(site: TrafficCase) -> Iterator[TrafficCase]:
    """The survey covers one floor, one half or one storey's rooms."""
    first = site.calibration
    if len(floors := np.unique(first.floor)) > 1:
        yield site.surveyed_only(lambda scans: scans.floor == floors[1])
    if np.isnan(first.x).all():
        yield site.surveyed_only(lambda scans: np.char.startswith(scans.point.astype(str), "S1"))
    else:
        axis = max("xy", key=lambda name: np.ptp(getattr(first, name)))
        yield site.surveyed_only(lambda scans: getattr(scans, axis) < np.median(getattr(first, axis)))


def between(site: TrafficCase) -> Iterator[TrafficCase]:
    """Every other row of points is surveyed and checked, and all traffic comes from the rows between."""
    axis = "y" if site.name == "library" else "x"
    for start in (0, 1):
        rows = np.unique(getattr(site.calibration, axis))[start::2]
        yield site.surveyed_only(lambda scans, rows=rows: np.isin(getattr(scans, axis), rows))


def table() -> None:
    print("\nError after learning, over that before. The last three are the worst of their trials, with and without")
    print("replaced sources. All columns but the first two are simulated from the real scans.\n")
    print(
        "| Building | Before | Real traffic | Replaced | Drifted | Parked | Outside | Nonsense |\n" + "|---" * 8 + "|"
    )
    for site in buildings():
        aged = site.changed(replaced)
        ratios = [site.ratio(), aged.ratio(), site.changed(drifted).ratio()]
        ratios.append(max(each.ratio(traffic) for each in (site, aged) for traffic in parked(each)))
        ratios.append(max(part.ratio() for each in (site, aged) for part in outside(each)))
        ratios.append(max(each.ratio(traffic) for each in (site, aged) for traffic in nonsense(each)))
        print(f"| {site.name} | {site.before:.2f} |", *(f"{each:.2f} |" for each in ratios), flush=True)


def standing_sites() -> None:
    library, office = sites = list(islice(buildings(), 2))
    start = time.process_time()
    ratio = library.ratio()
    print(f"Library, months 19 and 20: {library.before:.2f} m, and {library.before * ratio:.2f} m after months 2 to")
    print(f"18, in {time.process_time() - start:.1f} s of processor time.")
    print(f"With its surveys between the points as traffic: {library.ratio(months(2, 4, 6, kind='between')):.2f}")
    print(f"With the office's scans as traffic: {library.ratio(office.traffic):.2f}")
    mixed = ([Scans.concat([day, *bad]) for day in library.traffic] for bad in (*nonsense(library), *parked(library)))
    print("With each kind of nonsense, then parked devices, beside it:", *(f"{library.ratio(x):.2f}" for x in mixed))
    for site in sites:
        print(f"{site.name}, traffic from omitted rows:", *(f"{each.ratio():.2f}" for each in between(site)))


def fit() -> None:
    settings = {"as shipped": THRESHOLDS}
    settings |= {f"{name} = {value}": replace(THRESHOLDS, **{name: value}) for name in TRIED for value in TRIED[name]}
    costs: dict[str, np.ndarray] = {}
    for site in (each for each in buildings() if each.name in FITTED_ON):
        aged = site.changed(replaced)
        trials = [(each, None) for each in (site, aged, site.changed(drifted), *outside(aged))]
        trials += [(aged, next(parked(aged))), (aged, [aged.traffic[-1].take(slice(len(aged.traffic[-1]) // 2))])]
        trials += [(site, months(2, 4, 6, kind="between"))] if site.name == "library" else []
        ratios = np.array([[each.ratio(traffic, tried) for each, traffic in trials] for tried in settings.values()])
        cost = (np.log(ratios) + HARM_WEIGHT * np.maximum(ratios - TOLERATED, 0)).sum(axis=1)
        costs[cases.building_of(site.name)] = costs.get(cases.building_of(site.name), 0) + cost
    names, total = list(settings), sum(costs.values())
    print("Summed log of the error ratios, with harm weighted. Lower is better.")
    for name, cost in zip(names, total, strict=True):
        print(f"  {name}: {cost:.2f}")
    for building, own in costs.items():
        best = int(np.argmin(total - own))
        print(f"{building}: the others choose {names[best]}, which gives {own[best]:.2f} against {own[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    if parser.parse_args().fit:
        fit()
    else:
        standing_sites()
        table()


if __name__ == "__main__":
    main()
