"""A device's positions, as a track to replay and as its stays in zones."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from math import ceil
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.utils.timezone import localtime

from invrss_site.web.figures import Figure, Json
from localization.tracking.floors import FloorFinder
from localization.tracking.forgetting import REPEATS_KEPT
from localization.tracking.models import Position
from localization.tracking.pages import words
from localization.tracking.pages.grounds import ground, place_name
from localization.tracking.presence import REPEAT_SECONDS
from surveys.models import Floor, Site

# A week of scans that are 3 s apart.
MOST_READ = 210_000
MOST_REPLAYED = 20_000


class Stay(NamedTuple):
    floor: Floor
    # Empty outside every zone.
    zone: str
    start: float
    seconds: float

    @property
    def place(self) -> str:
        return place_name(self.floor, self.zone or "No zone")

    @property
    def arrived(self) -> datetime:
        return datetime.fromtimestamp(self.start, UTC)

    @property
    def length(self) -> str:
        return words.duration(self.seconds)


class Itinerary:
    """The latest `MOST_READ` of some positions."""

    def __init__(self, site: Site, positions: QuerySet[Position]) -> None:
        rows = list(positions.reverse().values_list("time", "floor", "zone", "x", "y", "radius_m")[: MOST_READ + 1])
        self.cut = len(rows) > MOST_READ
        self.rows = rows[:MOST_READ][::-1]
        self.floors = {floor.pk: floor for floor in FloorFinder(site).floors}
        self.seconds = seconds = np.array([row[0].timestamp() for row in self.rows])
        # Of a device that stood still, older positions have been thinned, and the gaps are no silence.
        thinned = seconds[:-1] < time.time() - REPEATS_KEPT.total_seconds()
        self.silent_after = np.append(np.diff(seconds) > site.silent_after_s + REPEAT_SECONDS * thinned, False)
        self.step = ceil(len(self.rows) / MOST_REPLAYED)

    def stays(self) -> Iterator[Stay]:
        """Oldest first. A stay lasts until the first position elsewhere, or until its own last one before a silence."""
        rows, seconds, first = self.rows, self.seconds.tolist(), 0
        for index, silent in enumerate(self.silent_after.tolist()[: len(rows)]):
            ends = silent or index == len(rows) - 1
            if ends or rows[index][1:3] != rows[index + 1][1:3]:
                end = seconds[index if ends else index + 1]
                yield Stay(self.floors[rows[index][1]], rows[index][2], seconds[first], end - seconds[first])
                first = index + 1

    def replay(self) -> Json:
        """What static/tracking/replay.js plays: one position in `step`, and those on either side of a silence."""
        silences = np.flatnonzero(self.silent_after)
        last = len(self.rows) - 1
        kept = np.unique(np.concatenate([np.arange(0, last, self.step), silences, silences + 1, [last]]))
        _, floor_ids, zones, x, y, radius = zip(*(self.rows[index] for index in kept.tolist()), strict=True)
        numbers = {zone: number for number, zone in enumerate(dict.fromkeys(zones))}
        floors = [self.floors[pk] for pk in set(floor_ids)]
        return {
            "grounds": {floor.pk: ground(floor) for floor in floors},
            "zones": list(numbers),
            "track": {
                "seconds": self.seconds[kept].tolist(),
                "silences": np.flatnonzero(self.silent_after[kept]).tolist(),
                **{"floor": floor_ids, "zone": [numbers[zone] for zone in zones], "x": x, "y": y, "radius": radius},
            },
        }


def time_by_place(stays: list[Stay]) -> list[Json]:
    """The longest first."""
    seconds, visits = Counter[tuple[Floor, str]](), Counter[tuple[Floor, str]]()
    for stay in stays:
        seconds[stay.floor, stay.zone] += stay.seconds  # type: ignore[assignment]
        visits[stay.floor, stay.zone] += 1
    return [
        {"zone": zone, "place": place_name(floor, zone or "No zone"), "stays": visits[floor, zone]}
        | {"length": words.duration(total)}
        for (floor, zone), total in seconds.most_common()
    ]


def stay_table(stays: list[Stay]) -> Figure:
    rows = (
        [
            localtime(each.arrived).isoformat(),
            round(each.seconds, 3),
            each.floor.building,
            each.floor.short_name,
            each.zone,
        ]
        for each in stays
    )
    return Figure("stays", "", [], header=("arrived", "seconds", "building", "floor", "zone"), rows=rows)
