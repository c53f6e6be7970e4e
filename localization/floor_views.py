"""What the map of devices and of robot requests (static/tracking/floor-view.js) needs to know of a site's floors."""

from collections.abc import Iterable

from invrss_site.web.figures import Json
from surveys.editor.drawing import backdrop
from surveys.models import Floor, Site
from surveys.place_labels import floor_title
from surveys.places.floor_facts import name_in_building

MOST_POINTS_SHOWN = 2000


class FloorFinder:
    """Finds the floor that a stored answer names, also when it has been renamed or put in a building since."""

    def __init__(self, site: Site) -> None:
        self.floors = list(site.floors.select_related("building").defer("walls"))
        # Later entries win, so a name of today comes before one that another floor had.
        names = [(name, floor) for floor in self.floors for name in floor.former_names]
        names += [(floor.name, floor) for floor in self.floors]
        self._named = dict(names)
        self._housed = {
            (floor.building.name, name_in_building(name, floor.building.name)): floor
            for name, floor in names
            if floor.building
        }

    def find(self, building: str | None, name: str | None) -> Floor | None:
        name = name or ""
        if not building:
            return self._named.get(name)
        return self._housed.get((building, name)) or self._named.get(f"{building}-{name}") or self._named.get(name)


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
