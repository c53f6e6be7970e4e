"""A floor as it is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from guideline.engine.propagation import Floats, Wall


@dataclass(frozen=True, eq=False)
class FloorLayout:
    """`neighbours` counts access points on other storeys or next door, and `unplaced` those that may be anywhere."""

    outline: Floats
    walls: Sequence[Wall] = ()
    existing: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    neighbours: int = 0
    unplaced: int = 0
