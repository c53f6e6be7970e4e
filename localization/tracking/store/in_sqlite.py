"""The store of an installation without Redis: a small file of its own."""

import sqlite3
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from invrss_site.data_folder import make_private
from localization.tracking.store.base import GATHERED_SECONDS, LONGEST_LOG_SECONDS, WAIT_SECONDS, StoreDown, cursor_at

# A swap is one statement on a view, so that no process holds the write lock while it waits for the interpreter.
SCHEMA = f"""
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON; PRAGMA wal_autocheckpoint=8000;
CREATE TABLE IF NOT EXISTS states (site INTEGER, key TEXT, state BLOB, UNIQUE (site, key));
CREATE TABLE IF NOT EXISTS log (site INTEGER, id INTEGER, event TEXT, PRIMARY KEY (site, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS gathered (site INTEGER, at INTEGER, report BLOB);
CREATE INDEX IF NOT EXISTS gathered_in_order ON gathered (site, at);
PRAGMA temp_store=MEMORY;
CREATE TEMP VIEW swaps (site, key, old, new, events, now) AS SELECT 0, 0, 0, 0, 0, 0;
CREATE TEMP TRIGGER swap INSTEAD OF INSERT ON swaps BEGIN
    SELECT RAISE(ABORT, 'changed') WHERE NEW.old IS NOT (SELECT state FROM states WHERE site = NEW.site AND key = NEW.key);
    DELETE FROM states WHERE NEW.new IS NULL AND site = NEW.site AND key = NEW.key;
    INSERT INTO states SELECT NEW.site, NEW.key, NEW.new WHERE NEW.new IS NOT NULL
        ON CONFLICT (site, key) DO UPDATE SET state = excluded.state;
    INSERT INTO log SELECT NEW.site, key + max(NEW.now, 1 + (SELECT ifnull(max(id), 0) FROM log WHERE site = NEW.site)), value
        FROM json_each(NEW.events);
    DELETE FROM log WHERE site = NEW.site AND id < NEW.now - {LONGEST_LOG_SECONDS * 10**6};
END;
"""  # noqa: E501


class SQLiteStore:
    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()

    @cached_property
    def database(self) -> sqlite3.Connection:
        # Processes that turn a new file to WAL at once would fail without waiting.
        with FileLock(f"{self.path}.lock"):
            make_private(self.path)
            opened = sqlite3.connect(self.path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            opened.executescript(SCHEMA)
        return opened

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self.lock:
                return self.database.execute(statement, values).fetchall()
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreDown(f"{self.path.name}: {error}") from error

    def get(self, site_id: int, key: str) -> bytes | None:
        rows = self._run("SELECT state FROM states WHERE site = ? AND key = ?", site_id, key)
        return rows[0][0] if rows else None

    def states(self, site_id: int) -> dict[str, bytes]:
        return dict(self._run("SELECT key, state FROM states WHERE site = ?", site_id))

    def count(self, site_id: int) -> int:
        return self._run("SELECT count(*) FROM states WHERE site = ?", site_id)[0][0]

    def swap(self, site_id: int, key: str, old: bytes | None, new: bytes | None, events: Sequence[bytes] = ()) -> bool:
        listed = f"[{b','.join(events).decode()}]"
        try:
            self._run("INSERT INTO swaps VALUES (?, ?, ?, ?, ?, ?)", site_id, key, old, new, listed, cursor_at())
        except sqlite3.IntegrityError:
            return False
        return True

    def after(self, site_id: int, cursor: int, limit: int) -> list[tuple[int, bytes]]:
        statement = "SELECT id, CAST(event AS BLOB) FROM log WHERE site = ? AND id > ? ORDER BY id LIMIT ?"
        return self._run(statement, site_id, cursor, limit)

    def latest(self, site_id: int) -> int:
        return self._run("SELECT max(id) FROM log WHERE site = ?", site_id)[0][0] or cursor_at(WAIT_SECONDS)

    def trim(self, site_id: int, cursor: int) -> None:
        self._run("DELETE FROM log WHERE site = ? AND id <= ?", site_id, cursor)

    def drop(self, site_id: int, key: str, event_ids: Sequence[int]) -> None:
        self._run("DELETE FROM states WHERE site = ? AND key = ?", site_id, key)
        listed = orjson.dumps(event_ids).decode()
        self._run("DELETE FROM log WHERE site = ? AND id IN (SELECT value FROM json_each(?))", site_id, listed)

    def gather(self, site_id: int, report: bytes) -> None:
        self._run("INSERT INTO gathered VALUES (?, ?, ?)", site_id, cursor_at(), report)

    def take_gathered(self, site_id: int, older_than_s: float) -> list[bytes]:
        due = "(SELECT min(at) FROM gathered WHERE site = ?) <= ?"
        statement = f"DELETE FROM gathered WHERE site = ? AND {due} RETURNING at, report"
        rows, oldest = self._run(statement, site_id, site_id, cursor_at(older_than_s)), cursor_at(GATHERED_SECONDS)
        return [report for at, report in sorted(rows) if at > oldest]

    def clear(self, site_id: int) -> None:
        for table in ("states", "log", "gathered"):
            self._run(f"DELETE FROM {table} WHERE site = ?", site_id)

    def erase(self) -> None:
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")
