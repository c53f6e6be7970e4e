"""The error to expect at a spot, from the access points around it and from how near the survey came."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from guideline.engine.effort import STANDING, Coverage
from guideline.engine.propagation import Floats
from surveys.formats.tables.proposals import STOREY_M

CONSTANTS = Path(__file__).with_name("error_model.json")
SHARES = np.r_[np.linspace(0, 0.9, 19), 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 1]
STOREY_DB = 15.0  # walls that lose this much count as one storey
TILE_M = 10.0
CREDIT = (
    "Silva, Pendão and Moreira, doi:10.5281/zenodo.6646008; Moreira, Silva and Torres-Sospedra, "
    "doi:10.5281/zenodo.3778646; Mendoza-Silva and others, doi:10.5281/zenodo.1066041; Lohan and others, "
    "doi:10.5281/zenodo.889797 and 3819917; Torres-Sospedra and others, IPIN 2014; Bi and others, "
    "doi:10.1186/s43020-022-00086-y; Indoor Location Competition 2.0 (XYZ10); and, on GitHub, "
    "kmliy901054/cv2x-wifi-fingerprint and EPIC-CSU/heterogeneous-rssi-indoor-nav."
)


@dataclass(frozen=True)
class ErrorModel:
    """`python -m benchmarks.planner_fit` fits every field to real surveys. docs/forecasts.md has the formulas."""

    reach_m: float  # an access point this far away tells half as much as one overhead
    storey_loss: float  # in the logarithm of what it tells, for each storey between
    radio_power: float  # a box tells its number of radios to this power
    neighbour: float  # what one from elsewhere tells on a very small floor
    unplaced: float  # the same for one that may be on the floor or off it
    shared_area_m2: float  # both tell half as much on a floor of this size
    scale_m: float  # the error with one access point overhead
    spacing_power: float
    single_scan: float  # what a survey with one scan a spot adds to the error, as a share
    least_m: float  # what no number of access points removes
    stray: float  # what a walked or crowdsourced survey adds to that, as a share of the building's size
    lost: float  # the error when nothing is heard, as a share of the building's size
    snap: float  # how far an answer is drawn to the surveyed point that someone stands on
    gap: float  # metres of error for each metre to the nearest surveyed spot
    spread: float = 0.0  # the logarithm of the factor within which forecasts held eight times in ten
    ratios: tuple[float, ...] = ()  # one scan's error over the expected error, at each of SHARES
    ratios_on_point: tuple[float, ...] = ()  # the same for someone who stands on a surveyed point

    def information(self, squared_m2: Floats, storeys: Floats | float, radios: Floats | float = 1.0) -> Floats:
        """What a box tells about position, where 1 is a single radio overhead. The boxes' figures add up."""
        nearness = 1 / (1 + (squared_m2 + (STOREY_M * storeys) ** 2) / self.reach_m**2)
        return nearness * np.exp(-self.storey_loss * storeys) * radios**self.radio_power

    def undrawn(self, neighbours: Floats | int, unplaced: Floats | int, area_m2: float) -> Floats | float:
        """What access points tell of which only the number is known."""
        return (self.neighbour * neighbours + self.unplaced * unplaced) / (1 + area_m2 / self.shared_area_m2)

    def error_m(self, information: Floats, size_m: Floats, survey: Coverage, factor: Floats | float = 1.0) -> Floats:
        """The mean error. `factor` is how much worse the floor's signals proved than those of a usual building."""
        moving = survey.least_stray if survey.kind == STANDING else 1.0
        by_scans = self.scale_m * (1 + self.single_scan / survey.scans)
        scale = by_scans * np.maximum(survey.spacing_m, 0.1) ** self.spacing_power
        variance = 1 / ((information / scale) ** 2 + (self.lost * size_m) ** -2)
        signal = factor * np.sqrt(variance + self.least_m**2 + (moving * self.stray * size_m) ** 2)
        signal = signal**2 / (signal + self.snap * survey.margin_m)
        return np.sqrt(signal**2 + (self.gap * survey.gap_m) ** 2)


def as_storeys(loss_db: Floats) -> Floats:
    """The fitted buildings have light walls too, and a wall tells its two sides apart, so small losses count less."""
    storeys = loss_db / STOREY_DB
    return storeys * np.minimum(storeys, 1)


def size_m(spots: Floats, building: Floats) -> Floats:
    """How far from each spot a guess would land, among the positions of `building`."""
    return np.sqrt(((spots - building.mean(axis=0)) ** 2).sum(axis=1) + building.var(axis=0).sum() / 2 + 0.01)


def area_m2(positions: Floats) -> float:
    """The area of the tiles that hold any of one floor's positions."""
    return len(np.unique(np.floor((positions - positions.min(axis=0)) / TILE_M), axis=0)) * TILE_M**2


FITTED = ErrorModel(**json.loads(CONSTANTS.read_text()))
