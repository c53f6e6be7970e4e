"""Shapes and spots on a floor. An outline is a (corners, 2) array in metres."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from guideline.engine.propagation import Floats, Wall
from surveys.outlines import inside


def rectangle(left: float, bottom: float, right: float, top: float) -> Floats:
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)


def area(outline: Floats) -> float:
    x, y = (outline - outline[0]).T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def crosses_itself(outline: Floats) -> bool:
    edge = np.roll(outline, -1, axis=0) - outline
    offset = outline[None, :] - outline[:, None]
    side = np.sign(edge[:, None, 0] * offset[:, :, 1] - edge[:, None, 1] * offset[:, :, 0])
    straddles = side * np.roll(side, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())


def off_walls(spots: Floats, walls: Sequence[Wall], clearance_m: float) -> Floats:
    """Each spot, moved sideways out of any wall that it stands in or against."""
    spots = spots.copy()
    for x1, y1, x2, y2, _ in walls:
        if length := np.hypot(x2 - x1, y2 - y1):
            axes = np.array([[x2 - x1, y2 - y1], [y1 - y2, x2 - x1]]) / length
            along, aside = axes @ (spots - (x1, y1)).T
            close = (np.abs(aside) < clearance_m) & (along >= 0) & (along <= length)
            spots[close] += np.outer(np.copysign(clearance_m, aside[close]) - aside[close], axes[1])
    return spots


def even_grid(count: int, width_m: float, depth_m: float) -> Floats:
    """Exactly `count` spots over a rectangle, in rows whose lengths differ by one at most."""
    rows = min(max(round((count * depth_m / width_m) ** 0.5), 1), count)
    lengths = np.diff(np.round(np.linspace(0, count, rows + 1))).astype(int)
    spots = [((column + 0.5) / n, (row + 0.5) / rows) for row, n in enumerate(lengths) for column in range(n)]
    return np.array(spots) * (width_m, depth_m)


def scatter(outline: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Spots drawn evenly over the outline."""
    spots = np.zeros((0, 2))
    while len(spots) < count:
        drawn = rng.uniform(outline.min(axis=0), outline.max(axis=0), (1024, 2))
        spots = np.concatenate([spots, drawn[inside(drawn, outline)]])
    return spots[:count]
