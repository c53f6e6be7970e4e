"""Tells FIND3's app, on whichever process holds its socket, that its scan was taken.

Phones may share a key, and then nothing tells a phone's own socket from another's that gives its name. So a receipt
holds only what the app shows: the time, and how many readings there were. It has no name, place or reading.
"""

from contextlib import suppress
from typing import Any

import orjson
from django.utils import timezone
from django.utils.crypto import salted_hmac

from localization.tracking.feed import Event
from localization.tracking.find3 import shapes
from localization.tracking.store import StoreDown, shared
from localization.tracking.store.base import cursor_at
from surveys.formats.limits import MAX_READINGS_PER_SCAN
from surveys.models import Site

# The app ignores what is older than three.
KEPT_SECONDS = 5


def feed_of(site: Site) -> int:
    """A feed of their own keeps them from the site's events."""
    return -site.pk


def recipient(family: str, device: str) -> str:
    """The app lower-cases both when it posts, but not when it opens its socket. A code's hyphen is optional."""
    secret = "".join(filter(str.isalnum, family.lower()))
    return salted_hmac("FIND3 receipt", f"{secret} {device.casefold()}", algorithm="sha256").hexdigest()[:32]


def send(site: Site, family: str, device: str, document: dict[str, Any], **signal: Any) -> None:
    # The app compares this with its own clock.
    time = document["t"] if type(document.get("t")) is int else shapes.milliseconds(timezone.now())
    heard = {kind: document["s"].get(kind) for kind in ("wifi", "bluetooth")}
    counts = {kind: min(len(each), MAX_READINGS_PER_SCAN) if type(each) is dict else 0 for kind, each in heard.items()}
    receipt = {"type": "receipt", "device": recipient(family, device), "time": time, "counts": counts}
    with suppress(StoreDown):
        shared().swap(feed_of(site), "", None, None, [orjson.dumps(receipt)])
        shared().trim(feed_of(site), cursor_at(KEPT_SECONDS))


def message(site: Site, device: str, receipt: Event) -> bytes:
    # The app counts the entries.
    entries = {kind: dict.fromkeys(map(str, range(count)), 0) for kind, count in receipt["counts"].items()}
    return shapes.message(shapes.sensors(site, device, receipt["time"], {}) | {"s": entries}, [])


def forget(site: Site, device: str | None, **signal: Any) -> None:
    """A device that posts with a survey key is also listed as a scanner, which says when it was last heard."""
    if device:
        site.scanners.filter(name=device, key__isnull=False, held_scans=None, tap_surveys=None).delete()
    with suppress(StoreDown):
        shared().clear(feed_of(site))
