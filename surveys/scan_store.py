"""Moves scans between the container and the database."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import compress, count, pairwise, repeat
from math import isnan
from typing import Any

import numpy as np
from django.db.models import Q
from django.utils import timezone
from numpy.typing import NDArray

from invrss_site.database import insert_rows
from surveys.formats.limits import MAX_LABEL_LENGTH
from surveys.formats.survey import Survey
from surveys.models import Floor, Point, Purpose, Scan, Session, Site, Source
from surveys.places.stored import add_facts, floor_facts
from surveys.placing import Place, Placement, place_survey
from surveys.point_positions import AT_POINT_M, provisional_points, settle_points, supersede_points
from surveys.scans import Scans

# A scan's readings, packed: the source's number within its site, and the level in dBm.
READING = np.dtype([("source", "<u4"), ("dbm", "<f4")])

_STORED = ("session_id", "time_ms", "floor_id", "point_id", "surveyed_point_id", "x", "y", "heading", "device", "walk")


def place_on_site(site: Site, survey: Survey, purpose: str) -> Placement:
    provisional = set() if np.isnan(survey.scans.x).all() else provisional_points(site)
    fields = ("pk", "floor__name", "name", "x", "y", "calibration", "removed", "former_names", "superseded")
    points = Point.objects.filter(floor__site=site).values_list(*fields)
    known = [
        Place(floor, name, _nan(x), _nan(y), calibration, removed, former, pk in provisional)
        for pk, floor, name, x, y, calibration, removed, former, superseded in points
        if not (superseded and removed)
    ]
    floors = dict(Floor.objects.filter(site=site).values_list("name", "former_names"))
    return place_survey(
        survey,
        calibration=purpose == Purpose.CALIBRATION,
        floors=floor_facts(site, whole=bool(survey.origin or survey.buildings)),
        known=known,
        former_floors={old: name for name, former in floors.items() for old in former},
    )


def append_scans(session: Session, survey: Survey) -> None:
    """Store scans with the floors, points and sources that they need. Call it in a transaction, after `lock_site`."""
    site = session.site
    placement = place_on_site(site, survey, session.purpose)
    scans = placement.scans
    placed = (scans.point != "") | ~np.isnan(scans.x)
    floors = {name: site.floors.get_or_create(name=name)[0].pk for name in dict.fromkeys(scans.floor[placed])}
    add_facts(site, placement.floors)
    points = _points(site, floors, placement, session.purpose == Purpose.CALIBRATION)
    numbers = _source_numbers(site, survey)

    places, place = scans.places()
    point_ids = np.array([*(points[pair].pk for pair in places), None], object)[place].tolist()
    position = np.array([*((points[pair].x, points[pair].y) for pair in places), (None, None)], float)[place]
    at_point = np.hypot(scans.x - position[:, 0], scans.y - position[:, 1]) < AT_POINT_M
    packed = np.empty(len(scans.dbm), READING)
    packed["source"], packed["dbm"] = numbers[scans.source], scans.dbm
    content = packed.tobytes()
    insert_rows(
        Scan._meta.db_table,
        (*_STORED, "excluded", "readings"),
        zip(
            repeat(session.pk),
            _nulls(scans.time.astype(np.int64), np.isnat(scans.time)),
            map(floors.get, scans.floor),
            point_ids,
            point_ids,
            _nulls(scans.x, at_point | np.isnan(scans.x)),
            _nulls(scans.y, at_point | np.isnan(scans.y)),
            _nulls(scans.heading, np.isnan(scans.heading)),
            scans.device.tolist(),
            [name[-MAX_LABEL_LENGTH:] for name in scans.walk],
            repeat(False),
            (content[start:end] for start, end in pairwise((scans.offsets * READING.itemsize).tolist())),
        ),
    )
    _extend_dates(session, scans.time[~np.isnat(scans.time)])
    session.scan_count += len(scans)
    session.reading_count += len(scans.dbm)
    session.source_numbers = sorted({*session.source_numbers, *numbers.tolist()})
    session.approximate |= survey.approximate
    session.gave_positions |= not np.isnan(scans.x).all()
    session.warnings = list(dict.fromkeys([*session.warnings, *survey.warnings, *placement.warnings]))
    session.save()
    if placement.moves_points or any(points[pair].superseded for pair in places):
        settle_points(site)
        session.refresh_from_db(fields=["revision"])
    supersede_points(session)


def load_scans(
    sessions: Sequence[Session],
    *,
    at_points: bool = False,
    everything: bool = False,
    keep: Callable[[Session, NDArray[np.int64]], NDArray[np.bool_]] | None = None,
    floor: Floor | None = None,
) -> Scans:
    """One site's sessions in the order given, less excluded scans and removed points unless `everything`.

    With `at_points`, a scan's position is its point's unless it was taken on a walk, as a radio map wants it.
    `keep` chooses among a session's scans by the id of their point, or 0, before their readings are unpacked.
    """
    if not sessions:
        return Scans.concat([])
    site_id = sessions[0].site_id
    stored = Scan.objects.order_by("pk") if everything else Scan.objects.filter(excluded=False).order_by("pk")
    if floor:
        stored = stored.filter(Q(point__floor=floor) | Q(point=None, floor=floor))
    fields = ("session_id", "time_ms", "floor_id", "point_id", "x", "y", "heading", "device", "walk", "readings")
    rows: list[Any] = []
    for session in sessions:
        own_rows = list(stored.filter(session=session).values_list(*fields))
        points_of_rows = np.array([row[3] or 0 for row in own_rows], np.int64)
        rows += compress(own_rows, keep(session, points_of_rows).tolist()) if keep and own_rows else own_rows
    if not rows:
        return Scans.concat([])
    session_ids, times, floor_ids, point_ids, own_x, own_y, headings, devices, walks, readings = zip(*rows, strict=True)

    floors: dict[int | None, str] = dict(Floor.objects.filter(site=site_id).values_list("pk", "name"))
    described = Point.objects.filter(floor__site=site_id).values_list("pk", "name", "floor__name", "x", "y", "removed")
    points: dict[int | None, Any] = {None: ("", None, None, None, False)} | {pk: rest for pk, *rest in described}
    names, point_floors, point_x, point_y, removed = zip(*map(points.__getitem__, point_ids), strict=True)
    own, of_point = np.array([own_x, own_y], float), np.array([point_x, point_y], float)
    stood_at_point = (np.array(names, object) != "") & (np.array(walks, object) == "")
    x, y = np.where(np.isnan(own) | (at_points & stood_at_point), of_point, own)

    packed = np.frombuffer(b"".join(readings), READING)
    labels = dict(Source.objects.filter(site=site_id).values_list("number", "label"))
    scans = Scans.from_readings(
        len(rows),
        # Numbers have gaps where sources were deleted. A label that no reading refers to is left out anyway.
        [labels.get(number, "") for number in range(max(labels, default=-1) + 1)],
        np.repeat(np.arange(len(rows)), [len(each) // READING.itemsize for each in readings]),
        packed["source"],
        packed["dbm"],
        time=np.array(times, "datetime64[ms]"),
        point=names,
        floor=[floors.get(pk, "") if name is None else name for name, pk in zip(point_floors, floor_ids, strict=True)],
        x=x,
        y=y,
        heading=np.array(headings, float),
        device=devices,
        walk=walks,
        session=session_ids,
    )
    return scans.take(~np.array(removed)) if any(removed) and not everything else scans


def labelled_scans(sessions: Sequence[Session]) -> Scans:
    """The scans that say where they were taken."""
    scans = load_scans(sessions)
    placed = (scans.point != "") | ~np.isnan(scans.x)
    return scans if placed.all() else scans.take(placed)


def _points(
    site: Site, floors: dict[str, int], placement: Placement, calibration: bool
) -> dict[tuple[str, str], Point]:
    points = {
        (point.floor.name, point.name): point
        for point in Point.objects.filter(floor__site=site).select_related("floor")
    }
    new, changed = [], []
    for (floor, name), position in placement.positions.items():
        x, y = (None, None) if isnan(position[0]) else position
        point = points.get((floor, name))
        if point is None:
            point = points[floor, name] = Point(floor_id=floors[floor], name=name, calibration=calibration)
            point.x, point.y, point.from_survey = x, y, True
            new.append(point)
        elif calibration and (not point.calibration or (point.x is None and x is not None)):
            point.calibration = True
            if point.x is None:
                point.x, point.y, point.from_survey = x, y, point.from_survey or x is not None
            changed.append(point)
    Point.objects.bulk_create(new)
    Point.objects.bulk_update(changed, ["x", "y", "calibration", "from_survey"], batch_size=500)
    return points


def _source_numbers(site: Site, survey: Survey) -> NDArray[np.uint32]:
    sources = {source.label: source for source in site.sources.all()}
    new, changed, free = [], [], count(max((source.number for source in sources.values()), default=-1) + 1)
    for label in survey.scans.sources:
        ssid, frequency = survey.ssids.get(label, "")[:100].replace("\0", ""), survey.frequencies.get(label)
        source = sources.get(label)
        if source is None:
            sources[label] = Source(site=site, number=next(free), label=label, ssid=ssid, frequency=frequency)
            new.append(sources[label])
        elif (ssid and not source.ssid) or (frequency and not source.frequency):
            source.ssid, source.frequency = source.ssid or ssid, source.frequency or frequency
            changed.append(source)
    Source.objects.bulk_create(new)
    Source.objects.bulk_update(changed, ["ssid", "frequency"], batch_size=500)
    return np.array([sources[label].number for label in survey.scans.sources], np.uint32)


def _extend_dates(session: Session, times: NDArray[np.datetime64]) -> None:
    if len(times):
        moments: list[datetime] = [moment.item().replace(tzinfo=UTC) for moment in (times.min(), times.max())]
        moments += [session.started_at, session.ended_at] if session.dated else []
        session.started_at, session.ended_at, session.dated = min(moments), max(moments), True
    elif not session.dated:
        session.ended_at = timezone.now()


def _nulls(values: NDArray[Any], absent: NDArray[np.bool_]) -> list[Any]:
    return list(np.where(absent, np.array(None), values.astype(object)))


def _nan(value: float | None) -> float:
    return np.nan if value is None else value
