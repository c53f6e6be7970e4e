"""The search for the fewest access points that reach a target."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from guideline.engine.forecast import Forecast, Forecaster
from guideline.engine.placement import Pulse
from guideline.engine.progress import Progress, no_progress
from guideline.engine.propagation import Floats

WORTH_HAVING = 0.005  # of success, for the last access points of a plan that misses its target


class Search:
    """Looks for the fewest access points that reach a success rate, by one way of laying them out."""

    def __init__(self, floor: Forecaster, layout: Callable[[int], Floats], pulse: Pulse) -> None:
        self.floor, self.layout, self.pulse = floor, layout, pulse
        self.spots: dict[int, Floats] = {}
        self.tried: dict[int, Forecast] = {}

    def success(self, count: int) -> float:
        if count not in self.tried:
            self.pulse()
            self.spots[count] = self.layout(count)
            self.tried[count] = self.floor.forecast(self.spots[count])
        return self.tried[count].success

    def narrow(self, wanted: float) -> int:
        """The fewest that reach `wanted`, once a count that does has been tried."""
        high = min(count for count in self.tried if self.success(count) >= wanted)
        low = max((count for count in self.tried if count < high), default=high - 1)
        while high - low > 1:
            # Log odds of success rise about evenly with the count, so this lands near the answer.
            odds = logit(np.clip([self.success(low), wanted, self.success(high)], 0.001, 0.999))
            share = np.clip((odds[1] - odds[0]) / max(odds[2] - odds[0], 1e-9), 0.1, 0.9)
            middle = min(max(round(low + (high - low) * share), low + 1), high - 1)
            low, high = (low, middle) if self.success(middle) >= wanted else (middle, high)
        return high


class Suggestion(NamedTuple):
    """The spots to add, best first, and the forecasts with all of them and with some smaller counts."""

    spots: Floats
    tried: dict[int, Forecast]


def suggest(floor: Forecaster, target: float, most: int, progress: Progress = no_progress) -> Suggestion:
    """The fewest access points, up to `most`, with which the forecast reaches `target` or comes as near as it can."""
    searches: list[Search] = []

    def pulse() -> None:
        # Nobody knows beforehand how many forecasts the search will take.
        progress(1 - 0.88 ** sum(len(search.tried) for search in searches))

    def attainable(search: Search, count: int) -> float:
        return target if search.success(count) >= target else search.success(count) - WORTH_HAVING

    placer = floor.placer(pulse=pulse)
    searches += [Search(floor, layout, pulse) for layout in (placer.greedy, placer.refined, placer.even)]
    best = greedy = searches[0]
    count = 0
    while greedy.success(count) < target and (more := len(placer.greedy(min(max(3 * count, 6), most)))) > count:
        count = more
    count = greedy.narrow(attainable(greedy, count))

    for other in searches[1:] if count else ():
        fewer, step = count, 1
        if other.success(count) <= best.success(count):
            continue
        best, wanted = other, attainable(other, count)
        while fewer > 1 and other.success(fewer) >= wanted:
            fewer, step = max(fewer - step, 1), 2 * step
        count = other.narrow(wanted)

    spots, found = best.spots[count], best.tried[count]
    while len(spots) and (shorter := floor.forecast(spots[:-1])).success >= target:
        spots, found = spots[:-1], shorter
    return Suggestion(spots, {n: step for n, step in greedy.tried.items() if n < len(spots)} | {len(spots): found})
