from collections.abc import Mapping
from functools import cache
from typing import Any

from surveys.models import Floor, Site
from surveys.places.floor_facts import name_in_building


class FloorFinder:
    """The floor that an event names. It may have been renamed since, or while the old map was still served."""

    def __init__(self, site: Site) -> None:
        self.floors = list(site.floors.select_related("building").defer("walls"))
        self.named = cache(self._named)

    def of(self, event: Mapping[str, Any]) -> Floor | None:
        return self.named(event["building"], event["floor"])

    def _named(self, building: str | None, name: str | None) -> Floor | None:
        now = (floor for floor in self.floors if floor.holds({"building": building, "floor": name}))
        before = (
            floor
            for floor in self.floors
            if any(name_in_building(each, building or "") == name for each in (floor.name, *floor.former_names))
        )
        return next(now, None) or next(before, None)
