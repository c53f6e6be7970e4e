"""Physical access points on a floor, and the sources that each one sends."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import dist
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from surveys.changes import site_changed
from surveys.editor.points import check_spot_free
from surveys.exclusions import search_sources
from surveys.formats.limits import checked_label
from surveys.formats.notes import listed
from surveys.labels import source_label
from surveys.models import AccessPoint, Floor, Scan, Site
from surveys.scan_store import READING

MOST_OFFERED = 30
NEARBY_M = 15.0


@transaction.atomic
def save_access_point(access_point: AccessPoint, name: str, x: float | None, y: float | None, actor: object) -> None:
    if x is None or y is None:
        raise InputError("An access point needs a position.")
    floor, verb = access_point.floor, "Changed" if access_point.pk else "Added"
    lock_site(floor.site)
    if not (access_point.pk or name):
        check_spot_free(floor.access_points, x, y)
    free = next(free_names(floor.site))
    access_point.name, access_point.x, access_point.y = name or access_point.name or free, x, y
    access_point.save()
    audit.record(floor.site, actor, f"{verb} access point {access_point} at ({x:.2f}, {y:.2f}) on {floor}")
    if access_point.sources.exists():
        site_changed(floor.site)


def free_names(site: Site) -> Iterator[str]:
    taken = set(AccessPoint.objects.filter(floor__site=site).values_list("name", flat=True))
    return (f"AP {number}" for number in count(1) if f"AP {number}" not in taken)


@transaction.atomic
def set_installed(floor: Floor, ids: Sequence[int], installed: bool, actor: object) -> int:
    """Returns how many it changed."""
    changing = floor.access_points.filter(pk__in=ids, planned=installed)
    if names := list(changing.values_list("name", flat=True)):
        changing.update(planned=not installed)
        audit.record(
            floor.site, actor, f"Marked {listed(names)} on {floor} as {'installed' if installed else 'planned'}"
        )
    return len(names)


@transaction.atomic
def delete_access_point(access_point: AccessPoint, actor: object) -> None:
    site = access_point.floor.site
    audit.record(site, actor, f"Removed access point {access_point} from {access_point.floor}")
    if access_point.sources.exists() or access_point.new_since:
        site_changed(site)
    access_point.delete()


@transaction.atomic
def group_sources(access_point: AccessPoint, labels: Sequence[str], belong: bool, actor: object) -> None:
    """A BSSID that no scan has heard yet becomes a source, so that it can be typed from the access point's label."""
    site = access_point.floor.site
    lock_site(site)
    labels = [checked_label(source_label(label), "The BSSID") for label in labels]
    for label in labels:
        if belong and not site.sources.filter(label=label).exists():
            if not _is_bssid(label):
                raise InputError(f"{label!r} is neither a BSSID nor a source that this site has heard.")
            last = site.sources.aggregate(last=Max("number", default=-1))["last"]
            site.sources.create(label=label, number=last + 1)
    sources = (site.sources if belong else access_point.sources).filter(label__in=labels)
    if sources.update(access_point=access_point if belong else None):
        event = f"Grouped {listed(labels)} under" if belong else f"Took {listed(labels)} from"
        audit.record(site, actor, f"{event} access point {access_point}")
        site_changed(site)


def offered_sources(access_point: AccessPoint, text: str) -> list[dict[str, Any]]:
    """Its own sources, then those that fit the text, the loudest near the access point first."""
    site = access_point.floor.site
    levels = _levels_near(access_point)
    fields = ("number", "label", "ssid", "access_point", "access_point__name")
    own = list(access_point.sources.values_list(*fields))
    others = search_sources(site, text).exclude(access_point=access_point).values_list(*fields)
    loudest = sorted(others, key=lambda row: -levels.get(row[0], -np.inf))[:MOST_OFFERED]
    offered = [
        {"label": label, "ssid": ssid, "dbm": levels.get(number), "own": owner == access_point.pk, "owner": name}
        for number, label, ssid, owner, name in own + loudest
    ]
    typed = source_label(text)
    if _is_bssid(typed) and all(source["label"] != typed for source in offered):
        offered.append({"label": typed, "ssid": "not heard yet", "dbm": None, "own": False, "owner": None})
    return offered


def _is_bssid(label: str) -> bool:
    return len(label) == 17 and source_label(label.upper()) == label and label.count(":") == 5


def _levels_near(access_point: AccessPoint) -> dict[int, int]:
    """The strongest level of each source in the latest scans at the nearest points."""
    floor = access_point.floor
    placed = floor.points.filter(removed=False, x__isnull=False).values_list("pk", "x", "y")
    gaps = sorted((dist(position, (access_point.x, access_point.y)), pk) for pk, *position in placed)  # type: ignore[arg-type]
    nearest = [pk for gap, pk in gaps[:3] if gap < NEARBY_M]
    scans = Scan.objects.filter(session__site=floor.site, session__withdrawn=False, point__in=nearest, excluded=False)
    packed = np.frombuffer(b"".join(scans.order_by("-pk").values_list("readings", flat=True)[:300]), READING)
    packed = np.sort(packed, order="dbm")
    return dict(zip(packed["source"].tolist(), packed["dbm"].round().astype(int).tolist(), strict=True))
