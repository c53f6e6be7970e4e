"""Hands a feed's events to the open connections of this process. One thread reads each feed, however many listen."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

import orjson
from rest_framework.exceptions import Throttled

from invrss_site.web import streaming
from localization.tracking import feed
from localization.tracking.feed import Event
from localization.tracking.store import StoreDown

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# Listeners are woken this far apart, so that a locate call never waits behind hundreds of threads. The more there are,
# the fewer and larger their writes.
WAKE_SECONDS = 0.002
# How soon a quiet connection notices that it must end.
TICK_SECONDS = 1
# A reader with this many polls unread is at least a minute behind, and is let go.
MOST_UNREAD = 240
# Of each kind: a site's events, and the receipts of FIND3's app. So phones never crowd out other systems.
MOST_LISTENERS = streaming.MOST_OPEN // 2
RETRY_SECONDS = 30


class Framed(NamedTuple):
    """An event, with the bytes that send it as a server-sent event, which its listeners share."""

    event: Event
    frame: bytes


Unread = SimpleQueue[list[Framed]]

_lock = threading.Lock()
# By feed, each listener's queue, and its devices in folded case. No devices stands for all.
_listeners: dict[int, dict[Unread, frozenset[str]]] = {}


def check_room(feed_id: int) -> None:
    """Feeds with a negative id hold receipts."""
    with _lock:
        count = sum(len(each) for other, each in _listeners.items() if (other < 0) == (feed_id < 0))
    if count >= MOST_LISTENERS:
        raise Throttled(RETRY_SECONDS, f"A web process keeps at most {MOST_LISTENERS} such streams open.")


def listen(feed_id: int, cursor: int, devices: Collection[str], allowed: Callable[[], bool]) -> Iterator[list[Framed]]:
    """The events after `cursor`, each once and in order, while `allowed`. A quiet second gives an empty list.

    Of `devices`, letter case is ignored. Events of others may come along.
    """
    unread: Unread = SimpleQueue()
    try:
        with suppress(StoreDown):
            _join(feed_id, unread, frozenset(map(str.casefold, devices)))
            for news in _missed_then_new(feed_id, cursor, unread):
                if streaming.stopping.is_set() or unread.qsize() > MOST_UNREAD or not allowed():
                    return
                if news and news[0].event["id"] <= cursor:
                    news = [each for each in news if each.event["id"] > cursor]
                cursor = news[-1].event["id"] if news else cursor
                yield news
    finally:
        with _lock:
            _listeners.get(feed_id, {}).pop(unread, None)


def _missed_then_new(feed_id: int, cursor: int, unread: Unread) -> Iterator[list[Framed]]:
    # The poller brings whatever comes after this.
    joined_at = feed.latest(feed_id)
    while cursor < joined_at and (missed := _after(feed_id, cursor)):
        cursor = missed[-1].event["id"]
        yield missed
    while True:
        try:
            yield unread.get(timeout=TICK_SECONDS)
        except Empty:
            yield []


def _after(feed_id: int, cursor: int) -> list[Framed]:
    return [
        Framed(event, b"id: %d\nevent: %b\ndata: %b\n\n" % (event["id"], event["type"].encode(), orjson.dumps(event)))
        for event in feed.after(feed_id, cursor)
    ]


def _join(feed_id: int, unread: Unread, devices: frozenset[str]) -> None:
    latest = feed.latest(feed_id)
    with _lock:
        if feed_id not in _listeners:
            _listeners[feed_id] = {}
            threading.Thread(target=_poll, args=[feed_id, latest], daemon=True).start()
        _listeners[feed_id][unread] = devices


def _poll(feed_id: int, cursor: int) -> None:
    while True:
        time.sleep(POLL_SECONDS)
        news = []
        try:
            news = _after(feed_id, cursor)
        except StoreDown:
            pass
        except Exception:
            logger.exception("The feed could not be read")
        # Only now, so that whoever joins later finds these events among those that it missed.
        with _lock:
            if not (listeners := _listeners[feed_id].copy()):
                del _listeners[feed_id]
                return
        if streaming.stopping.is_set():
            for unread in listeners:
                unread.put([])
        elif news:
            cursor = news[-1].event["id"]
            _hand_out(news, listeners)


def _hand_out(news: list[Framed], listeners: dict[Unread, frozenset[str]]) -> None:
    by_device = defaultdict(list)
    for each in news:
        by_device[(each.event["device"] or "").casefold()].append(each)
    for unread, devices in listeners.items():
        own = (each for name in by_device.keys() & devices for each in by_device[name])
        if due := sorted(own, key=lambda each: each.event["id"]) if devices else news:
            unread.put(due)
            time.sleep(WAKE_SECONDS)
