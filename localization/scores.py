"""Scoring checks on radio maps, once each, and finding the scores again."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localization import results
from localization.engine.counts import DISTANCE, ZONE, Cells, Counts
from localization.engine.locators import make_locator
from localization.engine.names import DEFAULT_METHOD, METHODS
from localization.engine.positions import Positions
from localization.engine.scoring import Outcomes, score
from localization.map_builder import BuiltMap, MapBuilder
from localization.map_spec import MapSpec, point_ids
from localization.maps import site_settings
from localization.models import Basis, Pairing, Result
from surveys.copies import unseen
from surveys.models import Session, Site
from surveys.places.stored import site_areas
from surveys.places.zones import Area, ZoneMap
from surveys.scan_store import labelled_scans, load_scans
from surveys.scans import Scans

# Both kinds of result have the same subjects. Positions are kept for the default method only.
SCORE, POSITIONS = "score", "positions"
# A place on a map that is none of the site's points.
UNLISTED = 2**32 - 1
EPOCH = dt.date(1970, 1, 1)


@dataclass(frozen=True)
class Score:
    """How one method did on one check with one map."""

    result: Result

    @cached_property
    def counts(self) -> Counts:
        return Counts(**self.result.value["counts"])

    @property
    def cells(self) -> Cells:
        return Cells.join([self.result.packed])


def subject(session_id: int, digest: str, method: str) -> str:
    return f"{session_id} {digest} {method}"


def subject_of(pairing: Pairing, method: str) -> str:
    return subject(pairing.session_id, pairing.map.digest, method)


def pairings(site: Site, basis: str = Basis.CURRENT) -> list[Pairing]:
    """Each check with its map, oldest first."""
    paired = Pairing.objects.filter(session__in=site.sessions.checks(), basis=basis).select_related("session", "map")
    found = list(paired.defer("session__source_numbers", "session__warnings", "map__spec", "map__point_ids"))
    for each in found:
        each.session.site = each.map.site = site
    return sorted(found, key=lambda each: each.pk)


def stored(site: Site, subjects: Iterable[str], *unused: str) -> dict[str, Score]:
    """The `unused` fields of each result are not loaded."""
    found = results.of_kind(SCORE).filter(site=site, subject__in=list(subjects)).defer(*unused)
    return {result.subject: Score(result) for result in found}


def paired_scores(site: Site, method: str, basis: str = Basis.CURRENT) -> list[tuple[Pairing, Score]]:
    paired = {subject_of(each, method): each for each in pairings(site, basis)}
    scores = stored(site, paired, "packed")
    return [(each, scores[name]) for name, each in paired.items() if name in scores]


def score_key(site: Site, check: Session) -> str:
    """What a score depends on, beside its map and method."""
    return results.key_of(check.revision, *scoring_settings(site))


def scoring_settings(site: Site) -> tuple[object, ...]:
    return site_settings(site), site.target_m, site.time_zone, _target_zones(site)


def _target_zones(site: Site) -> list[Area]:
    """Drawing a zone outdates no score unless zones are the site's measure."""
    return site_areas(site) if site.measure == ZONE else []


def day_number(day: dt.date) -> int:
    return (day - EPOCH).days


