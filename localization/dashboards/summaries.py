"""Adds a site's scores up into what its dashboards show without filters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import date

import numpy as np
from django.db import transaction

from localization import results, scores
from localization.dashboards.areas import worst_areas
from localization.dashboards.cells import Selection
from localization.dashboards.estimate import store_estimate
from localization.dashboards.status import HEADLINE, HISTORY, RECENT_WEEKS, Distribution, Headline, History, Week
from localization.dashboards.zones import ZoneScores
from localization.engine.counts import DISTANCE, POINT, ZONE, Cells, Counts, rate_interval, total_of
from localization.engine.names import DEFAULT_METHOD, METHODS
from localization.engine.positions import Positions
from localization.gazetteer import Gazetteer
from localization.map_rules import MapRules, is_check
from localization.maps import active_map
from localization.models import Basis, Pairing, Rule
from localization.points import SitePoints
from localization.refinement import recalibrated_since
from localization.results import Json
from localization.target import TARGET, Target
from surveys.models import Point, Site
from surveys.place_labels import is_unnamed

WORST_NAMED, WORST_KEPT = 3, 5

# The stored value of each score, by basis, then method, then check.
Values = dict[str, dict[str, dict[int, Json]]]


def summarise(rules: MapRules) -> None:
    site = rules.site
    paired = {basis: scores.pairings(site, basis) for basis in Basis.values}
    subjects = (scores.subject_of(each, method) for own in paired.values() for each in own for method in METHODS)
    stored = scores.stored(site, subjects, "packed")
    values: Values = {
        basis: {
            method: {each.session_id: stored[scores.subject_of(each, method)].result.value for each in own}
            for method in METHODS
        }
        for basis, own in paired.items()
        if own
    }
    current = paired[Basis.CURRENT]
    calibrations = {each.session_id: each.map_id for each in paired[Basis.CALIBRATIONS]}
    points, cells, active = SitePoints(site), Selection(site).cells(), active_map(site)
    default = values[Basis.CURRENT][DEFAULT_METHOD] if current else {}
    gazetteer = Gazetteer(points)
    named = [pk for pk, point in points.points.items() if not is_unnamed(point.name, point.x, point.y)]
    latest = _weeks(current, calibrations, {Basis.CURRENT: {DEFAULT_METHOD: default}}, "at_points")[-1:]
    target = _target(gazetteer, _during(site, cells, latest), named)
    side, cells = "at_points" if target.by_point else "everywhere", cells.under(target.measure)
    weeks = _weeks(current, calibrations, values, side)
    scored = [week for week in weeks if (result := week.result()) and result.scans]
    recent = [week for week in scored[-RECENT_WEEKS:] if week.calibrations == scored[-1].calibrations]
    lately = Positions.join([])
    if gazetteer.areas or not target.by_point:
        lately = _selection(site, recent).positions().measured()
    areas = [] if target.by_point else worst_areas(gazetteer, lately, WORST_KEPT)
    failed = Counter(lately.rows["floor"][~lately.rows["on_target"]].tolist())
    learning = rules.choice.rule == Rule.LEARNING
    history = History(
        weeks=[vars(week) for week in weeks],
        totals={
            basis: {
                method: _sum(week[side] for value in own.values() for week in value["weeks"])
                for method, own in by.items()
            }
            for basis, by in values.items()
        },
        distributions={
            method: asdict(_distribution(list(own.values()))) for method, own in values.get(Basis.CURRENT, {}).items()
        },
        devices=sorted({device for value in default.values() for device in value["devices"]} - {""}),
        headings=any(value["headings"] for value in default.values()),
        recent=list(dict.fromkeys(pk for week in recent for pk in week.sessions)),
        recent_since=min((week.day for week in recent), default=date.min.isoformat()),
        unchecked=np.setdiff1d(named, cells.rows["point"]).tolist() if target.by_point else [],
        unscored=[each.pk for each in rules.sessions if is_check(each) and each.pk not in default],
        doubted=[each.pk for each in rules.sessions[-RECENT_WEEKS:] if learning and rules.held_out(each)],
        beyond_calibrations=any(each.map_id != calibrations.get(each.session_id) for each in current),
        map_changed=bool(current and active and recalibrated_since(current[-1].map, active)),
        areas=areas,
        zones=ZoneScores(gazetteer, lately).rows(WORST_KEPT) if gazetteer.areas else [],
        floors=sorted(np.unique(lately.rows["floor"]).tolist(), key=lambda pk: -failed[pk]),
        named=bool(named),
    )
    headline = {}
    if weeks:
        # Neighbouring areas may have the same words.
        first = {area["where"]: area for area in reversed(areas)}
        worst = [(area["floor_id"], area["where"], area["success"]) for area in areas if area is first[area["where"]]]
        worst = _worst_points(_during(site, cells, recent), points) if target.by_point else worst
        headline = asdict(_headline(scored or weeks, weeks, cells, worst[:WORST_NAMED], points, target))
    key = results.key_of([(name, score.result.key) for name, score in stored.items()])
    # A map that has learnt from checks tests itself at its points only. That of the calibrations leaves points out.
    tested = site.maps.filter(pk=calibrations.get(current[-1].session_id, 0)).first() if current else active
    wanted = not current or (target.by_point and not target.rooms)
    store_estimate(gazetteer, tested if wanted else None, target)
    with transaction.atomic():
        for kind, value in ((TARGET, asdict(target)), (HISTORY, vars(history)), (HEADLINE, headline)):
            results.keep(site, kind, "", key, value)


def _target(gazetteer: Gazetteer, latest: Cells, named: list[int]) -> Target:
    """The chosen measure if it can be applied. Else the one that rests on most of the latest scans, or the paper's."""
    site, rows = gazetteer.site.site, latest.rows
    points = gazetteer.site.points.values()
    rooms = bool(points) and all(point.x is None for point in points)
    if site.measure == POINT or rooms:
        measure = POINT
    elif site.measure == ZONE and gazetteer.areas:
        measure = ZONE
    elif site.measure == DISTANCE or (points and not named):
        measure = DISTANCE
    else:
        stood = rows["scans"][np.isin(rows["point"], named) & (rows["walked"] == 0)].sum()
        measure = POINT if stood >= rows["measured"].sum() else DISTANCE
    return Target(measure, site.target_m, rooms, gazetteer.site.several_floors)


