"""Each process holds a few live scans of each point, and hands them on once a minute. No call waits for that."""

import logging
import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import DatabaseError, InterfaceError, connection

from surveys.formats.limits import MAX_LABEL_LENGTH
from surveys.models import Site

logger = logging.getLogger(__name__)

HELD_SECONDS = 60
SCANS_A_POINT, MOST_READINGS = 12, 100_000

Scan = Mapping[str, float]


@dataclass
class _Held:
    by_point: dict[tuple[str | None, str], list[Scan]] = field(default_factory=dict)
    readings: int = 0


_held: dict[int, _Held] = {}
_lock = threading.Lock()


def gather(site: Site, scans: Sequence[Scan], answer: Mapping[str, Any], **signal: Any) -> None:
    """Scans sent together are nearly copies, so the first stands for all."""
    if not (estimate := answer["estimate"]):
        return
    with _lock:
        if (held := _held.get(site.pk)) is None:
            held = _held[site.pk] = _Held()
            timer = threading.Timer(HELD_SECONDS, _hand_on_later, [site.pk])
            timer.daemon = True
            timer.start()
        here = held.by_point.setdefault((estimate["floor"], estimate["point"]), [])
        if len(here) < SCANS_A_POINT and held.readings < MOST_READINGS:
            here.append({label: dbm for label, dbm in scans[0].items() if len(label) <= MAX_LABEL_LENGTH})
            held.readings += len(scans[0])


def hand_on(site_id: int) -> None:
    # Imported late, so that commands which only touch the database start without NumPy.
    from localization.tracking.learning import waiting

    with _lock:
        held = _held.pop(site_id, _Held())
    spots = [zlib.crc32(ascii(point).encode()) for point, scans in held.by_point.items() for _ in scans]
    if spots:
        waiting.add(site_id, [scan for scans in held.by_point.values() for scan in scans], spots)


def _hand_on_later(site_id: int) -> None:
    try:
        hand_on(site_id)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A minute of traffic was not learned from: %s", error)
    finally:
        connection.close()
