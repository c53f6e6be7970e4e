"""Where access points lower the expected error most."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from guideline.engine import propagation
from guideline.engine.forecasters import Forecaster
from guideline.engine.propagation import Floats
from surveys import outlines

APART_M = 2.0  # two access points closer than this cast the same shadows, which the model does not know
# Nor does it know that a heap of them tells only the distance from the heap. So they keep this share of the spacing
# that as many would have on an even grid.
EVENNESS = 0.7
SHORTLIST = 32
REFINING_PASSES = 3

# Called before each spot is chosen. It may raise to cancel.
Pulse = Callable[[], None]


def mounting_spots(floor: Forecaster) -> Floats:
    """A grid over the part of the floor that is judged."""
    grid = outlines.grid(floor.building.outline, max(floor.cell_m, 1.0))
    return grid[KDTree(floor.spots).query(grid)[0] <= floor.cell_m]


class Placer:
    """Chooses among `spots`, besides those `placed`. A layout is a list of indices into `spots`."""

    def __init__(self, floor: Forecaster, spots: Floats, placed: Floats, pulse: Pulse, apart: bool = True) -> None:
        self.floor, self.spots, self.pulse, self.apart = floor, spots, pulse, apart
        self._information, self._placed = floor.information(spots), floor.information(placed).sum(axis=2)
        self._there = np.concatenate([floor.building.existing, placed])
        self._greedy: list[int] = []
        self._gain = np.full(len(spots), np.inf)

    def greedy(self, count: int) -> list[int]:
        """Each is the best after those before it. There are fewer than `count` where no more fit, or help."""
        while len(self._greedy) < count and (free := self._free(self._greedy)).any():
            self.pulse()
            # A spot's gain seldom rises as others are taken, so only the most promising are worked out again.
            now, redone = self.error(self._greedy), ~free
            while not redone[best := int(np.where(free, self._gain, -np.inf).argmax())]:
                shortlist = np.argsort(np.where(redone, np.inf, -self._gain))[: min(SHORTLIST, (~redone).sum())]
                self._gain[shortlist], redone[shortlist] = now - self._errors(self._greedy, shortlist), True
            if self._gain[best] <= 0:
                break
            self._greedy.append(best)
        return self._greedy[:count]

    def refined(self, layout: list[int]) -> list[int]:
        """Early choices knew nothing of later ones, so each moves to the best spot near it."""
        for _ in range(REFINING_PASSES):
            before = set(layout)
            for _ in range(len(layout)):
                self.pulse()
                moving, *others = layout
                near = np.argsort(np.hypot(*(self.spots - self.spots[moving]).T))[:SHORTLIST]
                near = near[self._free(others, near) | (near == moving)]
                layout = [*others, int(near[self._errors(others, near).argmin()])]
            if set(layout) == before:
                break
        return layout

    def best_first(self, layout: list[int]) -> list[int]:
        return [layout[n] for n in self._among(layout).greedy(len(layout))]

    def error(self, layout: list[int]) -> float:
        return float(
            self.floor.errors_with_each(self.information(layout), np.zeros_like(self._placed)[:, :, None]).mean()
        )

    def _among(self, layout: list[int]) -> Placer:
        other = copy(self)
        other.spots, other._information = self.spots[layout], self._information[:, :, layout]
        other.apart, other._greedy, other._gain = False, [], np.full(len(layout), np.inf)
        return other

    def information(self, layout: list[int]) -> Floats:
        return (self._placed + self._information[:, :, layout].sum(axis=2))[:, :, None]

    def _errors(self, layout: list[int], among: NDArray[np.intp]) -> Floats:
        """The mean error if each of `among` joined the layout."""
        return self.floor.errors_with_each(self.information(layout), self._information[:, :, among]).mean(axis=0)

    def _free(self, layout: list[int], among: NDArray[np.intp] | slice = slice(None)) -> NDArray[np.bool_]:
        if not self.apart:
            return ~np.isin(np.arange(len(self.spots))[among], layout)
        others = np.concatenate([self._there, self.spots[layout]])
        room = propagation.distances(self.spots[among], others).min(axis=1, initial=np.inf)
        even = self.floor.cell_m * (len(self.floor.spots) / (len(others) + 1)) ** 0.5
        return room >= max(min(EVENNESS * even, room.max(initial=0)), APART_M)


def spread_out(spots: Floats, count: int) -> Floats:
    """Up to `count` of the spots, each as far as can be from those before it."""
    chosen: list[int] = []
    gap = np.full(len(spots), np.inf)
    while len(chosen) < count and gap.any():
        chosen.append(int(gap.argmax()))
        gap = np.minimum(gap, np.hypot(*(spots - spots[chosen[-1]]).T))
    return spots[chosen]