def _weeks(current: Sequence[Pairing], calibrations: dict[int, int], values: Values, side: str) -> list[Week]:
    """A check that spans weeks counts in each of them."""
    dated = {each.session_id: each.session.dated for each in current}
    alongside = {each.session_id for each in current if each.alongside}
    found: dict[object, dict[tuple[str, str], list[tuple[int, Json]]]] = defaultdict(lambda: defaultdict(list))
    for basis, by_method in values.items():
        for method, own in by_method.items():
            for pk, part in ((pk, part) for pk, value in own.items() for part in value["weeks"]):
                week = date.fromisoformat(part["days"][0]).isocalendar()[:2] if dated[pk] else pk
                found[week, calibrations.get(pk, 0)][basis, method].append((pk, part))
    weeks = []
    for parts in found.values():
        if shown := parts.get((Basis.CURRENT, DEFAULT_METHOD)):
            sessions, days = [pk for pk, _ in shown], [day for _, part in shown for day in part["days"]]
            sums: dict[str, dict[str, Json]] = defaultdict(dict)
            for (basis, method), each in parts.items():
                sums[basis][method] = _sum(part[side] for _, part in each)
            marks = dated[sessions[0]], not alongside.isdisjoint(sessions), calibrations.get(sessions[0], 0)
            weeks.append(Week(0, min(days), max(days), *marks, sessions, sums))
    return [replace(week, number=at) for at, week in enumerate(sorted(weeks, key=lambda week: week.day), 1)]


