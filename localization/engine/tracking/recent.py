"""A device's last few scans, packed into one array, newest first.

Each scan is its count of readings, and then a number for each: the source's index times 256, plus its dB under 0 dBm.
"""

from typing import Any

import numpy as np

from localization.engine.methods.compiled import compiled

MOST_SCANS, MOST_NUMBERS = 5, 400
COMPARED_SCANS = 3
# A change and a turnover: between scans that share no source, and where a new map leaves nothing to compare.
_UNKNOWN_CHANGE_DB, _UNKNOWN_TURNOVER = 10.0, 1.0
ORDINARY = 3.0, 0.25


@compiled
def remember(recent: Any, offsets: Any, source: Any, dbm: Any) -> tuple[Any, float, float]:
    """Adds the last of these scans, and drops what no longer fits. Also returns how it differs from the earlier ones.

    That is the mean change of its levels in dB, and the share of sources that only it or the one before heard.
    """
    kept, count = np.empty(MOST_NUMBERS, np.int32), 0
    for reading in range(offsets[-2], offsets[-1]):
        if source[reading] >= 0 and count < MOST_NUMBERS - 1:
            count += 1
            kept[count] = source[reading] * 256 + min(max(round(-dbm[reading]), 0), 255)
    kept[0] = count
    sums, times = np.zeros(count + 1), np.zeros(count + 1)
    start, scans, size, turnover = 0, 0, count + 1, _UNKNOWN_TURNOVER
    while start < len(recent):
        end, scans = start + recent[start] + 1, scans + 1
        if scans <= COMPARED_SCANS:
            new, shared = 1, 0
            for old in range(start + 1, end):
                while new < count and kept[new] >> 8 < recent[old] >> 8:
                    new += 1
                if count and kept[new] >> 8 == recent[old] >> 8:
                    sums[new] += recent[old] - kept[new]
                    times[new] += 1
                    shared += 1
            if scans == 1:
                turnover = 1 - shared / max(count + recent[start] - shared, 1)
        if scans < MOST_SCANS and count + 1 + end <= MOST_NUMBERS:
            for old in range(start, end):
                kept[size] = recent[old]
                size += 1
        start = end
    change, compared = 0.0, 0
    for new in range(count + 1):
        if times[new]:
            change, compared = change + abs(sums[new]) / times[new], compared + 1
    return kept[:size], change / compared if compared else _UNKNOWN_CHANGE_DB, turnover


@compiled
def joined(recent: Any, scans: int, offsets: Any, source: Any, dbm: Any) -> tuple[Any, Any, Any]:
    """The readings, followed by up to so many of the recent scans."""
    last, size = len(offsets) - 1, len(source)
    all_offsets = np.empty(last + scans + 1, np.int64)
    all_source, all_dbm = np.empty(size + len(recent), np.int32), np.empty(size + len(recent), np.float32)
    for scan in range(last + 1):
        all_offsets[scan] = offsets[scan]
    for reading in range(size):
        all_source[reading], all_dbm[reading] = source[reading], dbm[reading]
    start = 0
    while start < len(recent) and last + 1 < len(all_offsets):
        for old in range(start + 1, start + recent[start] + 1):
            all_source[size], all_dbm[size] = recent[old] >> 8, -(recent[old] & 255)
            size += 1
        start, last = start + recent[start] + 1, last + 1
        all_offsets[last] = size
    return all_offsets[: last + 1], all_source[:size], all_dbm[:size]
