import time
from collections.abc import Sequence
from typing import Protocol

from django.db import OperationalError

WAIT_SECONDS = 1
# Events that nobody could record, as the database was down, are lost after this time.
LONGEST_LOG_SECONDS = 1800
GATHERED_SECONDS = 300


class StoreDown(OperationalError):
    """Locating goes on without tracking. Other calls get the same 503 as when the database is down."""


def cursor_at(seconds_ago: float = 0) -> int:
    """An event's id is its arrival in microseconds, or the next free number. So ids still rise after a restart."""
    return int((time.time() - seconds_ago) * 1e6)


class Store(Protocol):
    """For each site, states by key, and a log of events."""

    def get(self, site_id: int, key: str) -> bytes | None: ...

    def states(self, site_id: int) -> dict[str, bytes]: ...

    def count(self, site_id: int) -> int: ...

    def swap(self, site_id: int, key: str, old: bytes | None, new: bytes | None, events: Sequence[bytes] = ()) -> bool:
        """If the state is still `old`, replace it and log the JSON objects `events`, in one step."""

    def after(self, site_id: int, cursor: int, limit: int) -> list[tuple[int, bytes]]: ...

    def latest(self, site_id: int) -> int:
        """A cursor after which come only the events that are yet to happen."""

    def trim(self, site_id: int, cursor: int) -> None:
        """Drop the events up to and including `cursor`."""

    def drop(self, site_id: int, key: str, event_ids: Sequence[int]) -> None: ...

    def gather(self, site_id: int, report: bytes) -> None:
        """Hold a receiver's report until the others' have come."""

    def take_gathered(self, site_id: int, older_than_s: float) -> list[bytes]:
        """Remove and give all the reports, if the first is that old."""

    def clear(self, site_id: int) -> None: ...

    def erase(self) -> None:
        """Leave no copy on a disk of what has been dropped."""
