"""The error to expect at a spot, from what its radios tell about position and from how near the survey came."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from guideline.engine.effort import STANDING
from guideline.engine.propagation import Floats


@dataclass(frozen=True)
class ErrorModel:
    scale: float = 1.0
    power: float = 0.4
    reach_m: float = 20.0
    gap: float = 1.0
    unsteady: float = 1.4
    spread: float = 0.35

    def information(self, offsets: Floats, loss_db: Floats | float = 0.0) -> Floats:
        """Fisher information (xx, yy, xy) first, from radios at `offsets` (..., 2) from the spots."""
        x, y = offsets[..., 0], offsets[..., 1]
        squared = x * x + y * y + 9
        heard = expit(3 * (np.log(self.reach_m) - np.log(squared) / 2 - loss_db / 15))
        radial, even = 5 * heard / squared**2, heard * (0.002 + 1 / squared)
        return np.stack([radial * x * x + even, radial * y * y + even, radial * x * y])

    def error_m(self, information: Floats, gap_m: Floats | float, scans: float, kind: str) -> Floats:
        xx, yy, xy = information
        signal = self.scale * ((xx + yy) / (xx * yy - xy * xy)) ** self.power * (1 + 0.2 / scans)
        return np.hypot(signal * (1 if kind == STANDING else self.unsteady), self.gap * gap_m)


FITTED = ErrorModel()
