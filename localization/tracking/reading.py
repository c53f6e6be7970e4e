"""Where devices are and have been, for pages and the API. Nothing past the site's time limit is ever shown."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.models import Max, OuterRef, QuerySet, Subquery, Sum
from django.http import Http404

from invrss_site.accounts import audit
from invrss_site.spreadsheets import csv_bytes
from localization.tracking.floors import FloorFinder
from localization.tracking.models import Device, Position, ZoneHour
from localization.tracking.presence import SPOT, ZONE, Presence
from localization.tracking.recording import kept_since, record
from localization.tracking.store import StoreDown, shared
from surveys.models import Floor, Site, Zone
from surveys.models.sites import Tracking
from surveys.places.earth import DECIMALS

Row = dict[str, Any]

EXPORTED = ("device", "time", *ZONE, *SPOT)


def catch_up(site: Site) -> None:
    """So that a caller sees the scan that it has just sent."""
    if site.tracking != Tracking.OFF:
        with suppress(StoreDown):
            record(site)


def present(site: Site) -> list[Presence]:
    """The devices that have a position and have not gone silent."""
    if site.tracking == Tracking.OFF:
        return []
    since = time.time() - site.silent_after_s
    live = (Presence.unpacked(state)[0] for state in shared().states(site.pk).values())
    return [each for each in live if each.zone and each.heard >= since]


def last_positions(devices: QuerySet[Device]) -> QuerySet[Position]:
    last = Position.objects.filter(device=OuterRef("pk")).order_by("-time", "-pk").values("pk")[:1]
    return Position.objects.filter(pk__in=devices.values(last=Subquery(last)))


def devices(site: Site, search: str = "") -> list[Row]:
    """Each device's last position, by name. `present` is false once it has gone silent."""
    catch_up(site)
    found = last_positions(site.devices.filter(name__icontains=search)).filter(time__gt=kept_since(site))
    live = {each.device for each in present(site)}
    return [row | {"present": row["device"] in live} for row in rows(site, found.order_by("device__name"))]


def device_named(site: Site, name: str) -> Device:
    catch_up(site)
    if "\0" not in name and (device := site.devices.filter(name=name, positions__time__gt=kept_since(site))[:1]):
        return device[0]
    raise Http404("This site holds no position of a device of that name.")


def history(
    site: Site, name: str, actor: object, since: datetime | None = None, until: datetime | None = None
) -> QuerySet[Position]:
    """Oldest first; `rows` spells them out. Each look is audited."""
    return _audited(site, name, actor, "Looked at", since, until)


def export(site: Site, name: str, actor: object) -> bytes:
    """All that is held of the device, as CSV."""
    found = rows(site, _audited(site, name, actor, "Exported", None, None))
    local = (row | {"time": row["time"].astimezone(site.zone).isoformat()} for row in found)
    return csv_bytes(EXPORTED, ([row[field] for field in EXPORTED] for row in local))


def in_trail(name: str) -> str:
    return f"the device “{name}”"


def _audited(
    site: Site, name: str, actor: object, did: str, since: datetime | None, until: datetime | None
) -> QuerySet[Position]:
    found = device_named(site, name).positions.filter(time__gt=kept_since(site))
    audit.record(site, actor, f"{did} the history of {in_trail(name)}")
    found = found.filter(time__gte=since) if since else found
    return (found.filter(time__lt=until) if until else found).order_by("time", "pk")


def rows(site: Site, positions: QuerySet[Position]) -> Iterator[Row]:
    """Floors have today's names and places on the Earth. Zones and points keep the names that they had."""
    floors = {floor.pk: (_named(floor), floor.georeference) for floor in FloorFinder(site).floors}
    fields = "device__name", "time", "floor_id", "zone", "point", "x", "y", "radius_m", "confidence"
    for device, moment, floor_id, zone, point, x, y, radius, confidence in positions.values_list(*fields):
        named, earth = floors[floor_id]
        degrees = [round(each, DECIMALS) for each in earth.to_degrees(x, y)] if earth and x is not None else None
        longitude, latitude = degrees or (None, None)
        yield {
            **{"device": device, "time": moment, **named, "zone": zone or None, "point": point or None},
            **{"x": x, "y": y, "radius_m": radius, "confidence": confidence},
            **{"latitude": latitude, "longitude": longitude},
        }


def _named(floor: Floor) -> Row:
    building = str(floor.building) if floor.building else None
    return {"floor_id": floor.pk, "building": building, "floor": floor.short_name or None}


def occupancy(site: Site) -> list[Row]:
    """How many devices are in each zone or named room now. A floor's other devices come under zone None."""
    floors, counts = FloorFinder(site), Counter[tuple[int, str | None]]()
    rooms = site.floors.filter(points__x=None, points__calibration=True, points__removed=False)
    drawn = Zone.objects.filter(floor__site=site).values_list("floor", "name")
    for zone in (*drawn, *rooms.values_list("pk", "points__name")):
        counts[zone] = 0
    for presence in present(site):
        building, name, within = presence.zone or (None, None, None)
        if floor := floors.named(building, name):
            counts[floor.pk, within] += 1
    return _by_zone(floors, [(floor, zone, {"devices": count}) for (floor, zone), count in counts.items()])


def zone_hours(site: Site, since: datetime | None = None, until: datetime | None = None) -> QuerySet[ZoneHour]:
    """The hours that start in that span."""
    catch_up(site)
    found = ZoneHour.objects.filter(floor__site=site)
    found = found.filter(hour__gte=since) if since else found
    return found.filter(hour__lt=until) if until else found


def dwell(site: Site, since: datetime | None = None, until: datetime | None = None) -> list[Row]:
    """For each zone: `entries`, the `stays` that have ended, their `mean_dwell_s`, and the `peak` number of devices."""
    sums = Sum("entries"), Sum("stays"), Sum("dwell_s"), Max("peak")
    totals = zone_hours(site, since, until).values_list("floor", "zone").annotate(*sums)
    return _by_zone(
        FloorFinder(site),
        [
            (floor, zone, {"entries": entries, "stays": stays, "mean_dwell_s": _mean(seconds, stays), "peak": peak})
            for floor, zone, entries, stays, seconds, peak in totals
        ],
    )


def _mean(total: float, count: int) -> float | None:
    return round(total / count, 1) if count else None


def _by_zone(floors: FloorFinder, found: list[tuple[int, str | None, Row]]) -> list[Row]:
    named = {floor.pk: _named(floor) for floor in floors.floors}
    order = {pk: place for place, pk in enumerate(named)}
    found.sort(key=lambda each: (order[each[0]], each[1] is None, each[1]))
    return [{**named[floor], "zone": zone, **figures} for floor, zone, figures in found]
