"""Drawing and importing zones, and placing a floor on the Earth."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import shapely
from django.db import transaction
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from invrss_site.isolation import isolated
from surveys.changes import site_changed
from surveys.formats.limits import checked_label
from surveys.formats.notes import counted
from surveys.models import Floor, Zone
from surveys.places.aligning import aligned
from surveys.places.earth import Georeference
from surveys.places.geojson import MAX_GEOJSON_BYTES, MAX_ZONES, ZoneFile, mended, read_zones
from surveys.places.zones import moved, polygons_of

MAX_DRAWN_CORNERS = 500
# Zones this far from all else on a floor are in another frame.
FAR_M = 2_000
_MILLIMETRE = 0.001


@transaction.atomic
def save_zone(zone: Zone, name: str, corners: NDArray[np.float64] | None, actor: object) -> None:
    """A zone with no name gets the next free one. Two corners are a rectangle, and None keeps the outline."""
    floor, verb = zone.floor, "Changed" if zone.pk else "Added"
    lock_site(floor.site)
    taken = {each.casefold() for each in floor.zones.exclude(pk=zone.pk).values_list("name", flat=True)}
    if len(taken) >= MAX_ZONES:
        raise InputError(f"A floor may have at most {MAX_ZONES:,} zones.")
    free = next(f"Zone {number}" for number in count(1) if f"zone {number}" not in taken)
    renamed = f", which was called {zone}" if zone.pk and name not in ("", zone.name) else ""
    zone.name = checked_label(name, "The name") or zone.name or free
    if zone.name.casefold() in taken and (renamed or not zone.pk):
        raise InputError(f"This floor already has a zone called “{zone}”.")
    if corners is not None or not zone.pk:
        if corners is None or not 2 <= len(corners) <= MAX_DRAWN_CORNERS:
            raise InputError(f"A zone needs from 2 to {MAX_DRAWN_CORNERS} corners.")
        outline = shapely.Polygon(corners) if len(corners) > 2 else shapely.box(*corners.min(0), *corners.max(0))
        zone.polygons = _stored(zone.name, mended(outline, "The zone"))
    zone.save()
    audit.record(floor.site, actor, f"{verb} zone {zone} on {floor}{renamed}")
    site_changed(floor.site)


@transaction.atomic
def delete_zone(zone: Zone, actor: object) -> None:
    audit.record(zone.floor.site, actor, f"Removed zone {zone} from {zone.floor}")
    zone.delete()
    site_changed(zone.floor.site)


def import_zones(floor: Floor, name: str, content: bytes, in_degrees: bool, actor: object) -> list[str]:
    if len(content) > MAX_GEOJSON_BYTES:
        raise InputError(f"{name}: GeoJSON may be at most {MAX_GEOJSON_BYTES // 10**6} MB.")
    found = isolated(name, 0, read_zones, content, in_degrees)
    if not found.zones:
        raise InputError(f"{name} holds no zone.")
    return replace_zones(floor, found, actor)


@transaction.atomic
def replace_zones(floor: Floor, found: ZoneFile, actor: object) -> list[str]:
    """Zones in degrees also place a floor that has no place on the Earth yet. Returns what the user should know."""
    lock_site(floor.site)
    floor.refresh_from_db()
    zones, warnings, spots = found.zones, list(found.warnings), _known_spots(floor)
    if found.in_degrees and zones:
        if (earth := floor.georeference) is None:
            earth, how = aligned(found.outline, floor.extent, spots)
            place_on_earth(floor, earth, actor)
            warnings.append(f"This placed {floor} on the Earth, with north up: {how}.")
        zones = {name: moved(shape, earth.to_metres) for name, shape in zones.items()}
    if zones and len(known := np.concatenate([spots, np.reshape(floor.extent or (), (-1, 2))])):
        gap = shapely.distance(shapely.box(*known.min(0) - 1, *known.max(0) + 1), list(zones.values())).min()
        if gap > FAR_M:
            raise InputError(
                f"The zones lie {gap / 1000:,.0f} km from {floor}. Check their frame, that each longitude comes "
                "first, and the floor's place on the Earth."
            )
    before = floor.zones.all().delete()[0]
    Zone.objects.bulk_create(Zone(floor=floor, name=name, polygons=_stored(name, zones[name])) for name in zones)
    audit.record(floor.site, actor, f"Replaced {counted(before, 'zone')} of {floor} by {len(zones):,}")
    site_changed(floor.site)
    return warnings


@transaction.atomic
def place_on_earth(floor: Floor, earth: Georeference | None, actor: object) -> None:
    """Nothing moves on the floor. None takes its place away."""
    lock_site(floor.site)
    floor.earth = asdict(earth) if earth else None
    floor.save(update_fields=["earth"])
    where = f"at latitude {earth.latitude:.6f}, longitude {earth.longitude:.6f}" if earth else "nowhere"
    audit.record(floor.site, actor, f"Placed {floor} on the Earth {where}")
    site_changed(floor.site)


class Stretch(NamedTuple):
    """How spots on a picture move when its edges do."""

    before: tuple[float, float, float, float]
    after: tuple[float, float, float, float]

    @property
    def factors(self) -> list[float]:
        return [(self.after[at + 2] - self.after[at]) / (self.before[at + 2] - self.before[at]) for at in (0, 1)]

    def __call__(self, x: Any, y: Any) -> list[Any]:
        """Takes numbers, or a query's expressions."""
        across, up = self.factors
        return [(x - self.before[0]) * across + self.after[0], (y - self.before[1]) * up + self.after[1]]

    def spots(self, rows: Iterable[Sequence[Any]]) -> list[list[Any]]:
        """Rows that begin with x and y."""
        return [[*(round(at, 3) for at in self(*row[:2])), *row[2:]] for row in rows]

    def walls(self, walls: Iterable[Sequence[Any]]) -> list[list[Any]]:
        return [[*start, *end] for start, end in (self.spots([wall[:2], wall[2:]]) for wall in walls)]


def carry(floor: Floor, stretch: Stretch) -> None:
    """Keep zones and the place on the Earth on their spots of the picture. The caller saves."""
    across, up = stretch.factors
    for zone in floor.zones.all():
        zone.polygons = [[[stretch(*corner) for corner in ring] for ring in rings] for rings in zone.polygons]
        zone.save()
    if earth := floor.georeference:
        x, y = stretch(earth.x, earth.y)
        floor.earth = asdict(earth) | {"x": x, "y": y, "scale_x": earth.scale_x / across, "scale_y": earth.scale_y / up}


def _stored(name: str, shape: BaseGeometry) -> list[Any]:
    if polygons := polygons_of(shapely.set_precision(shapely.make_valid(shape), _MILLIMETRE)):
        return polygons
    raise InputError(f"The zone “{name}” has no area. If its corners are degrees, do not give them as metres.")


def _known_spots(floor: Floor) -> NDArray[np.float64]:
    placed = floor.points.filter(removed=False, x__isnull=False).values_list("x", "y")
    return np.array([*placed, *floor.access_points.values_list("x", "y")], float).reshape(-1, 2)
