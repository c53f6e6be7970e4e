"""The installer's sheet: where each new access point goes, and what the plan costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from guideline.engine.brief import PlanInputs
from guideline.models import Acceptance
from invrss_site.spreadsheets import csv_bytes
from surveys.editor.drawing import backdrop
from surveys.models import Floor
from surveys.places.stored import site_areas
from surveys.places.zones import ZoneMap


@dataclass(frozen=True)
class Mounting:
    """`pk` is None where the access point is not on the floor's page."""

    number: int
    pk: int | None
    name: str
    x: float
    y: float
    from_left_m: float
    from_bottom_m: float
    zone: str
    installed: bool


@dataclass(frozen=True)
class BillItem:
    name: str
    quantity: float
    unit: str
    price: float

    @property
    def amount(self) -> float:
        return self.quantity * self.price


class InstallerSheet:
    def __init__(self, acceptance: Acceptance) -> None:
        self.acceptance, self.floor, self.brief = acceptance, acceptance.floor, PlanInputs.from_json(acceptance.brief)

    @cached_property
    def mountings(self) -> list[Mounting]:
        """They follow the floor's page, where one may be moved, renamed or removed. Numbers never change."""
        there, zones = self.floor.access_points.in_bulk(), ZoneMap(site_areas(self.floor.site))
        left, bottom = (min(corner[axis] for corner in self.brief.outline) for axis in (0, 1))
        found = []
        for number, (x, y, pk) in enumerate(self.acceptance.spots, 1):
            own = there.get(pk)
            if own or pk is None:
                name, x, y, installed = (own.name, own.x, own.y, not own.planned) if own else ("", x, y, False)
                [zone] = zones.zones_at(self.floor.name, [x], [y])
                found.append(Mounting(number, pk, name, x, y, x - left, y - bottom, zone, installed))
        return found

    @property
    def waiting(self) -> list[Mounting]:
        return [each for each in self.mountings if not each.installed]

    @property
    def bill(self) -> list[BillItem]:
        items = [
            BillItem("Access points", len(self.mountings), "each", self.brief.access_point_price),
            BillItem("Calibration survey", self.acceptance.hours, "hour", self.brief.hour_price),
        ]
        return [item for item in items if item.quantity]

    @property
    def total(self) -> float:
        return sum(item.amount for item in self.bill)

    def spots_csv(self) -> bytes:
        header = ["number", "name", "floor", "zone", "x", "y", "from_left_m", "from_bottom_m", "latitude", "longitude"]
        earth, rows = self.floor.georeference, []
        for each in self.mountings:
            metres = (round(at, 2) for at in (each.x, each.y, each.from_left_m, each.from_bottom_m))
            degrees = [round(float(at), 7) for at in earth.to_degrees(each.x, each.y)[::-1]] if earth else [None, None]
            state = "installed" if each.installed else "planned"
            rows.append([each.number, each.name, self.floor.name, each.zone, *metres, *degrees, state])
        return csv_bytes([*header, "state"], rows)

    def bill_csv(self) -> bytes:
        rows: list[Any] = [[it.name, round(it.quantity, 3), it.unit, it.price, round(it.amount, 2)] for it in self.bill]
        total = ["Total", None, None, None, round(self.total, 2)]
        return csv_bytes(["item", "quantity", "unit", "price", "amount"], [*rows, total])

    @property
    def picture(self) -> dict[str, Any]:
        listed = [each.pk for each in self.mountings if each.pk]
        others = self.floor.access_points.exclude(pk__in=listed).values_list("x", "y", "name")
        markers = [{"x": x, "y": y, "kind": "radio", "label": name} for x, y, name in others]
        markers += [{"x": it.x, "y": it.y, "kind": "spot", "badge": str(it.number)} for it in self.mountings]
        return picture(self.floor, self.brief.outline, {"wall": self.floor.walls or self.brief.walls}, markers)


def picture(floor: Floor, outline: list[Any], walls: dict[str, list[Any]], markers: list[Any]) -> dict[str, Any]:
    """What static/guideline/accepted.js draws. `walls` are by their CSS class."""
    lines = [{"kind": "boundary", "spots": outline + outline[:1]}]
    lines += [{"kind": kind, "spots": [wall[:2], wall[2:4]]} for kind, rows in walls.items() for wall in rows]
    zones = list(floor.zones.values("name", "polygons"))
    return {"floor": backdrop(floor), "zones": zones, "lines": lines, "markers": markers}
