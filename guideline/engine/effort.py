"""How thoroughly a floor is surveyed."""

from __future__ import annotations

from dataclasses import dataclass

STANDING, WALKED, CROWDSOURCED = KINDS = "standing", "walked", "crowdsourced"
WALKED_STEP_M = 3.0  # between the scans of a phone that scans freely, at an easy pace
MEAN_GAP = 0.383  # from anywhere in a square of side 1 to its nearest corner


@dataclass(frozen=True)
class Effort:
    """Points `spacing_m` apart with `scans` at each, or walks along lanes that far apart."""

    spacing_m: float = 4.0
    scans: int = 10
    kind: str = STANDING

    @property
    def gap_m(self) -> float:
        """The mean distance from where someone stands to the nearest scan of the survey."""
        along = min(WALKED_STEP_M, self.spacing_m) if self.kind == WALKED else self.spacing_m
        return MEAN_GAP * ((self.spacing_m**2 + along**2) / 2) ** 0.5

    @property
    def scans_a_spot(self) -> int:
        return self.scans if self.kind == STANDING else 1
