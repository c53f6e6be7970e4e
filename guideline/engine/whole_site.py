"""The mean error to expect at a site of which only the survey's positions and the access points are known."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from guideline.engine import propagation
from guideline.engine.effort import STANDING, USUAL_SCANS, Coverage, distinct_spots, survey_kind
from guideline.engine.error_model import FITTED, ErrorModel, area_m2, size_m
from guideline.engine.propagation import Floats
from invrss_site.errors import InputError
from surveys.formats import limits
from surveys.formats.points import PositionTable
from surveys.labels import source_label

JUDGED_SPOTS = 2000
MOST_FLOORS, MOST_RADIOS, MOST_RADIOS_A_BOX = 500, 10_000, 3
OUT_OF_EARSHOT_M = 100
_BELOW_GROUND = re.compile(r"(?i)(?:-|−|b|basement ?|ug ?)(\d+)")


class SiteForecast(NamedTuple):
    mean_error_m: float
    low_m: float
    high_m: float
    by_floor: dict[str, float]


@dataclass(frozen=True, eq=False)
class SiteLayout:
    """By floor: the survey's distinct positions, and each box's x, y and number of radios.

    The floors of a building share x and y, and hear each other's access points.
    """

    points: Mapping[str, Floats]
    boxes: Mapping[str, Floats]
    scans: float
    kind: str = STANDING
    neighbours: int = 0
    buildings: Mapping[str, str] = field(default_factory=dict)

    def floors_without_boxes(self) -> list[str]:
        level = {name: (self.buildings.get(name), at) for name, at in storeys([*self.points, *self.boxes]).items()}
        return [floor for floor in self.points if level[floor] not in map(level.get, self.boxes)]

    def forecast(self, model: ErrorModel = FITTED, at_points: bool = False) -> SiteForecast:
        """People stand `at_points`, or else anywhere among them, and more often where the points are closer."""
        coverage = Coverage.of if at_points else Coverage.among
        count, storey = sum(map(len, self.points.values())), storeys([*self.points, *self.boxes])
        undrawn = model.undrawn(self.neighbours, 0, sum(map(area_m2, self.points.values())))
        by_floor = {}
        for floor, points in self.points.items():
            spots = points[:: -(-count // JUDGED_SPOTS)]
            information = np.zeros(len(spots)) + undrawn
            for other, boxes in self.boxes.items():
                if self.buildings.get(other) != self.buildings.get(floor):
                    continue
                squared, apart = propagation.distances(spots, boxes[:, :2]) ** 2, abs(storey[other] - storey[floor])
                information += model.information(squared, apart, boxes[:, 2]).sum(axis=1)
            survey = coverage(points, spots, self.scans if self.kind == STANDING else 1, self.kind)
            everywhere = np.concatenate(
                [each for name, each in self.points.items() if self.buildings.get(name) == self.buildings.get(floor)]
            )
            by_floor[floor] = float(model.error_m(information, size_m(spots, everywhere), survey).mean())
        mean = float(np.average(list(by_floor.values()), weights=[len(each) for each in self.points.values()]))
        wide = float(np.exp(model.spread))
        return SiteForecast(mean, mean / wide, mean * wide, by_floor)


def listed_site(points: PositionTable, radios: PositionTable, kind: str = "", neighbours: int = 0) -> SiteLayout:
    """From a row for each planned point or scan, and one for each radio. Unless told, the points show the `kind`."""
    floors = {floor: points.xy[points.floor == floor] for floor in dict.fromkeys(points.floor.tolist())}
    limits.check(len(floors), MOST_FLOORS, "floors", "The points")
    limits.check(len(radios.xy), MOST_RADIOS, "radios", "The access points")
    on = radios.floor
    if len({*floors, *on} - {""}) == 1:
        floors, on = {max([*floors, *on]): points.xy}, np.full(len(on), max([*floors, *on]), object)
    elif "" in {*floors, *on} and len({*floors, *on}) > 1:
        raise InputError("There are several floors, so give the floor of every point and every access point.")
    if bool(points.buildings) != bool(radios.buildings):
        raise InputError("Only one of the two tables has a column for the building. Add it to the other.")

    boxes: dict[str, dict[tuple[float, float], set[object]]] = {}
    rows = zip(on, radios.xy.tolist(), radios.labels["bssid"], radios.labels["frequency"], strict=True)
    for row, (floor, (x, y), bssid, frequency) in enumerate(rows):
        # The network names of one radio share its frequency.
        radio = frequency or source_label(bssid) or row
        boxes.setdefault(floor, {}).setdefault((round(x, 1), round(y, 1)), set()).add(radio)
    limits.check(len(boxes), MOST_FLOORS, "floors", "The access points")
    if KDTree(radios.xy).query(points.xy)[0].min() > OUT_OF_EARSHOT_M:
        raise InputError(
            f"No access point is within {OUT_OF_EARSHOT_M} m of a point. Give both tables in metres from one origin."
        )
    repeats = np.median(np.concatenate([np.unique(xy @ [1, 1j], return_counts=True)[1] for xy in floors.values()]))
    spots = {floor: distinct_spots(xy) for floor, xy in floors.items()}
    if lone := [floor for floor, each in spots.items() if len(each) < 2]:
        if len(lone) == len(spots):
            raise InputError("A forecast needs at least two different points on a floor.")
        spots = {floor: each for floor, each in spots.items() if floor not in lone}
    return SiteLayout(
        spots,
        {
            floor: np.array([(*xy, min(len(box), MOST_RADIOS_A_BOX)) for xy, box in each.items()])
            for floor, each in boxes.items()
        },
        float(repeats) if repeats > 1 else USUAL_SCANS,
        kind or survey_kind(list(floors.values()), walked=any(points.labels["walk"])),
        neighbours,
        points.buildings | radios.buildings,
    )


def storeys(floors: list[str]) -> dict[str, int]:
    """By the last number in each name. Names without one are put below the rest, in the order given."""
    found = {}
    for floor in floors:
        if below := _BELOW_GROUND.fullmatch(floor):
            found[floor] = -int(below[1])
        elif numbers := re.findall(r"\d+", floor):
            found[floor] = int(numbers[-1])
    unnumbered = [floor for floor in dict.fromkeys(floors) if floor not in found]
    first = min((number for number in found.values() if number >= 0), default=0) - len(unnumbered)
    return found | {floor: first + at for at, floor in enumerate(unnumbered)}