def _sum(parts: Iterable[Json]) -> Json:
    own = list(parts)
    if len(own) == 1:
        return own[0]["counts"]
    visits = np.array([visit for part in own for visit in part["visits"]], np.int64).reshape(-1, 3)
    low, high = rate_interval(*np.repeat(visits[:, :2], visits[:, 2], axis=0).T) or (None, None)
    return asdict(replace(total_of(Counts(**part["counts"]) for part in own), low=low, high=high))


def _distribution(values: Sequence[Json]) -> Distribution:
    errors, scans = (np.concatenate([value["errors"][column] for value in values]) for column in (0, 1))
    percentiles = []
    if len(errors):
        percentiles = np.percentile(errors, range(101), weights=scans, method="inverted_cdf").round(2).tolist()
    answered, correct = np.sum([value["confidences"] for value in values], axis=0).astype(int)
    percents = np.flatnonzero(answered)[::-1]
    columns = (percents / 100, answered[percents].cumsum(), correct[percents].cumsum())
    return Distribution(percentiles, list(zip(*(column.tolist() for column in columns), strict=True)))


def _selection(site: Site, weeks: Sequence[Week]) -> Selection:
    first = min((week.date for week in weeks), default=None)
    last = max((date.fromisoformat(week.last_day) for week in weeks), default=None)
    return Selection(site, [pk for week in weeks for pk in week.sessions], first, last)


def _during(site: Site, cells: Cells, weeks: Sequence[Week]) -> Cells:
    return cells.take(_selection(site, weeks).chosen(cells.rows))


def _worst_points(recent: Cells, points: SitePoints) -> list[tuple[int, str, float]]:
    rates = ((count.correct / count.scans, pk) for pk, count in recent.by("point").items() if pk in points.points)
    return [(pk, points.label(points.points[pk]), rate) for rate, pk in sorted(rates)[:WORST_NAMED] if rate < 1]


def _latest_with(site: Site, cells: Cells, weeks: Sequence[Week]) -> Json | None:
    """These cells in the latest week that has some."""
    for week in reversed(weeks[-RECENT_WEEKS:]):
        if own := _during(site, cells, [week]):
            counts = own.total()
            found = {"mean_error_m": counts.mean_error_m, "within": counts.within_share, "success": counts.success}
            return found | {"scans": counts.measured, "day": week.day, "dated": week.dated}
    return None


def _headline(
    scored: list[Week],
    weeks: list[Week],
    cells: Cells,
    worst: list[tuple[int, str, float]],
    points: SitePoints,
    target: Target,
) -> Headline:
    site, latest = points.site, scored[-1]
    before = [result for week in scored[-1 - RECENT_WEEKS : -1] if (result := week.result()) and result.scans]
    positions = _selection(site, [latest]).positions()
    rows = positions.rows
    off_map = rows["point"][~rows["mapped"] & (rows["walked"] == 0)]
    lacking = Point.objects.filter(floor__site=site, pk__in=np.unique(off_map).tolist(), retired_at=None)
    lacking = lacking.select_related("floor")
    unmapped = {each.pk: points.label(each) for each in lacking if not is_unnamed(each.name, each.x, each.y)}
    placed = cells.under(POINT).take(cells.rows["area"] > 0)
    stood = (placed.rows["point"] > 0) & (placed.rows["walked"] == 0)
    return Headline(
        day=latest.day,
        dated=latest.dated,
        alongside=latest.alongside,
        last_check=weeks[-1].last_day,
        checks=len(latest.sessions),
        points=len(np.unique(rows["point"][rows["mapped"]])),
        latest=latest.results[Basis.CURRENT][DEFAULT_METHOD] | positions.quantiles(),
        earlier=total_of(before).success if before else None,
        earlier_weeks=len(before),
        worst=worst,
        target=asdict(target),
        unmapped=list(unmapped.values()),
        unmapped_scans=int(np.isin(off_map, list(unmapped)).sum()),
        at_points=_latest_with(site, placed.take(stood), weeks),
        between=_latest_with(site, placed.take(~stood), weeks),
    )
