"""Positions go for good: when their time is up, when someone deletes a device, and when tracking is turned off."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Value
from django.db.models.functions import Replace
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.erasing import erasing
from localization.tracking import feed
from localization.tracking.models import Device, Position, ZoneHour
from localization.tracking.presence import key_of
from localization.tracking.reading import in_trail, last_positions
from localization.tracking.recording import kept_since, lock_recording, record
from localization.tracking.signals import forgetting
from localization.tracking.store import StoreDown, shared
from surveys.formats.notes import counted
from surveys.models import Site
from surveys.models.sites import Tracking

REPEATS_KEPT = timedelta(hours=1)
COUNTS_KEPT = timedelta(days=400)
PART_ROWS = 50_000


def is_held(site: Site, name: str) -> bool:
    live = site.tracking != Tracking.OFF and shared().get(site.pk, key_of(site.pk, name))
    return bool(live) or site.devices.filter(name=name).exists()


def forget(site: Site, name: str, actor: object) -> str:
    """Delete what tracking holds of a device, and say so. Its survey scans stay."""
    if site.tracking != Tracking.OFF:
        record(site)
    with erasing(rewrite=False) as erasure:
        deleted = delete_positions(site, name)
        event = f"Deleted {counted(deleted, 'position')} of one device"
        if deleted:
            audit.record(site, actor, event)
    return erasure.said(event)


def delete_positions(site: Site, name: str) -> int:
    """Call it within `erasing`."""
    lock_recording(site)
    if site.tracking != Tracking.OFF:
        own, cursor = [], 0
        while events := feed.logged(site.pk, cursor):
            own += [event["id"] for event in events if event["device"] == name]
            cursor = events[-1]["id"]
        shared().drop(site.pk, key_of(site.pk, name), own)
        transaction.on_commit(shared().erase)
    deleted = Position.objects.filter(device__site=site, device__name=name).delete()[0]
    site.devices.filter(name=name).delete()
    named = site.audit_entries.filter(event__endswith=in_trail(name))
    named.update(event=Replace("event", Value(in_trail(name)), Value("a device that has been deleted")))
    forgetting.send(Device, site=site, device=name, expired=False)
    return deleted


def follow_setting(site: Site, **signal: Any) -> None:
    """A site that no longer keeps positions loses those that it has, in the transaction that changes its setting."""
    if not site.devices.exclude(site__tracking=Tracking.ON).exists():
        return
    with erasing(rewrite=False):
        lock_recording(site)
        Position.objects.filter(device__site=site).delete()
        site.devices.all().delete()
        forgetting.send(Device, site=site, device=None, expired=False)
        # Where the store is down, the recording drops these events, and the states go as silent ones.
        with suppress(StoreDown):
            shared().clear(site.pk)
            shared().erase()


def expire(site: Site) -> None:
    """Delete the site's positions that are past its limit, with the devices that have no others, and old repeats."""
    now, own = timezone.now(), Position.objects.filter(device__in=site.devices.all())
    expired = own.filter(time__lte=kept_since(site))
    repeats = Position.objects.filter(repeat=True, time__lte=now - REPEATS_KEPT, floor__site=site)
    _delete_most(repeats := repeats.exclude(pk__in=last_positions(site.devices.all())))
    repeats.delete()
    ZoneHour.objects.filter(floor__site=site, hour__lte=now - COUNTS_KEPT).delete()
    unplaced = site.devices.filter(~Exists(Position.objects.filter(device=OuterRef("pk"))))
    _delete_most(expired)
    if expired.exists() or unplaced.exists():
        with erasing(rewrite=False):
            lock_recording(site)
            expired.delete()
            for name in unplaced.values_list("name", flat=True):
                forgetting.send(Device, site=site, device=name, expired=True)
            unplaced.delete()
    with suppress(StoreDown):
        if site.tracking == Tracking.OFF:
            shared().clear(site.pk)
        shared().erase()


def _delete_most(positions: QuerySet[Position]) -> None:
    """All but a last part, and in parts, so that other writers get their turn."""
    while positions[PART_ROWS:].exists():
        Position.objects.filter(pk__in=positions.values("pk")[:PART_ROWS]).delete()
