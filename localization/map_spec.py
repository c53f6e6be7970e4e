"""Which scans a radio map is built from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from localization import results
from localization.engine import fading
from localization.engine.traffic.sample import EMPTY, Sample
from localization.models import TrafficSample
from surveys.copies import calibration_samples
from surveys.models import Floor, Point, Session
from surveys.scan_store import load_scans
from surveys.scans import Scans

# Stands for the scans that have a position and no point.
NO_POINT = 0


@dataclass(frozen=True)
class MapPart:
    """A session's part in a map: none of its scans at the points `without`, and a share at those that have `faded`."""

    session: int
    revision: int
    without: list[int]
    faded: list[tuple[float, list[int]]] = field(default_factory=list)

    @property
    def shares(self) -> dict[int, float]:
        return {point: share for share, points in self.faded for point in points} | dict.fromkeys(self.without, 0.0)

    def less(self, points: Collection[int]) -> MapPart:
        return replace(self, without=sorted({*self.without, *points}))


@dataclass(frozen=True)
class TrafficPart:
    """The TrafficSample that a map learns from, less the `excluded` sources."""

    sample: int
    excluded: list[str]

    def load(self) -> Sample:
        """Empty once it has been dropped."""
        packed = TrafficSample.objects.filter(pk=self.sample).values_list("packed", flat=True).first()
        return Sample.from_bytes(bytes(packed)).without(self.excluded) if packed else EMPTY


@dataclass(frozen=True)
class MapSpec:
    """Everything that decides a map's content. Its parts come oldest first."""

    parts: list[MapPart]
    excluded: list[str]
    aliases: dict[str, str]
    traffic: TrafficPart | None = None

    @classmethod
    def from_json(cls, stored: results.Json) -> MapSpec:
        traffic = TrafficPart(**stored["traffic"]) if "traffic" in stored else None
        return cls([MapPart(**part) for part in stored["parts"]], stored["excluded"], stored["aliases"], traffic)

    def to_json(self) -> results.Json:
        parts = [vars(part) | {"faded": list(map(list, part.faded))} for part in self.parts]
        traffic = {"traffic": vars(self.traffic)} if self.traffic else {}
        return {"parts": parts, "excluded": self.excluded, "aliases": self.aliases} | traffic

    @property
    def surveyed(self) -> MapSpec:
        return replace(self, traffic=None)

    @property
    def session_ids(self) -> list[int]:
        return [part.session for part in self.parts]

    @cached_property
    def digest(self) -> str:
        return results.key_of(self.to_json())

    def scans(self, floor: Floor | None = None) -> Scans:
        """The surveyed samples that the spec stands for, or those on one floor."""
        sessions, shares = Session.objects.in_bulk(self.session_ids), {part.session: part.shares for part in self.parts}

        def keep(session: Session, points: NDArray[np.int64]) -> NDArray[np.bool_]:
            distinct, point = np.unique(points, return_inverse=True)
            share = np.array([shares[session.pk].get(pk, 1.0) for pk in distinct.tolist()])
            return fading.kept(point, share[point])

        ordered = [sessions[pk] for pk in self.session_ids if pk in sessions]
        scans = calibration_samples(load_scans(ordered, at_points=True, keep=keep, floor=floor))
        return scans.keep_sources(~np.isin(np.array(scans.sources, str), self.excluded))


def point_ids(site_id: int) -> dict[tuple[str, str], int]:
    points = Point.objects.filter(floor__site=site_id).values_list("floor__name", "name", "pk")
    return {(floor, name): pk for floor, name, pk in points}
