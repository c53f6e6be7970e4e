"""What the map of devices and of robot requests (static/tracking/floor-view.js) needs to know of a site's floors."""

from collections.abc import Iterable

from invrss_site.web.figures import Json
from surveys.editor.drawing import backdrop
from surveys.models import Floor
from surveys.place_labels import floor_title, place_label

MOST_POINTS_SHOWN = 2000


def floor_choices(floors: Iterable[Floor]) -> list[Json]:
    return [
        {"id": floor.pk, "title": floor_title(floor.short_name), "building": str(floor.building or "")}
        for floor in floors
    ]


def ground(floor: Floor) -> Json:
    """Its plan and zones. A floor with neither has its points, to go by."""
    zones = list(floor.zones.values("name", "polygons"))
    points = floor.points.filter(calibration=True, removed=False, x__isnull=False).values("name", "x", "y")
    return backdrop(floor) | {
        "zones": zones,
        "points": [] if zones or floor.extent else list(points[:MOST_POINTS_SHOWN]),
    }


def place_name(floor: Floor, zone: str) -> str:
    return place_label(floor.name, zone, with_floor=True) if zone else str(floor)
