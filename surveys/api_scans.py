"""Checks a request's `{bssid: dBm}` scans by hand: a nested serializer would take longer than locating them."""

from typing import Any

from rest_framework.exceptions import ValidationError

from surveys.scans import STRONGEST_DBM, WEAKEST_DBM

MAX_SCANS = 100
MAX_BATCH_SCANS = 10_000
MAX_READINGS = 2_000

_NUMBERS = {int, float}


def checked_scans(body: Any, most: int = MAX_SCANS) -> list[dict[str, float]]:
    scans = body.get("scans") if isinstance(body, dict) else None
    if not isinstance(scans, list) or not scans:
        raise ValidationError({"scans": ['Send a list of one or more scans, as {"scans": [{"BSSID": dBm}]}.']})
    if len(scans) > most:
        raise ValidationError({"scans": [f"Send at most {most:,} scans in one call; this has {len(scans):,}."]})
    for number, scan in enumerate(scans, 1):
        if not isinstance(scan, dict):
            raise ValidationError({"scans": [f"Scan {number} must be an object of BSSIDs and their levels in dBm."]})
        if len(scan) > MAX_READINGS:
            raise ValidationError({"scans": [f"Scan {number} has more than {MAX_READINGS:,} readings."]})
        if scan and not are_levels(scan.values()):
            source = next(source for source, level in scan.items() if not are_levels([level]))
            cause = f"must be a number of dBm from {WEAKEST_DBM:g} to {STRONGEST_DBM:g}, or be left out if not heard"
            raise ValidationError({"scans": [f"Scan {number}: the level of {source[:100]!r} {cause}."]})
    return scans


def are_levels(levels: Any) -> bool:
    return _NUMBERS.issuperset(map(type, levels)) and min(levels) >= WEAKEST_DBM and max(levels) <= STRONGEST_DBM
