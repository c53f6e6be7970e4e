"""All that is kept of traffic: a bounded sample of readings, with no device, time or order of arrival."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from localization.engine.answers import LOCATED
from localization.engine.methods.graded.arrays import Indices
from localization.engine.radio_map import Fingerprints
from localization.engine.source_changes import SPARSE_REACH, is_silent
from localization.engine.studies.sampling import ranks
from localization.engine.traffic.evidence import PlacedTraffic, place
from localization.engine.traffic.thresholds import THRESHOLDS, Thresholds
from surveys.scans import Scans

MOST_READINGS, MOST_SCANS_A_POINT = 2_000_000, 120


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry a scan. `signature` is of the scan as it came, and `spot` is equal for scans placed at one point."""

    scans: Scans
    signature: NDArray[np.uint64]
    spot: Indices

    @classmethod
    def of(cls, scans: Scans, spot: ArrayLike = 0) -> Sample:
        """The readings alone."""
        bare = Scans.from_readings(len(scans), scans.sources, scans.scan, scans.source, scans.dbm)
        return cls.join([cls(bare, bare.signatures(), np.broadcast_to(np.asarray(spot, np.int64), len(bare)))])

    @classmethod
    def join(cls, parts: Sequence[Sample]) -> Sample:
        """Each scan once, however often it was sent, in the order of the signatures."""
        signature, first = np.unique(np.concatenate([part.signature for part in parts]), return_index=True)
        scans, spot = Scans.concat([part.scans for part in parts]), np.concatenate([part.spot for part in parts])
        return cls(scans.take(first), signature, spot[first])

    @classmethod
    def from_bytes(cls, packed: bytes) -> Sample:
        with np.load(io.BytesIO(packed)) as stored:
            labels, scan = json.loads(stored["sources"].tobytes()), stored["lengths"]
            scan = np.repeat(np.arange(len(scan)), scan)
            scans = Scans.from_readings(len(stored["spot"]), labels, scan, stored["source"], stored["dbm"])
            return cls(scans, stored["signature"], stored["spot"])

    def __bytes__(self) -> bytes:
        scans, file = self.scans, io.BytesIO()
        np.savez_compressed(
            file,
            sources=np.frombuffer(json.dumps(scans.sources).encode(), np.uint8),
            lengths=np.diff(scans.offsets),
            source=scans.source,
            dbm=scans.dbm,
            signature=self.signature,
            spot=self.spot,
        )
        return file.getvalue()

    def __len__(self) -> int:
        return len(self.scans)

    def take(self, which: NDArray[np.bool_]) -> Sample:
        """Labels that none of these scans heard are dropped too."""
        return Sample(self.scans.take(which).rename_sources({}), self.signature[which], self.spot[which])

    def without(self, sources: Sequence[str]) -> Sample:
        return replace(self, scans=self.scans.keep_sources(~np.isin(self.scans.sources, sources)))

    def thinned(self, scans_a_spot: int | Indices, readings: int, order: Indices | None = None) -> Sample:
        """The first scans of each spot in `order`, else by signature. Past `readings`, the fullest spots lose most."""
        order = np.arange(len(self)) if order is None else order
        rank = np.empty(len(self), np.int64)
        rank[order] = ranks(np.unique(self.spot[order], return_inverse=True)[1])[0]
        allowed, fairly = rank < scans_a_spot, np.argsort(rank, kind="stable")
        allowed[fairly] &= np.cumsum((np.diff(self.scans.offsets) * allowed)[fairly]) <= readings
        return self.take(allowed)


EMPTY = Sample.of(Scans.concat([]))


def take_in(kept: Sample, batch: Sample, surveyed: Fingerprints, thresholds: Thresholds = THRESHOLDS) -> Sample:
    """Renew part of each point's scans from a batch of traffic. However many come from one spot, it gets its share."""
    batch = batch.take(~np.isin(batch.signature, kept.signature))
    answers = place(surveyed, batch.scans)
    batch = replace(batch, spot=answers.point.astype(np.int64)).take(answers.status == LOCATED)
    if not len(batch):
        return kept
    evidence = PlacedTraffic(surveyed, batch.scans, batch.spot, thresholds)
    # Any other source may be someone's hotspot, which would tie that person's scans together.
    lasting = evidence.known | evidence.fixed | np.isin(batch.scans.sources, kept.scans.sources)
    batch = replace(batch, scans=batch.scans.keep_sources(lasting))

    point = place(surveyed, kept.scans).point.astype(np.int64)
    kept = replace(kept, spot=point).take(point >= 0)
    both = Sample.join([kept.take(~_outdated(kept, batch, thresholds)), batch])
    room = np.minimum(thresholds.scans_per_surveyed * surveyed.scan_counts, MOST_SCANS_A_POINT)[both.spot]
    # A point takes its share of new scans first, then the old ones, and then further new ones while it has room.
    shuffled = np.random.default_rng(batch.signature[0]).permutation(len(both))
    fresh = np.isin(both.signature, batch.signature)[shuffled]
    first = ranks(2 * both.spot[shuffled] + fresh)[0] < thresholds.renewed_share * room[shuffled]
    turn = np.where(fresh, np.where(first, 0, 2), 1)
    return both.thinned(room, MOST_READINGS, shuffled[np.argsort(turn, kind="stable")])


def _outdated(kept: Sample, batch: Sample, thresholds: Thresholds) -> NDArray[np.bool_]:
    """Scans have no date, but one that heard many sources that have since gone silent is from before a change."""
    scans, points = kept.scans, max(kept.spot.max(initial=0), batch.spot.max()) + 1
    then, now = (np.bincount(each.spot, minlength=points)[kept.spot] for each in (kept, batch))
    due = np.bincount(scans.source, (now / then)[scans.scan], len(scans.sources))
    heard = dict(zip(batch.scans.sources, np.bincount(batch.scans.source).tolist(), strict=True))
    gone = [is_silent(each, heard.get(label, 0), SPARSE_REACH) for label, each in zip(scans.sources, due, strict=True)]
    missed = np.bincount(scans.scan, np.array(gone, float)[scans.source], len(scans))
    return (now > 0) & (missed > thresholds.outdated_share * np.diff(scans.offsets))
