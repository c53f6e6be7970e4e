"""Moves the feed into the database, in batches and off the path of any locate call, and notices silent devices."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from invrss_site.database import insert_rows
from invrss_site.web.refreshing import refresher
from localization.tracking import feed
from localization.tracking.feed import ENTER, LATE, LEAVE, POSITION, Event
from localization.tracking.floors import FloorFinder
from localization.tracking.following import packed, warn
from localization.tracking.models import Device, Position, Recording, ZoneHour
from localization.tracking.presence import SPOT, Presence
from localization.tracking.signals import recorded
from localization.tracking.store import StoreDown, shared
from localization.tracking.store.base import cursor_at
from surveys.models import Floor, Site
from surveys.models.sites import Tracking

# Events wait this long for others to share their transaction.
BATCH_SECONDS = 1
SWEEP_SECONDS = 5
# Other processes learn this soon that tracking is off, and stop adding to the store.
LINGER_SECONDS = 10
COLUMNS = ("device_id", "time", "floor_id", "zone", "point", "x", "y", "radius_m", "confidence", "repeat")

# A floor's id, an hour and a zone.
ZoneAt = tuple[int, datetime, str]

_last_tracked: dict[int, float] = {}
_last_swept: dict[int, float] = {}


@refresher
def record_all() -> None:
    sites, now = Site.objects.exclude(tracking=Tracking.OFF).in_bulk(), time.monotonic()
    _last_tracked.update(dict.fromkeys(sites, now))
    try:
        for pk, tracked_at in list(_last_tracked.items()):
            if pk not in sites:
                shared().clear(pk)
                if now - tracked_at > LINGER_SECONDS:
                    shared().erase()
                    del _last_tracked[pk]
                continue
            if now - _last_swept.get(pk, -SWEEP_SECONDS) >= SWEEP_SECONDS:
                _last_swept[pk] = now
                sweep(sites[pk])
            record(sites[pk], BATCH_SECONDS)
    except StoreDown as error:
        warn(error)


def kept_since(site: Site) -> datetime:
    return timezone.now() - timedelta(days=site.keep_positions_days)


def lock_recording(site: Site) -> Recording:
    return Recording.objects.select_for_update().get_or_create(site=site)[0]


def _recorded_until(site: Site) -> int:
    return Recording.objects.filter(site=site).values_list("cursor", flat=True).first() or 0


def record(site: Site, older_than_s: float = 0) -> None:
    """Store the events that have come so far, unless the first of them is younger than `older_than_s`."""
    waiting = shared().after(site.pk, _recorded_until(site), 1)
    if not waiting or (older_than_s and 0 < waiting[0][0] - cursor_at(older_than_s) < older_than_s * 1e6):
        return
    while True:
        with transaction.atomic():
            recording = lock_recording(site)
            events = feed.logged(site.pk, recording.cursor)
            if events:
                recording.cursor = events[-1]["id"]
                recording.save()
                # The setting may have changed since the events were made.
                _store(Site.objects.get(pk=site.pk), events)
        if len(events) < feed.MOST_EVENTS:
            return


def _store(site: Site, events: list[Event]) -> None:
    if site.tracking == Tracking.OFF:
        return
    if site.tracking == Tracking.COUNTS:
        nameless = dict.fromkeys(("device", *SPOT))
        events = [event | nameless for event in events if event["type"] in (ENTER, LEAVE)]
    floors = FloorFinder(site)
    _store_positions(site, floors, [event for event in events if event["type"] in (POSITION, LATE)])
    counts: dict[ZoneAt, Counter[str]] = defaultdict(Counter)
    for event in events:
        event.pop("repeat", None)
        if event["type"] in (ENTER, LEAVE) and (floor := floors.of(event)):
            count = counts[floor.pk, _hour(datetime.fromisoformat(event["time"])), event["zone"]]
            count.update({"entries": 1} if event["type"] == ENTER else {"stays": 1, "dwell_s": event["dwell_s"]})
    rows = list(_zone_hours(list(counts)))
    for row, count in zip(rows, counts.values(), strict=True):
        row.entries, row.stays = row.entries + count["entries"], row.stays + count["stays"]
        row.dwell_s, row.peak = row.dwell_s + count["dwell_s"], max(row.peak, 1)
    _save(rows)
    recorded.send(Site, site=site, events=[event for event in events if event["type"] != LATE])


def _store_positions(site: Site, floors: FloorFinder, events: Sequence[Event]) -> None:
    since, stored_time = kept_since(site), connection.ops.adapt_datetimefield_value
    placed = ((event, floors.of(event), datetime.fromisoformat(event["time"])) for event in events)
    kept = [(event, floor.pk, moment) for event, floor, moment in placed if floor and moment > since]
    if not kept:
        return
    names = {event["device"] for event, *_ in kept}
    ids = dict(site.devices.filter(name__in=names).values_list("name", "pk"))
    new = Device.objects.bulk_create(Device(site=site, name=name) for name in names - ids.keys())
    ids |= {device.name: device.pk for device in new}
    rows = [
        (
            *(ids[event["device"]], stored_time(moment), floor, event["zone"] or "", event["point"] or ""),
            *(event["x"], event["y"], event["radius_m"], event["confidence"], event.get("repeat", False)),
        )
        for event, floor, moment in kept
    ]
    insert_rows(Position._meta.db_table, COLUMNS, rows)


def carry_positions(floor: Floor, stretch: Callable[[Any, Any], tuple[Any, Any]], carry: bool, **signal: Any) -> None:
    """They stay on their spots of the plan when its scale is corrected, as the floor's points do."""
    if carry:
        x, y = stretch(F("x"), F("y"))
        Position.objects.filter(floor=floor).update(x=x, y=y)


