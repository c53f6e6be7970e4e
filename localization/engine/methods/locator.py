"""What every method shares: turning labelled readings into arrays, and rows of numbers into answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import FIRST_POINT, ROW_WIDTH, Answers, answer_dict
from localization.engine.methods.compiled import is_effective, tidy
from localization.engine.methods.readings import Readings
from localization.engine.names import Settings
from localization.engine.radio_map import Fingerprints
from surveys.labels import source_label
from surveys.scans import Scans

# A source counts as expected at a point where at least this share of the scans heard it.
EXPECTED_SHARE = 0.5
_CHUNK_SCANS = 1024
_SPARE_SPELLINGS = 20_000


class _Numbers(dict[str, int]):
    """Each label's index in the map, or -1. Remembers recent spellings, as working one out takes 20 lookups' time."""

    def __init__(self, index: dict[str, int]) -> None:
        self._index = index

    def __missing__(self, text: str) -> int:
        number = self._index.get(text if text in self._index else source_label(text), -1)
        if len(self) > len(self._index) + _SPARE_SPELLINGS:
            self.clear()
        self[text] = number
        return number


class Locator(ABC):
    """Answers scans from one map by one method. Threads may share it."""

    def __init__(self, fingerprints: Fingerprints, method: str, settings: Settings) -> None:
        self.fingerprints, self.method, self.settings = fingerprints, method, settings
        f = fingerprints
        self._point_links = (f.point_starts, f.point_link, f.point_source, f.mean, f.deviation)
        self._number = _Numbers(f.source_index).__getitem__
        # The margin at a link is `fixed + deviations * deviation`.
        self._margin = (float(settings.margin_db), 0.0)
        if settings.margin_deviations is not None:
            self._margin = (0.0, float(settings.margin_deviations))

    @abstractmethod
    def _answer(self, readings: Readings, together: int, rows: NDArray[np.float64]) -> None:
        """Fill one row for each run of `together` scans."""

    @abstractmethod
    def _supports(self, readings: Readings, point: int, sources: list[int]) -> list[float]:
        """What each of `sources`, heard in this one scan or silent, adds to the support of `point`."""

    def locate(self, scans: Sequence[Mapping[str, float]]) -> dict[str, Any]:
        """One answer from one scan, or from several taken at one spot."""
        return answer_dict(self.fingerprints, self.method, self.row(self.readings(scans or [{}])).tolist())

    def row(self, readings: Readings) -> NDArray[np.float64]:
        """That answer as a row of numbers."""
        rows = np.empty((1, ROW_WIDTH))
        self._answer(readings, len(readings.offsets) - 1, rows)
        return rows[0]

    def locate_each(self, scans: Sequence[Mapping[str, float]]) -> Answers:
        """`locate_all` for scans that are still mappings."""
        rows = np.empty((len(scans), ROW_WIDTH))
        self._answer(self.readings(scans), 1, rows)
        return Answers(self.fingerprints, self.method, rows)

    def locate_all(self, scans: Scans) -> Answers:
        """An answer for each scan on its own."""
        numbers = np.array([self._number(label) for label in scans.sources], np.int32)
        in_order = np.all(np.diff(numbers[numbers >= 0]) > 0)
        rows = np.empty((len(scans), ROW_WIDTH))
        for start in range(0, len(scans), _CHUNK_SCANS):
            offsets = scans.offsets[start : start + _CHUNK_SCANS + 1]
            span = slice(offsets[0], offsets[-1])
            chunk = Readings(offsets - offsets[0], numbers.take(scans.source[span]), scans.dbm[span].astype(np.float32))
            if not in_order:
                tidy(*chunk)
            self._answer(chunk, 1, rows[start : start + _CHUNK_SCANS])
        return Answers(self.fingerprints, self.method, rows)

    def explain(self, scan: Mapping[str, float]) -> list[dict[str, Any]]:
        """How each reading, strongest first, and then each expected but silent source bears on the best point."""
        f = self.fingerprints
        readings, rows = self.readings([scan]), np.empty((1, ROW_WIDTH))
        self._answer(readings, 1, rows)
        point = int(rows[0, FIRST_POINT])
        links, sources = f.links_at(point)
        link_of = dict(zip(sources.tolist(), links.tolist(), strict=True))
        heard = sorted(self._merged(scan).items(), key=lambda reading: -reading[1])
        entries: list[tuple[str, int, float | None]] = [(label, self._number(label), dbm) for label, dbm in heard]
        silent = set(sources[f.share_heard[links] >= EXPECTED_SHARE].tolist()) - set(readings.source.tolist())
        entries += [(f.sources[source], source, None) for source in sorted(silent, key=lambda s: -f.mean[link_of[s]])]
        known = [source for _, source, _ in entries if source >= 0]
        supports = dict(zip(known, self._supports(readings, point, known), strict=True)) if known else {}
        return [
            {
                "source": label,
                "dbm": dbm,
                "expected_dbm": float(f.mean[link_of[source]]) if source in link_of else None,
                "known": source >= 0,
                "effective": dbm is not None and source in link_of and self._is_effective(link_of[source], dbm),
                "support": supports.get(source, 0.0),
            }
            for label, source, dbm in entries
        ]

    def _is_effective(self, link: int, dbm: float) -> bool:
        f = self.fingerprints
        return bool(is_effective.py_func(np.float32(dbm), f.mean[link], f.deviation[link], self._margin))

    def _merged(self, scan: Mapping[str, float]) -> dict[str, float]:
        """The scan with labels spelled one way, and only the stronger reading of a source that it lists twice."""
        strongest: dict[int | str, tuple[str, float]] = {}
        for text, dbm in sorted(scan.items(), key=lambda reading: reading[1]):
            label = source_label(text)
            strongest[self.fingerprints.source_index.get(label, label)] = label, float(dbm)
        return dict(strongest.values())

    def readings(self, scans: Sequence[Mapping[str, float]]) -> Readings:
        offsets: list[int] = [0]
        sources: list[int] = []
        levels: list[float] = []
        for scan in scans:
            sources += map(self._number, scan)
            levels += scan.values()
            offsets.append(len(sources))
        count = offsets[-1]
        readings = (
            np.array(offsets, np.int64),
            np.fromiter(sources, np.int32, count),
            np.fromiter(levels, np.float32, count),
        )
        tidy(*readings)
        return Readings(*readings)
