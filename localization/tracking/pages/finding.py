"""Devices by name, and where each was last."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from localization.tracking.models import Device, Position
from localization.tracking.pages.grounds import place_name
from localization.tracking.reading import last_positions
from localization.tracking.recording import kept_since
from surveys.models import Site


class Sighting(NamedTuple):
    name: str
    position: Position
    place: str


def matching(site: Site, search: str) -> QuerySet[Device]:
    """Those that still have a position, with an exact match first."""
    kept = Position.objects.filter(device=OuterRef("pk"), time__gt=kept_since(site))
    found = site.devices.filter(Exists(kept), name__icontains=search)
    return found.order_by(Exists(site.devices.filter(pk=OuterRef("pk"), name__iexact=search)).desc(), "name")


def sightings(site: Site, names: Iterable[str]) -> list[Sighting]:
    """In the order of `names`."""
    names = list(names)
    positions = last_positions(site.devices.filter(name__in=names)).filter(time__gt=kept_since(site))
    last = {
        each.device.name: each for each in positions.select_related("device", "floor__building").defer("floor__walls")
    }
    return [Sighting(name, last[name], place_name(last[name].floor, last[name].zone)) for name in names if name in last]
