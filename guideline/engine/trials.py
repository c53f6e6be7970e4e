"""Running the product's real locating methods on simulated or replayed scans."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from guideline.engine.propagation import Floats
from localization.engine.methods.locator import Locator
from localization.engine.radio_map import Fingerprints
from localization.engine.scoring import Outcomes, score
from surveys.scans import Scans


def simulated_labels(count: int) -> list[str]:
    """Labels that sort in the order of their numbers."""
    return [f"simulated {number:04d}" for number in range(count)]


def as_scans(readings: Floats, points: Floats) -> Scans:
    """A (points, scans, sources) array as a survey. Each point is named by its index."""
    count, scans, sources = readings.shape
    return Scans.from_matrix(
        readings.reshape(count * scans, sources),
        simulated_labels(sources),
        point=np.repeat(np.arange(count).astype(str).astype(object), scans),
        x=np.repeat(points[:, 0], scans),
        y=np.repeat(points[:, 1], scans),
    )


def outcomes(locator: Locator, checks: Scans) -> Outcomes:
    return score(locator.fingerprints, checks, locator.locate_all(checks))


def success(locator: Locator, checks: Scans) -> float:
    return outcomes(locator, checks).summary().success or 0.0


def at_points(scans: Scans, fingerprints: Fingerprints) -> tuple[Scans, NDArray[np.int64]]:
    """The scans that were taken at the map's points, and the point of each."""
    places, place = scans.places()
    point = np.array([*(fingerprints.point_index.get(pair, -1) for pair in places), -1])[place]
    return scans.take(point >= 0), point[point >= 0]
