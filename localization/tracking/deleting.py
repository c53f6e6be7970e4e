"""A device's positions go with its scans, and all of them with their site."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from localization.tracking.forgetting import delete_positions
from localization.tracking.models import Position
from localization.tracking.reading import catch_up
from localization.tracking.store import StoreDown, shared
from surveys.deleting import listing, scans_deleting
from surveys.formats.notes import counted
from surveys.models import Session, Site
from surveys.models.sites import Tracking


@receiver(listing)
def list_positions(site: Site, sessions: Sequence[Session] | None, device: str, **signal: Any) -> list[str]:
    catch_up(site)
    if device and (count := Position.objects.filter(device__site=site, device__name=device).count()):
        return [f"Its {counted(count, 'tracked position')}"]
    if sessions is None and (count := site.devices.count()):
        return [f"The positions of {counted(count, 'tracked device')}"]
    return []


@receiver(scans_deleting)
def delete_device(site: Site, device: str, **signal: Any) -> None:
    if device:
        delete_positions(site, device)


@receiver(pre_delete, sender=Site)
def clear_store(instance: Site, **signal: Any) -> None:
    if instance.tracking != Tracking.OFF:
        with suppress(StoreDown):
            shared().clear(instance.pk)
            shared().erase()
