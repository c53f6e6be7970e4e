"""Adding, moving, renaming and removing calibration points, and their CSV file."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from django.db import transaction

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from invrss_site.spreadsheets import csv_bytes
from surveys.changes import scans_changed, site_changed
from surveys.editor.grid import Positions, grid_in
from surveys.formats.limits import checked_label
from surveys.formats.notes import counted, listed
from surveys.formats.points import ListedPoint
from surveys.formats.spellings import folded, grouped, respelled
from surveys.models import Floor, Point, Scan, Site
from surveys.models.building import rename
from surveys.retirement import appoint_successors, set_retired

NewPoint = tuple[str, float | None, float | None]

SAME_TAP_M = 0.05
_IDS_PER_QUERY = 10_000


@transaction.atomic
def add_points(floor: Floor, wanted: Sequence[NewPoint], actor: object) -> list[Point]:
    """A point with no name gets the next free one of P1, P2 and so on."""
    lock_site(floor.site)
    taken = {point.name.casefold(): point for point in floor.points.all()}
    names = free_names(floor.site)
    points = []
    for name, x, y in wanted:
        if not name and len(wanted) == 1:
            check_spot_free(floor.points.filter(removed=False), x, y)
        points.append(Point(floor=floor, name=checked_label(name, "The name") or next(names), x=x, y=y))
        _claim_name(points[-1], taken)
    audit.record(floor.site, actor, f"Added {_named(points)} to {floor}")
    return Point.objects.bulk_create(points)


def check_spot_free(markers: Any, x: float | None, y: float | None) -> None:
    """A second tap, sent before the first one showed, would put two unnamed markers on top of each other."""
    if x is not None and y is not None:
        near = {f"{axis}__range": (at - SAME_TAP_M, at + SAME_TAP_M) for axis, at in (("x", x), ("y", y))}
        if other := markers.filter(**near).first():
            raise InputError(f"{other} is at that spot already.")


def fill_area(floor: Floor, corners: Positions, spacing: float, actor: object) -> list[Point]:
    placed = floor.points.to_survey().filter(x__isnull=False).values_list("x", "y")
    spots = grid_in(corners, spacing, np.array(list(placed)))
    return add_points(floor, [("", x, y) for x, y in spots.tolist()], actor)


@transaction.atomic
def change_point(point: Point, name: str, x: float | None, y: float | None, actor: object) -> None:
    floor = point.floor
    lock_site(floor.site)
    events = []
    if name and name != point.name:
        events.append(f"Renamed point {point} to {name}")
        rename(point, name)
        _claim_name(point, {other.name.casefold(): other for other in floor.points.exclude(pk=point.pk)})
    if (x, y) != (point.x, point.y):
        events.append(f"Moved point {point} from {_position(point.x, point.y)} to {_position(x, y)}")
        point.x, point.y, point.from_survey = x, y, False
    point.save(update_fields=["name", "former_names", "x", "y", "from_survey"])
    for event in events:
        audit.record(floor.site, actor, f"{event} on {floor}")
    if events:
        _outdate(floor.site, [point])


@transaction.atomic
def set_removed(floor: Floor, ids: Sequence[int], removed: bool, actor: object) -> None:
    """A removed point keeps its scans, and so can be brought back."""
    changing = floor.points.filter(pk__in=ids, removed=not removed)
    if points := list(changing):
        changing.update(removed=removed, superseded=False)
        audit.record(floor.site, actor, f"{'Removed' if removed else 'Brought back'} {_named(points)} on {floor}")
        appoint_successors(floor)
        _outdate(floor.site, points)


@transaction.atomic
def retire(floor: Floor, ids: Sequence[int], retired: bool, actor: object) -> None:
    lock_site(floor.site)
    if points := list(floor.points.filter(pk__in=ids, retired_at__isnull=retired)):
        set_retired(floor, ids, retired)
        appoint_successors(floor)
        audit.record(floor.site, actor, f"{'Retired' if retired else 'Brought back'} {_named(points)} on {floor}")
        site_changed(floor.site)


@transaction.atomic
def take_back(floor: Floor, ids: Sequence[int], actor: object) -> None:
    """Undo the adding of points, which frees their names."""
    lock_site(floor.site)
    scans = Scan.objects.filter(session__site=floor.site)
    if scans.filter(point__in=ids).exists() or scans.filter(surveyed_point__in=ids).exists():
        raise InputError("Scans have arrived at these points since. Remove the points instead.")
    if points := list(floor.points.filter(pk__in=ids)):
        audit.record(floor.site, actor, f"Took back {_named(points)} on {floor}")
        floor.points.filter(pk__in=ids).delete()


@transaction.atomic
def import_points(site: Site, rows: Sequence[ListedPoint], default: Floor | None, actor: object) -> str:
    """Add the points that are new, and move those that the site has. A row with no position moves nothing."""
    lock_site(site)
    floors = _floors(site, rows, default)
    exact = {(point.floor_id, point.name): point for point in Point.objects.filter(floor__site=site)}
    meant = {
        floor: respelled(
            (row.name for row in rows if floors[row.floor] == floor), (name for pk, name in exact if pk == floor.pk)
        )
        for floor in set(floors.values())
    }
    new: dict[tuple[int, str], Point] = {}
    changed = {}
    for row in rows:
        floor = floors[row.floor]
        key = floor.pk, folded(row.name)
        point = exact[floor.pk, meant[floor][row.name]] if row.name in meant[floor] else new.get(key)
        if point is None:
            new[key] = Point(floor=floor, name=checked_label(row.name, "The name"), x=row.x, y=row.y)
            continue
        x, y = (point.x, point.y) if row.x is None else (row.x, row.y)
        if (x, y, False, True) != (point.x, point.y, point.removed, point.calibration) or point.retired_at:
            if point.pk is None:
                raise InputError(f"{row.name!r} is listed twice, at different positions.")
            point.x, point.y, point.removed, point.calibration = x, y, False, True
            point.superseded, point.from_survey = False, point.from_survey and row.x is None
            point.retired_at = point.successor = None
            changed[point.pk] = point
    Point.objects.bulk_create(new.values())
    fields = ["x", "y", "removed", "calibration", "superseded", "from_survey", "retired_at", "successor"]
    Point.objects.bulk_create(changed.values(), update_conflicts=True, unique_fields=["id"], update_fields=fields)
    _outdate(site, list(changed.values()))
    same = len(rows) - len(new) - len(changed)
    done = f"{counted(len(new), 'point')} added, {len(changed):,} moved or brought back, {same:,} unchanged"
    audit.record(site, actor, f"Imported a list of points: {done}")
    return f"{done}."


def points_csv(site: Site, floor: Floor | None = None) -> bytes:
    points = floor.points.all() if floor else Point.objects.filter(floor__site=site)
    rows = points.to_survey().values_list("name", "floor__name", "x", "y")
    return csv_bytes(["point", "floor", "x (m)", "y (m)"], rows)


def _floors(site: Site, rows: Sequence[ListedPoint], default: Floor | None) -> dict[str, Floor]:
    own = {floor.name: floor for floor in site.floors.all()}
    names = list(dict.fromkeys(row.floor for row in rows))
    if default is None and len(own) == 1:
        default = next(iter(own.values()))
    if default:
        own[""] = default
    elif "" in names and "" not in own and (own or len(names) > 1):
        raise InputError("Some points name no floor. Add a floor column, or import the list on a floor's own page.")
    floors = {name: own[meant] for name, meant in respelled(names, own).items()}
    for spellings in grouped((name for name in names if name not in floors), folded).values():
        floors |= dict.fromkeys(spellings, site.floors.create(name=checked_label(spellings[0], "The floor")))
    return floors


def free_names(site: Site) -> Iterator[str]:
    # Unique across floors, so that a file named after the point needs no floor.
    taken = {name.casefold() for name in Point.objects.filter(floor__site=site).values_list("name", flat=True)}
    return (f"P{number}" for number in count(1) if f"p{number}" not in taken)


def _claim_name(point: Point, taken: dict[str, Point]) -> None:
    other = taken.setdefault(point.name.casefold(), point)
    if other is not point:
        advice = " It is removed: bring it back, or rename it." if other.removed else ""
        raise InputError(f"This floor already has a point called “{other}”.{advice}")


def _outdate(site: Site, points: Sequence[Point]) -> None:
    for start in range(0, len(points), _IDS_PER_QUERY):
        scans = Scan.objects.filter(session__site=site, point__in=points[start : start + _IDS_PER_QUERY])
        if scans.exists():
            scans_changed(site, scans)


def _named(points: Sequence[Point]) -> str:
    return f"the point{'s' * (len(points) > 1)} {listed(points)}"


def _position(x: float | None, y: float | None) -> str:
    return "no position" if x is None else f"({x:.2f}, {y:.2f})"
