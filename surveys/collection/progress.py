"""How far the survey of a floor has come, as the sheet shows it."""

import hashlib
from collections import Counter
from datetime import UTC, datetime
from math import isnan
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from surveys.collection.models import Scanner, Tap, TapSurvey
from surveys.collection.planned_walk import Walk
from surveys.collection.tapping import timeline_of, whereabouts
from surveys.copies import cached_copies
from surveys.labels import coordinate_name
from surveys.models import Floor, Session
from surveys.scan_store import load_scans

Json = dict[str, Any]


def counted_sessions(floor: Floor, purpose: str, since: datetime | None) -> QuerySet[Session]:
    sessions = floor.site.sessions.filter(purpose=purpose, withdrawn=False, scan_count__gt=0)
    return sessions.filter(ended_at__gte=since) if since else sessions


def stamp(sessions: QuerySet[Session]) -> str:
    """Changes whenever `scans_stored` may."""
    return hashlib.sha256(repr(list(sessions.values_list("pk", "revision", "scan_count"))).encode()).hexdigest()[:16]


def plan_stamp(floor: Floor) -> str:
    """Changes when a plan is accepted or undone, which an open sheet must follow."""
    return hashlib.sha256(repr((floor.survey_plan, floor.resurvey_from)).encode()).hexdigest()[:16]


def scans_stored(floor: Floor, sessions: QuerySet[Session], since: datetime | None, walk: Walk | None) -> Json:
    """Different scans by point, those of open sessions included, and the spots of the `walk` that they cover."""
    counts, positions = Counter[str](), [np.zeros((0, 2))]
    for session in sessions:
        scans = load_scans([session], floor=floor)
        early = scans.time < np.datetime64(since.astimezone(UTC).replace(tzinfo=None)) if since else False
        counted = ~(cached_copies(scans) | early)
        counts.update(scans.point[counted].tolist())
        positions.append(np.column_stack([scans.x, scans.y])[counted & ~np.isnan(scans.x)])
    stored = {pk: counts[name] for pk, name in floor.points.values_list("pk", "name") if counts[name]}
    return {"stored": stored} | ({"covered": walk.covered(np.concatenate(positions))} if walk else {})


def under_way(floor: Floor, purpose: str, own: TapSurvey | None) -> Json:
    """The scans by point of everyone who is tapping, and the state of the user's `own` survey."""
    live, described = Counter[int](), None
    for survey in floor.site.tap_surveys.filter(purpose=purpose, finished_at=None).select_related("scanner__key"):
        state = _state(survey, floor)
        live.update(state["counts"])
        described = state if survey == own else described
    return {"live": live, "survey": described}


def _state(survey: TapSurvey, floor: Floor) -> Json:
    times = list(survey.held_scans.order_by("at").values_list("at", flat=True))
    taps, timeline = timeline_of(survey, times, timezone.now().timestamp())
    counts, spots = Counter[int](), []
    for tap, count in zip(taps, timeline.counts, strict=True):
        if tap.kind == Tap.Kind.STAND and tap.floor == floor:
            if tap.point_id:
                counts[tap.point_id] += count
            elif count and tap.x is not None:
                spots.append({"x": tap.x, "y": tap.y})
    last = None
    if taps and (place := whereabouts(tap := taps[-1])):
        last = {
            **{name: getattr(tap, name) for name in ("token", "kind", "wanted")},
            "floor": tap.floor_id,
            "point": tap.point_id,
            "label": place.point or f"({coordinate_name(place.x, place.y).replace(',', ', ')})",
            **({} if isnan(place.x) else {"x": place.x, "y": place.y}),
            "scans": timeline.counts[-1],
            "open": timeline.is_open,
        }
    placing = [tap for tap in reversed(taps) if tap.kind != Tap.Kind.LEAVE]
    walked = (place for place in timeline.places if place and place.walk and place.floor == floor.name)
    return {
        "id": survey.pk,
        "scans": sum(timeline.counts),
        "counts": counts,
        "last": last,
        "reached": next((tap.point_id for tap in placing if tap.point_id), None),
        "undoable": placing[0].token if placing else None,
        "spots": spots + [{"x": round(place.x, 2), "y": round(place.y, 2)} for place in walked],
        "walks": [
            [{"x": each.x, "y": each.y} for each in walk] for walk in timeline.walks if walk[0].floor == floor.name
        ],
        "scanner": survey.scanner and _scanner(survey.scanner, survey.started_at),
    }


def _scanner(scanner: Scanner, started_at: datetime) -> Json:
    # A refusal matters until a scan has come through after it.
    settled = max(scanner.scanned_at or started_at, started_at)
    return {
        "id": scanner.pk,
        "name": str(scanner),
        "silent_s": scanner.heard_at and round((timezone.now() - scanner.heard_at).total_seconds()),
        "refusal": scanner.refusal if scanner.refused_at and scanner.refused_at > settled else "",
        "expired": scanner.expired,
    }
