"""A site's latest events, for whoever follows them live. Reading them needs no database."""

from typing import Any

import orjson

from localization.tracking.store import shared

Event = dict[str, Any]

POSITION, ENTER, LEAVE, SILENT = TYPES = ("position", "enter", "leave", "silent")
# A position that came after a later one. It joins the history, and is no news.
LATE = "late"
# How long recorded events stay in the feed, for a reader who reconnects.
KEPT_SECONDS = 60
MOST_EVENTS = 5_000


def latest(site_id: int) -> int:
    return shared().latest(site_id)


def after(site_id: int, cursor: int, limit: int = MOST_EVENTS) -> list[Event]:
    """Oldest first. Each has an `id`, which is the cursor for the next call."""
    while events := logged(site_id, cursor, limit):
        if news := [event for event in events if event["type"] != LATE]:
            for event in news:
                event.pop("repeat", None)
            return news
        cursor = events[-1]["id"]
    return []


def logged(site_id: int, cursor: int, limit: int = MOST_EVENTS) -> list[Event]:
    """With what only the recording needs."""
    return [{"id": number, **orjson.loads(event)} for number, event in shared().after(site_id, cursor, limit)]
