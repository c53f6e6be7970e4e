"""Keeping zones from flickering: a position just over a border is kept on its old side, until it stays or goes on."""

import numpy as np

from surveys.places.zones import ZoneMap

# A device has crossed when its depths beyond the border, in radii, add up to this over successive scans.
CROSSING_RADII = 0.5
# Offsets in radii, nearest first, at which the old side is sought. From deeper than these, a device crosses at once.
_PROBES = np.outer([0.03, 0.07, 0.13, 0.2, 0.3], np.exp(2j * np.pi * np.arange(8) / 8)).ravel()
# Each scan counts for at least the first. A step longer than the second is a move, and is never held back.
_LEAST_DEPTH, _LONG_STEP = 0.1, 0.35


def held_back(
    zones: ZoneMap, floor: str, before: complex, at: complex, radius: float, depths: float
) -> tuple[complex, float]:
    """The position to give, and the sum of the depths so far. `before` is the position that was last given."""
    if abs(at - before) > _LONG_STEP * radius:
        return at, 0.0
    old, new = zones.index_at(floor, before.real, before.imag), zones.index_at(floor, at.real, at.imag)
    if old == new:
        return at, 0.0
    probes = np.round(at + radius * _PROBES, 3)
    if old is not None:
        back = zones.holds(old, probes.real, probes.imag)
    elif new is not None:
        back = ~zones.holds(new, probes.real, probes.imag)
    nearest = complex(probes[back.argmax()])
    depths += max(abs(nearest - at) / radius, _LEAST_DEPTH)
    if depths < CROSSING_RADII and zones.index_at(floor, nearest.real, nearest.imag) == old:
        return nearest, depths
    return at, 0.0