class Scorer:
    """One job's scoring. It keeps the latest maps and check in memory, and every score in the store."""

    def __init__(self, site: Site, builder: MapBuilder | None = None) -> None:
        self.site, self.builder = site, builder or MapBuilder(site)
        self._labelled = lru_cache(1)(lambda check: labelled_scans([check]))

    def scans(self, check: Session, spec: MapSpec) -> Scans:
        """A check's scans, less any that the map was built from. Only sessions that overlap in time can share some."""
        if check.pk in spec.session_ids:
            raise ValueError(f"{check} cannot be scored on a map that holds it.")
        overlapping = [
            other
            for other in self.site.sessions.filter(pk__in=spec.session_ids).defer("source_numbers", "warnings")
            if not (other.dated and check.dated)
            or (other.started_at <= check.ended_at and check.started_at <= other.ended_at)
        ]
        scans = unseen(self._labelled(check), load_scans(overlapping)) if overlapping else self._labelled(check)
        return scans.take(~np.isin(scans.signatures(), spec.traffic.load().signature)) if spec.traffic else scans

    def scores(
        self, check: Session, spec: MapSpec, methods: Sequence[str] = METHODS, *, positions: bool = True
    ) -> dict[str, Score]:
        """Pages show `positions` on the map of the site's rule only, so other maps can do without."""
        key, subjects = score_key(self.site, check), {name: subject(check.pk, spec.digest, name) for name in methods}
        found = stored(self.site, subjects.values(), "packed", "value")
        placed = subjects.get(DEFAULT_METHOD) if positions else None
        if placed and not results.of_kind(POSITIONS).filter(site=self.site, subject=placed, key=key).exists():
            found.pop(placed, None)
        if due := [method for method, name in subjects.items() if name not in found or found[name].result.key != key]:
            built, scans = self.builder.built(spec), self.scans(check, spec)
            days = _days(scans, check, self.site)
            for method in due:
                outcomes = self._outcomes(built, scans, method)
                columns = self._columns(built, scans, outcomes, check.pk, days)
                if subjects[method] == placed:
                    packed = bytes(self._positions(built, scans, outcomes, columns))
                    results.keep(self.site, POSITIONS, placed, key, {}, packed)
                cells = Cells.of(columns)
                value = _described(outcomes, cells, self.site)
                found[subjects[method]] = Score(
                    results.keep(self.site, SCORE, subjects[method], key, value, bytes(cells))
                )
        return {method: found[name] for method, name in subjects.items()}

    def cells(self, built: BuiltMap, scans: Scans, method: str) -> Cells:
        """For a trial that is not kept. The caller sees to it that the map holds none of the scans."""
        return Cells.of(self._columns(built, scans, self._outcomes(built, scans, method), scans.session, 0))

    def positions(self, built: BuiltMap, scans: Scans, outcomes: Outcomes) -> Positions:
        """For scans that belong to no check."""
        return self._positions(built, scans, outcomes, self._columns(built, scans, outcomes, 0, 0))

    def _outcomes(self, built: BuiltMap, scans: Scans, method: str) -> Outcomes:
        locator = make_locator(built.fingerprints, method, site_settings(self.site))
        return score(built.fingerprints, scans, locator.locate_all(scans))

    @cached_property
    def _zones(self) -> ZoneMap:
        return ZoneMap(_target_zones(self.site))

    def _columns(self, built: BuiltMap, scans: Scans, outcomes: Outcomes, session: Any, days: Any) -> dict[str, Any]:
        right_zone = None
        if self._zones:
            true, found = (self._zones.zones_at(scans.floor, *(outcomes.xy + by).T) for by in (0, outcomes.offset))
            right_zone = true == found
        points = [pk or UNLISTED for pk in built.point_ids]
        return outcomes.keyed(points, session, days, self.site.target_m, right_zone)

    def _positions(self, built: BuiltMap, scans: Scans, outcomes: Outcomes, columns: dict[str, Any]) -> Positions:
        floors = dict(self.site.floors.values_list("name", "pk"))
        of_point = np.array([*(floors.get(name, 0) for name in built.fingerprints.floor), 0])
        floor, point, off = of_point[outcomes.truth], columns["point"].copy(), ~outcomes.counted
        floor[off] = [floors.get(name, 0) for name in scans.floor[off]]
        if (named := off & (scans.point != "")).any():
            ids = point_ids(self.site.pk)
            point[named] = [ids.get(place, 0) for place in zip(scans.floor[named], scans.point[named], strict=True)]
        return Positions.of(
            columns
            | dict(zip(("x", "y", "dx", "dy"), (*outcomes.xy.T, *outcomes.offset.T), strict=True))
            | {"time": scans.time, "floor": floor, "found_floor": of_point[outcomes.named], "point": point}
            | {"mapped": outcomes.counted, "radius_m": outcomes.radius_m, "status": outcomes.status}
        )


def _days(scans: Scans, check: Session, site: Site) -> NDArray[np.int64]:
    """Each scan's day in the site's time zone, whose offset changes only on a quarter of an hour."""
    seconds = np.where(np.isnat(scans.time), check.started_at.timestamp(), scans.time.astype(np.int64) / 1000)
    quarters, quarter = np.unique(seconds // 900, return_inverse=True)
    days = [day_number(dt.datetime.fromtimestamp(900 * each, site.zone).date()) for each in quarters.tolist()]
    return np.array(days, np.int64)[quarter]


def _described(outcomes: Outcomes, cells: Cells, site: Site) -> results.Json:
    """Enough of a score for the dashboards to add many up without opening their cells."""
    errors = outcomes.error_m[~np.isnan(outcomes.error_m)].astype(float)
    rated = outcomes.counted & (outcomes.named >= 0) & ~np.isnan(outcomes.confidence)
    percent = (outcomes.confidence[rated] * 100).astype(int)
    # Day 0 was a Thursday, and weeks begin on Monday.
    week = (cells.rows["day"] + 3) // 7
    return {
        "counts": asdict(outcomes.full_summary(site.target_m)),
        "weeks": [_week(cells.take(week == number)) for number in np.unique(week)],
        "errors": np.unique(np.where(errors < 10, errors.round(2), errors.round(1)), return_counts=True),
        "confidences": [np.bincount(percent, weights, 101) for weights in (None, outcomes.correct[rated])],
        "devices": np.unique(outcomes.device).tolist(),
        "headings": bool(np.any(~np.isnan(outcomes.heading))),
    }


def _week(cells: Cells) -> results.Json:
    """Both ways of counting, since a later check may change the site's measure."""
    days = [str(EPOCH + dt.timedelta(int(day))) for day in (cells.rows["day"].min(), cells.rows["day"].max())]
    return {"days": days, "at_points": _counted(cells), "everywhere": _counted(cells.under(DISTANCE))}


def _counted(cells: Cells) -> results.Json:
    hits, scans = cells.visits[1:]
    _, first, count = np.unique(hits << 32 | scans, return_index=True, return_counts=True)
    visits = np.column_stack([hits[first], scans[first], count])
    return {"counts": asdict(cells.total(interval=True)), "visits": visits.tolist()}
