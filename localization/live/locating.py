"""The one way in for a live scan, whether it comes over HTTP, over MQTT or from a FIND3 scanner."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from rest_framework.exceptions import ValidationError

from localization.engine.names import DEFAULT_METHOD
from localization.live.serving import served_map
from localization.live.signals import MAX_DEVICE_LENGTH, heard, named
from surveys.models import Site

# A clock in the wrong time zone is less far ahead than this.
MOST_AHEAD = timedelta(days=1)
# As Unix seconds this is the year 5138, and as milliseconds 1973.
MILLISECONDS_FROM = 1e11
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def locate(
    site: Site,
    scans: Sequence[Mapping[str, float]],
    method: str = DEFAULT_METHOD,
    device: str | None = None,
    time: datetime | None = None,
    sender: str = "",
) -> dict[str, Any]:
    """The answer to checked scans from one spot. With a `device`, it says whether it was `tracked`. May raise NoMap.

    `sender` is the prefix of the caller's key. An answer uses only earlier scans that the same sender sent.
    """
    served = served_map(site)
    answer = served.locator(method).locate(scans)
    answer["map"] = served.map_id
    served.watch.observe(scans, answer)
    if site.learn_from_traffic:
        heard.send(Site, site=site, scans=scans, answer=answer, device=device)
    if not device:
        return served.whereabouts.describe(answer)
    call = {"device": device, "time": time, "caller": sender, "scans": scans}
    for _, tracked in named.send(Site, site=site, answer=answer, served=served, **call):
        if isinstance(tracked, dict):
            return tracked | {"tracked": True}
    return served.whereabouts.describe(answer) | {"tracked": False}


def checked_device(body: Any, site: Site) -> tuple[str | None, datetime | None]:
    """The `device` and `time` of a call. A time with no offset is the site's, and a number is Unix time."""
    device = body.get("device")
    if device is None:
        return None, None
    name = str(device).strip() if type(device) in (str, int) else "\0"
    if len(name) > MAX_DEVICE_LENGTH or CONTROL.search(name):
        raise ValidationError({"device": [f"Send a name of at most {MAX_DEVICE_LENGTH} printable characters."]})
    if not name or (given := body.get("time")) is None:
        return name or None, None
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if type(given) in (int, float):
            time = datetime.fromtimestamp(given / 1000 if given > MILLISECONDS_FROM else given, UTC)
        else:
            time = datetime.fromisoformat(given)
            time = time if time.tzinfo else time.replace(tzinfo=site.zone)
        if time > datetime.now(UTC) + MOST_AHEAD:
            raise ValidationError({"time": ["This is more than a day ahead. Set the device's clock, or send no time."]})
        if time.timestamp() > 0:
            return name, time
    raise ValidationError({"time": ["Send a time after 1970, such as 2025-06-11T10:14:30Z or Unix seconds, or none."]})
