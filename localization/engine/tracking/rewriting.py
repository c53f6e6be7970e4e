"""Making an answer's point, candidates, confidence and status agree with the track."""

from math import exp, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localization.engine.answers import (
    CANDIDATES,
    EFFECTIVE,
    FIRST_CONFIDENCE,
    FIRST_POINT,
    LOW_CONFIDENCE,
    RADIUS,
    REASON,
    REASONS,
    ROW_WIDTH,
    SURE,
    X,
    Y,
)
from localization.engine.methods.compiled import compiled, inlined
from localization.engine.radio_map import Fingerprints
from localization.engine.tracking.motion import LEAST_WEIGHT, RANK_WEIGHTS
from localization.engine.whereabouts import Answer

# A candidate's confidence falls to a quarter at this share of the radius from the tracked position.
_NEAR_RADII = 0.5
# A place's log odds are this share of its lead, as successive scans repeat each other's errors.
_ODDS_BY_LEAD = 0.15
_EMPTY_ROW = [nan] * FIRST_POINT + [-1.0] * CANDIDATES + [nan] * CANDIDATES


def row_of(f: Fingerprints, answer: Answer) -> tuple[int, NDArray[np.float64]]:
    """The first candidate's index, and the row that `answer_dict` made the answer from."""
    row: list[Any] = _EMPTY_ROW.copy()
    row[REASON], row[EFFECTIVE], index = REASONS.index(answer["reason"]), answer["effective_sources"], f.point_index
    if estimate := answer["estimate"]:
        row[X], row[Y], row[RADIUS] = estimate["x"], estimate["y"], estimate["radius_m"]
    for rank, each in enumerate(answer["candidates"]):
        row[FIRST_POINT + rank] = index[each["floor"] or "", each["point"]]
        row[FIRST_CONFIDENCE + rank] = each["confidence"]
    return row[FIRST_POINT], np.fromiter(row, np.float64, ROW_WIDTH)


@inlined
def _offer(row: Any, point: int, confidence: float) -> None:
    """Puts a candidate behind those that are at least as likely. The last drops out."""
    moved, confidence = float(point), np.floor(confidence * 1e4) / 1e4
    ahead = False
    for rank in range(CANDIDATES):
        ahead = ahead or row[FIRST_POINT + rank] < 0 or confidence > row[FIRST_CONFIDENCE + rank]
        if ahead:
            row[FIRST_POINT + rank], moved = moved, row[FIRST_POINT + rank]
            row[FIRST_CONFIDENCE + rank], confidence = confidence, row[FIRST_CONFIDENCE + rank]


@compiled
def rewrite(
    own: Any, best: Any, point_at: Any, place: Any, held: int, lead: float, at: complex, radius: float, least: float
) -> Any:
    """The tracked row. `best` has the candidates, and the point `held` stands in if none of them is in its place."""
    is_room, has_confidence = place[held] >= 0, not np.isnan(own[FIRST_CONFIDENCE])
    row, shares = np.empty(ROW_WIDTH), np.empty(CANDIDATES)
    total = within = inside = 0.0
    for rank in range(CANDIDATES):
        row[FIRST_POINT + rank], row[FIRST_CONFIDENCE + rank] = -1.0, np.nan
        point = int(best[FIRST_POINT + rank])
        if point >= 0:
            share = best[FIRST_CONFIDENCE + rank] if has_confidence else RANK_WEIGHTS[rank]
            total += share
            if place[point] == place[held]:
                within, share = within + share, share + LEAST_WEIGHT
                if not is_room:
                    share /= ((_NEAR_RADII * radius) ** 2 + abs(point_at[point] - at) ** 2) ** 2
                inside += share
            shares[rank] = share
    kept = max(within, total / (1 + exp(-_ODDS_BY_LEAD * lead)))
    # Tracking finds a position better, but hardly the nearest point, so it claims no more of one than the scan did.
    most = own[FIRST_CONFIDENCE] if has_confidence and not is_room else np.inf
    if not inside:
        _offer(row, held, min(kept, most))
    for rank in range(CANDIDATES):
        point = int(best[FIRST_POINT + rank])
        if point >= 0 and place[point] == place[held]:
            _offer(row, point, min(shares[rank] / inside * kept, most))
    for rank in range(CANDIDATES):
        point = int(best[FIRST_POINT + rank])
        if point >= 0 and place[point] != place[held]:
            share = shares[rank] / (total - within) if total > within else 0.0
            _offer(row, point, min(share * (total - kept), row[FIRST_CONFIDENCE]))

    agrees = own[REASON] <= LOW_CONFIDENCE and place[int(own[FIRST_POINT])] == place[held]
    sure = agrees and min(own[REASON], best[REASON]) == SURE and not (has_confidence and row[FIRST_CONFIDENCE] < least)
    row[REASON], row[EFFECTIVE] = SURE if sure else LOW_CONFIDENCE, own[EFFECTIVE]
    row[X], row[Y] = (np.nan, np.nan) if is_room else (at.real, at.imag)
    row[RADIUS] = np.rint(radius * 100) / 100 if has_confidence and not is_room else np.nan
    if not has_confidence:
        for rank in range(CANDIDATES):
            row[FIRST_CONFIDENCE + rank] = np.nan
    return row
