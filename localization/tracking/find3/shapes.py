"""Positions in the JSON of FIND3's server (its `models` package), whose field names its users' scripts rely on."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import orjson

from surveys.models import Site

# A position as `reading.rows` gives it, or an estimate.
Row = Mapping[str, Any]
Json = dict[str, Any]

UNKNOWN = "?"
ADDRESS = re.compile(r"(?:wifi-)?([0-9a-f]{2})(?:[:-][0-9a-f]{2}){5}", re.IGNORECASE)


def place_name(row: Row) -> str:
    """FIND3 knows a place by one name: here the zone or room, or else the point, or else the floor."""
    return row.get("zone") or row["point"] or " ".join(filter(None, (row.get("building"), row["floor"]))) or UNKNOWN


def guess(row: Row) -> Json:
    return {"location": place_name(row), "probability": row["confidence"] or 0}


def analysis(guesses: list[Json]) -> Json:
    """FIND3 lists each of its classifiers under `predictions`, with numbers for the places."""
    names = {str(number): each["location"] for number, each in enumerate(guesses)}
    own = {"name": "InvRSS", "locations": list(names), "probabilities": [each["probability"] for each in guesses]}
    return {"location_names": names, "predictions": [own], "guesses": guesses}


def gps(row: Row) -> Json:
    return {} if row["latitude"] is None else {"lat": row["latitude"], "lon": row["longitude"]}


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def sensors(site: Site, device: str, time_ms: int, where: Json) -> Json:
    """Tracking keeps no readings. The Android app crashes unless it finds `t`, `wifi` and `bluetooth`."""
    return {"t": time_ms, "f": site.slug, "d": device, "l": "", "s": {"wifi": {}, "bluetooth": {}}, "gps": where}


def sensors_of(site: Site, row: Row) -> Json:
    return sensors(site, row["device"], milliseconds(row["time"]), gps(row))


def message(sent: Json, guesses: list[Json]) -> bytes:
    """What the WebSocket sends."""
    location = guesses[0]["location"] if guesses else UNKNOWN
    return orjson.dumps({"sensors": sent, "guesses": guesses, "location": location, "time": sent["t"]})


def is_randomized(device: str) -> bool:
    """Whether the name is an address with the "locally administered" bit, as phones make up."""
    address = ADDRESS.fullmatch(device)
    return bool(address and int(address[1], 16) & 2)
