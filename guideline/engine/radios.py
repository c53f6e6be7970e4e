"""Physical access points. One often announces several BSSIDs, and they fail together."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from guideline.engine.propagation import Floats
from localization.engine.methods.locator import EXPECTED_SHARE
from localization.engine.radio_map import Fingerprints

NEARBY_DBM = -65.0  # a radio that is this strong somewhere is taken to hang there
CENTROID_DB = 5.0  # a point that hears it this much more weakly has a tenth of the say in where
ONE_BOX_M = 1.5


class HeardAccessPoint(NamedTuple):
    """`radios` holds the sources of each radio in the box."""

    floor: str
    x: float
    y: float
    radios: list[list[str]]


def link_tables(fingerprints: Fingerprints) -> tuple[Floats, Floats]:
    """Mean dBm and share of scans heard as (points, sources) arrays, both 0 where a source was never heard."""
    means, shares = np.zeros((2, len(fingerprints.point), len(fingerprints.sources)))
    links = fingerprints.link_point, fingerprints.link_source
    means[links], shares[links] = fingerprints.mean, fingerprints.share_heard
    return means, shares


def group_sources(fingerprints: Fingerprints, known: Mapping[str, str] | None = None) -> list[list[str]]:
    """The sources of each access point that some point hears in most scans, strongest access point first.

    The map has found from the signals which sources are one radio. `known` maps a source to the user's name
    for its access point, and overrules the signals.
    """
    means, shares = link_tables(fingerprints)
    names = [(known or {}).get(label) for label in fingerprints.sources]
    radios = fingerprints.graded.radio.tolist()
    name_of_radio = {radio: name for radio, name in zip(radios, names, strict=True) if name}
    members: dict[str | int, list[int]] = {}
    for index, (radio, name) in enumerate(zip(radios, names, strict=True)):
        members.setdefault(name or name_of_radio.get(radio, radio), []).append(index)
    peak = np.where(shares >= EXPECTED_SHARE, means, -np.inf).max(axis=0)
    groups = sorted((group for group in members.values() if peak[group].max() > -np.inf), key=lambda g: -peak[g].max())
    return [[fingerprints.sources[index] for index in group] for group in groups]


def find_access_points(fingerprints: Fingerprints) -> tuple[list[HeardAccessPoint], list[list[str]]]:
    """Where the map's strong radios seem to hang, and the sources of each radio that is faint everywhere."""
    means, shares = link_tables(fingerprints)
    xy, floor = fingerprints.xy, np.array(fingerprints.floor)
    levels = np.where((shares >= EXPECTED_SHARE) & np.isfinite(xy[:, :1]), means, -np.inf)
    boxes: list[HeardAccessPoint] = []
    faint = []
    for group in group_sources(fingerprints):
        level = levels[:, [fingerprints.source_index[label] for label in group]].max(axis=1)
        if level.max() < NEARBY_DBM:
            faint.append(group)
            continue
        home = floor[level.argmax()]
        weight = np.where(floor == home, 10 ** ((level - level.max()) / CENTROID_DB), 0)
        x, y = weight @ np.nan_to_num(xy) / weight.sum()
        box = next((box for box in boxes if box.floor == home and np.hypot(box.x - x, box.y - y) < ONE_BOX_M), None)
        if box is None:
            boxes.append(box := HeardAccessPoint(str(home), float(x), float(y), []))
        box.radios.append(group)
    return boxes, faint
