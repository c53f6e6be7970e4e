"""The one propagation model, behind the guideline and the demo. Forecasts use its walls.

It is the paper's equation 2, s = α·r + δ: `invariant_dbm` gives r, `multiplier` gives α, and `observe` gives s.
Positions are (count, 2) arrays in metres, and signal levels are (points, sources) arrays in dBm.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

Floats = NDArray[np.floating]

# Round figures for one wall at 2.4 GHz, in dB. Real walls vary by several dB.
MATERIALS = {"glass": 2.0, "plasterboard": 3.0, "wood": 4.0, "brick": 7.0, "concrete": 12.0, "metal": 20.0}

EFFECTIVE_MULTIPLIER = 0.9
CEILING_ABOVE_PHONE_M = 1.5
SHADOWING_WAVES = 24


class Wall(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float
    material: str


@dataclass(frozen=True)
class Channel:
    """What never changes: loss with distance, and the shadows of furniture, which are alike within `shadowing_m`."""

    at_one_metre_dbm: float = -40.0
    exponent: float = 3.0
    shadowing_db: float = 4.0
    shadowing_m: float = 3.0


@dataclass(frozen=True)
class Disturbance:
    """What changes, from the fastest to the slowest. Figures in dB are standard deviations, except `body_db`."""

    noise_db: float = 1.0  # the sensor, anew in each scan
    effective: float = 1.0  # the share of links that passers-by leave at 90% of their power or more in a scan
    steepness: float = 8.0  # of the sigmoid: how deeply the other links fade
    missed: float = 0.0  # the share of audible sources that a scan misses anyway
    body_db: float = 0.0  # the loss for a source straight behind the person who holds the phone
    visit_db: float = 0.0  # the exact spot and grip, fixed during one visit to a point
    drift_db: float = 0.0  # moved furniture and retuned radios after one week; grows with the root of time
    threshold_dbm: float = -92.0


def distances(points: Floats, sources: Floats) -> Floats:
    return np.sqrt((points[:, :1] - sources[:, 0]) ** 2 + (points[:, 1:] - sources[:, 1]) ** 2)


def path_dbm(metres: Floats, channel: Channel) -> Floats:
    """The level at a horizontal distance from a ceiling access point, with nothing in the way."""
    return channel.at_one_metre_dbm - 5 * channel.exponent * np.log10(metres**2 + CEILING_ABOVE_PHONE_M**2)


def wall_loss(points: Floats, sources: Floats, walls: Sequence[Wall]) -> Floats:
    """The summed loss of the walls that each straight line from a source to a point crosses."""
    loss = np.zeros((len(points), len(sources)))
    px, py, sx, sy = points[:, 0], points[:, 1], sources[:, 0], sources[:, 1]
    for x1, y1, x2, y2, material in walls:
        point_side = (x2 - x1) * (py - y1) > (y2 - y1) * (px - x1)
        source_side = (x2 - x1) * (sy - y1) > (y2 - y1) * (sx - x1)
        # An end that lies on the line counts as being on one side, so a joint of two walls is crossed once.
        start_side = np.outer(px - x1, sy - y1) > np.outer(py - y1, sx - x1)
        end_side = np.outer(px - x2, sy - y2) > np.outer(py - y2, sx - x2)
        loss += MATERIALS[material] * ((point_side[:, None] != source_side) & (start_side != end_side))
    return loss


def shadowing(points: Floats, count: int, channel: Channel, seed: int) -> Floats:
    """A smooth random field for each of `count` sources. A seed fixes the value at every spot."""
    draws = np.random.default_rng(seed).random((count, 3, SHADOWING_WAVES))
    # Waves with this spread of lengths give a correlation of exp(-distance / shadowing_m).
    wavenumber = np.sqrt((1 - draws[:, 0]) ** -2 - 1) / channel.shadowing_m
    bearing, phase = 2 * np.pi * draws[:, 1], 2 * np.pi * draws[:, 2]
    along_x, along_y = wavenumber * np.cos(bearing), wavenumber * np.sin(bearing)
    # Single precision is much faster, and enough once the far origin of a national grid is folded into the phase.
    x, y = points[0]
    waves = np.stack([along_x, along_y, (phase + x * along_x + y * along_y) % (2 * np.pi)]).astype(np.float32)
    spots = np.column_stack([points - points[0], np.ones(len(points))]).astype(np.float32)
    field = np.zeros((len(points), count))
    for wave in range(SHADOWING_WAVES):
        field += np.cos(spots @ waves[:, :, wave])
    return field * channel.shadowing_db * np.sqrt(2 / SHADOWING_WAVES)


def invariant_dbm(points: Floats, sources: Floats, walls: Sequence[Wall], channel: Channel, seed: int) -> Floats:
    """The paper's r: each source's level at each point in an empty building."""
    open_floor = path_dbm(distances(points, sources), channel)
    return open_floor - wall_loss(points, sources, walls) + shadowing(points, len(sources), channel, seed)


def multiplier(uniform: Floats, effective: float, steepness: float = Disturbance.steepness) -> Floats:
    """The paper's α: uniform draws through a sigmoid, placed so that a share `effective` comes out at 0.9 or more."""
    return expit(steepness * (uniform - (1 - effective)) + float(logit(EFFECTIVE_MULTIPLIER)))


def body_loss(points: Floats, sources: Floats, heading: ArrayLike, disturbance: Disturbance) -> Floats:
    """Nothing for a source ahead, `body_db` for one behind. Headings are degrees clockwise from +y."""
    bearing = np.arctan2(sources[None, :, 0] - points[:, None, 0], sources[None, :, 1] - points[:, None, 1])
    behind = (1 - np.cos(bearing - np.radians(heading).reshape(-1, 1))) / 2
    return disturbance.body_db * behind**2


def drift(shape: tuple[int, int], weeks: float, disturbance: Disturbance, rng: np.random.Generator) -> Floats:
    """How far each link moves in `weeks`: half of the variance is the whole source's, half the link's own."""
    step = rng.standard_normal(shape) + rng.standard_normal(shape[1])
    return step * disturbance.drift_db * np.sqrt(weeks / 2)


def observe(
    levels: Floats, scans: int, disturbance: Disturbance, rng: np.random.Generator, turn: Floats | None = None
) -> NDArray[np.float32]:
    """One visit to each point, as a (points, scans, sources) array of whole dBm with NaN for not heard.

    With `turn`, the phone faces two ways by turns, and the levels are that much higher and lower.
    """
    shape = (levels.shape[0], scans, levels.shape[1])
    visit = (levels + disturbance.visit_db * rng.standard_normal(levels.shape)).astype(np.float32)
    power = multiplier(rng.random(shape, np.float32), disturbance.effective, disturbance.steepness)
    dbm = visit[:, None, :] + 10 * np.log10(power) + disturbance.noise_db * rng.standard_normal(shape, np.float32)
    if turn is not None:
        dbm[:, ::2] += turn[:, None]
        dbm[:, 1::2] -= turn[:, None]
    dbm = np.minimum(np.rint(dbm), -1).astype(np.float32, copy=False)
    silent = dbm < disturbance.threshold_dbm
    if disturbance.missed:
        silent |= rng.random(shape, np.float32) < disturbance.missed
    dbm[silent] = np.nan
    return dbm
