"""A simulated hall, large enough to plan from."""

from datetime import date

import numpy as np

from guideline.engine import geometry, propagation
from surveys import outlines
from surveys.scans import Scans

HALL_OUTLINE = [[0, 0], [32, 0], [32, 16], [0, 16]]
RADIOS = 6


def hall(day="2024-03-01", *, between=False, floor="1"):
    """Five scans at each of 32 points, or as many at spots `between` them. The day also seeds the noise."""
    rng, outline = np.random.default_rng(date.fromisoformat(day).toordinal()), np.array(HALL_OUTLINE, float)
    xy = geometry.scatter(outline, 160, rng).round(2) if between else outlines.grid(outline, 4).repeat(5, axis=0)
    levels = propagation.invariant_dbm(xy, geometry.even_grid(RADIOS, 32, 16), [], propagation.Channel(), 0)
    return Scans.from_matrix(
        np.rint(levels + rng.normal(0, 4, levels.shape)),
        [f"02:00:00:00:{number:02x}:01" for number in range(1, RADIOS + 1)],
        time=np.datetime64(day, "ms") + np.arange(len(xy)) * np.timedelta64(40, "s"),
        point="" if between else [f"H{number // 5}" for number in range(len(xy))],
        floor=floor,
        x=xy[:, 0],
        y=xy[:, 1],
    )
