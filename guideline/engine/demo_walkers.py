"""Simulated devices that go from room to room in the demo's buildings, and the scans that they take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from guideline.engine import demo_building, demo_clinic
from guideline.engine.demo_building import SLAB_DB, Room
from guideline.engine.propagation import Channel, Disturbance, Floats, invariant_dbm, observe

PACE_M_S = 0.9
STAIRS_S = 15.0
# A device repeats its round, so its place follows from the clock, and a restart moves nobody.
VISITS_A_ROUND = 40
SPOT_FROM_WALL_M = 1.5


@dataclass(frozen=True)
class DemoBuilding:
    rooms: Mapping[str, Sequence[Room]]
    corridor: Room
    # The x of the middle of a room's door.
    door: Callable[[Room], float]
    labels: Sequence[str]
    # Each source's level at these positions on a floor.
    levels: Callable[[str, Floats], Floats]
    disturbance: Disturbance
    # Each device's name, and the seconds that it stays in a room on average.
    devices: Mapping[str, float]


def office() -> DemoBuilding:
    _, labels, xs, ys = zip(*demo_building.access_points(), strict=True)
    sources, walls = np.column_stack([xs, ys]), demo_building.walls()
    slabs = SLAB_DB * (np.arange(len(labels)) >= len(demo_building.OWN_ACCESS_POINTS))
    return DemoBuilding(
        {"1": demo_building.ROOMS},
        demo_building.CORRIDOR,
        lambda room: room.left + 1.0,
        labels,
        lambda _, xy: invariant_dbm(xy, sources, walls, Channel(), demo_building.SEED) - slabs,
        demo_building.DAY,
        {"Simulated phone 1": 20, "Simulated phone 2": 60, "Simulated robot": 5},
    )


def clinic() -> DemoBuilding:
    floors, _, labels, xs, ys = zip(*demo_clinic.access_points(), strict=True)
    sources, walls = np.column_stack([xs, ys]), {floor: demo_clinic.walls(floor) for floor in demo_clinic.FLOORS}

    def levels(floor: str, xy: Floats) -> Floats:
        seed = demo_clinic.SEED + list(walls).index(floor)
        return invariant_dbm(xy, sources, walls[floor], Channel(), seed) - SLAB_DB * (np.array(floors) != floor)

    rooms = {
        floor: [room for room in rooms if room.name not in demo_clinic.UNSURVEYED]
        for floor, rooms in demo_clinic.FLOORS.items()
    }
    devices = {f"Simulated phone {number}": 15.0 * number for number in range(1, 5)}
    devices |= {"Simulated trolley": 8, "Simulated wheelchair": 90, "Simulated pump": 400}
    return DemoBuilding(
        rooms, demo_clinic.CORRIDOR, lambda room: room.left + 1.5, labels, levels, demo_clinic.WALKING, devices
    )


class Walkers:
    def __init__(self, building: DemoBuilding) -> None:
        self.building, self.rng = building, np.random.default_rng(demo_building.SEED)
        self._rounds = [self._round(stay) for stay in building.devices.values()]

    def places(self, seconds: Floats) -> Floats:
        """The floor's number, x and y of each device at each time, as (times, devices, 3)."""
        found = [
            [np.interp(seconds % times[-1], times, column) for column in corners.T] for times, corners in self._rounds
        ]
        places = np.transpose(found, (2, 0, 1))
        places[..., 0] = places[..., 0].round()
        return places

    def scans(self, seconds: Floats) -> list[dict[str, dict[str, float]]]:
        """For each time, each device's scan."""
        building, places = self.building, self.places(seconds)
        readings = np.empty((*places.shape[:2], len(building.labels)))
        for number, floor in enumerate(building.rooms):
            if (here := places[..., 0] == number).any():
                levels = building.levels(floor, places[here][:, 1:])
                readings[here] = observe(levels, 1, building.disturbance, self.rng)[:, 0]
        return [
            {
                name: {label: dbm for label, dbm in zip(building.labels, scan, strict=True) if dbm == dbm}
                for name, scan in zip(building.devices, moment, strict=True)
            }
            for moment in readings.tolist()
        ]

    def _round(self, stay_s: float) -> tuple[Floats, Floats]:
        """The seconds at which it reaches each corner of its way, and each corner's floor number, x and y."""
        building, rng, floors = self.building, self.rng, list(self.building.rooms.values())
        hall, stairs = (building.corridor.bottom + building.corridor.top) / 2, building.corridor.right / 2
        visits, number = [], int(rng.integers(len(floors)))
        for _ in range(VISITS_A_ROUND):
            number = int(rng.integers(len(floors))) if rng.random() < 0.3 else number
            room = floors[number][int(rng.integers(len(floors[number])))]
            x = rng.uniform(room.left + SPOT_FROM_WALL_M, room.right - SPOT_FROM_WALL_M)
            y = rng.uniform(room.bottom + SPOT_FROM_WALL_M, room.top - SPOT_FROM_WALL_M)
            door = building.door(room), room.top if room.top < hall else room.bottom
            visits.append([(number, door[0], hall), (number, *door), (number, x, y)])
        corners, waits = [visits[0][-1]], []
        for last, visit in pairwise([*visits, visits[0]]):
            climb = [(last[0][0], stairs, hall), (visit[0][0], stairs, hall)] if last[0][0] != visit[0][0] else []
            way = [*last[::-1], *climb, *visit]
            corners += way
            waits += [stay_s * rng.uniform(0.3, 1.7)] + [0.0] * (len(way) - 1)
        steps = np.diff(corners, axis=0)
        seconds = np.hypot(steps[:, 1], steps[:, 2]) / PACE_M_S + STAIRS_S * np.abs(steps[:, 0]) + waits
        return np.append(0, seconds.cumsum()), np.array(corners)
