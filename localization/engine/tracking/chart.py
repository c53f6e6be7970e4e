"""What tracking works out once for each radio map."""

import zlib
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from localization.engine.methods.compiled import compiled
from localization.engine.radio_map import Fingerprints

# A point counts ten times as much towards a source's position for each of the first many dB, and a source towards a
# scan's position for each of the second. It counts less where the scan hears it louder than the survey ever did.
_POINT_DB, _SOURCE_DB, _OVER_LOUDEST_DB = 15.0, 25.0, 20.0


class Chart(NamedTuple):
    # Equal for maps that number their sources alike.
    stamp: int
    extent_m: float
    # Roughly where each source is, as x + iy, or NaN if only named rooms heard it.
    source_at: NDArray[np.complex128]
    loudest_dbm: NDArray[np.float64]
    # Each point as x + iy, and its place: its own index if it is a named room, or else a number below 0 for its floor.
    point_at: NDArray[np.complex128]
    place: NDArray[np.int64]
    # Each floor's points that have a position.
    on_floor: dict[str, NDArray[np.int64]]


_charts: WeakKeyDictionary[Fingerprints, Chart] = WeakKeyDictionary()


def chart_of(f: Fingerprints) -> Chart:
    if (chart := _charts.get(f)) is None:
        placed, first = np.isfinite(f.x), f.link_starts[:-1]
        at = np.where(placed, f.x + 1j * f.y, 0)
        weights = 10 ** (f.mean / _POINT_DB) * f.share_heard * placed[f.link_point]
        with np.errstate(invalid="ignore"):
            source_at = np.add.reduceat(weights * at[f.link_point], first) / np.add.reduceat(weights, first)
        extent = float(np.hypot(*np.ptp(f.xy[placed], axis=0))) if placed.any() else 0.0
        stamp = zlib.crc32("\n".join(f.sources).encode())
        on_floor: dict[str, list[int]] = {}
        for point in np.flatnonzero(placed).tolist():
            on_floor.setdefault(f.floor[point], []).append(point)
        floors = {floor: np.array(points) for floor, points in on_floor.items()}
        place = np.arange(len(placed), dtype=np.int64)
        for number, points in enumerate(floors.values()):
            place[points] = -1 - number
        loudest = np.maximum.reduceat(f.mean, first)
        chart = _charts[f] = Chart(
            stamp, extent, source_at.astype(np.complex128), loudest, f.x + 1j * f.y, place, floors
        )
    return chart


def nearest_points(f: Fingerprints, floor: str, at: complex, count: int) -> list[int]:
    points = chart_of(f).on_floor[floor]
    distances = np.hypot(f.x[points] - at.real, f.y[points] - at.imag)
    nearest = np.argpartition(distances, min(count, len(points)) - 1)[:count]
    return points[nearest[distances[nearest].argsort()]].tolist()


@compiled
def among_sources(source: Any, dbm: Any, source_at: Any, loudest_dbm: Any) -> complex:
    """The weighted centre of the sources heard. It is crude, but it can lie where nobody surveyed. NaN if none."""
    centre, total = 0j, 0.0
    for reading in range(len(source)):
        number, level = source[reading], dbm[reading]
        if number >= 0 and not np.isnan(source_at[number].real):
            weight = 10 ** (level / _SOURCE_DB + min(loudest_dbm[number] - level, 0) / _OVER_LOUDEST_DB)
            centre, total = centre + weight * source_at[number], total + weight
    return centre / total if total else complex(np.nan, np.nan)