def sweep(site: Site) -> None:
    """Let go of the devices that have gone silent, and note how many are in each zone."""
    store, since, there = shared(), time.time() - site.silent_after_s, Counter[tuple[str | None, ...]]()
    for key, state in store.states(site.pk).items():
        presence = Presence.unpacked(state)[0]
        if site.tracking != Tracking.ON:
            presence.device = None
        if presence.heard < since:
            store.swap(site.pk, key, state, None, packed(presence.fall_silent()))
        elif presence.zone and presence.zone[-1] is not None:
            there[*presence.zone] += 1
    store.trim(site.pk, min(_recorded_until(site), cursor_at(feed.KEPT_SECONDS)))
    if not there:
        return
    floors, hour = FloorFinder(site), _hour(timezone.now())
    peaks = {
        (floor.pk, hour, str(zone)): count
        for (building, name, zone), count in there.items()
        if (floor := floors.named(building, name))
    }
    if any(row.peak < peak for row, peak in zip(_zone_hours(list(peaks)), peaks.values(), strict=True)):
        with transaction.atomic():
            lock_recording(site)
            rows = list(_zone_hours(list(peaks)))
            for row, peak in zip(rows, peaks.values(), strict=True):
                row.peak = max(row.peak, peak)
            _save(rows)


def _hour(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


def _zone_hours(wanted: Sequence[ZoneAt]) -> Iterator[ZoneHour]:
    """The row of each, with what is stored for it, to be saved by `_save`."""
    floors, hours, zones = map(set, zip(*wanted, strict=True)) if wanted else ((), (), ())
    near = ZoneHour.objects.filter(floor__in=floors, hour__in=hours, zone__in=zones)
    fields = "floor_id", "hour", "zone", "entries", "stays", "dwell_s", "peak"
    stored = {row[:3]: row for row in near.values_list(*fields)}
    for each in wanted:
        yield ZoneHour(**dict(zip(fields, stored.get(each, each), strict=False)))


def _save(rows: Sequence[ZoneHour]) -> None:
    ZoneHour.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["floor", "hour", "zone"],
        update_fields=["entries", "stays", "dwell_s", "peak"],
    )
