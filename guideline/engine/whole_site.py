"""The mean error to expect at a site of which only the survey's positions and the access points are known."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from guideline.engine import propagation
from guideline.engine.effort import STANDING, Coverage
from guideline.engine.error_model import FITTED, ErrorModel, area_m2, size_m
from guideline.engine.propagation import Floats

JUDGED_SPOTS = 2000
_BELOW_GROUND = re.compile(r"(?i)(?:-|−|b|basement ?|ug ?)(\d+)")


class SiteForecast(NamedTuple):
    mean_error_m: float
    low_m: float
    high_m: float
    by_floor: dict[str, float]


@dataclass(frozen=True, eq=False)
class Site:
    """By floor: the survey's distinct positions, and each box's x, y and number of radios. Floors share x and y."""

    points: Mapping[str, Floats]
    boxes: Mapping[str, Floats]
    scans: float
    kind: str = STANDING
    neighbours: int = 0

    def forecast(self, model: ErrorModel = FITTED) -> SiteForecast:
        """People are taken to stand anywhere among the points, and more often where the points are closer."""
        everywhere, storey = np.concatenate(list(self.points.values())), storeys([*self.points, *self.boxes])
        undrawn = model.undrawn(self.neighbours, 0, sum(map(area_m2, self.points.values())))
        by_floor = {}
        for floor, points in self.points.items():
            spots = points[:: -(-len(everywhere) // JUDGED_SPOTS)]
            information = np.zeros(len(spots)) + undrawn
            for other, boxes in self.boxes.items():
                squared, apart = propagation.distances(spots, boxes[:, :2]) ** 2, abs(storey[other] - storey[floor])
                information += model.information(squared, apart, boxes[:, 2]).sum(axis=1)
            survey = Coverage.among(points, spots, self.scans if self.kind == STANDING else 1, self.kind)
            by_floor[floor] = float(model.error_m(information, size_m(spots, everywhere), survey).mean())
        mean = float(np.average(list(by_floor.values()), weights=[len(each) for each in self.points.values()]))
        wide = float(np.exp(model.spread))
        return SiteForecast(mean, mean / wide, mean * wide, by_floor)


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
