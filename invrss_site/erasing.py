"""Deleting for good: the rows, their stored files, and the old copies that a database keeps in its own files."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import OperationalError, connection, models, transaction

from invrss_site.database import LONGEST_QUERY_SECONDS, waiting
from invrss_site.jobs.registry import job
from invrss_site.jobs.running import Run
from invrss_site.jobs.services import enqueue

logger = logging.getLogger(__name__)

# Others wait behind the lock that compacting asks for, so it gives up soon and leaves the rest to a job.
LOCK_SECONDS, JOB_LOCK_SECONDS = 5, 100
SMALL_TABLE_BYTES = 200 * 10**6
LEFTOVERS = "The database is busy, so a background job will clear the last traces from its files."


@dataclass
class Erasure:
    complete: bool = True

    def said(self, event: str) -> str:
        return f"{event}." if self.complete else f"{event}. {LEFTOVERS}"


@contextmanager
def erasing(*, rewrite: bool = True) -> Iterator[Erasure]:
    """A transaction. Once it commits, nothing is left of the rows that it deleted or changed, nor of their files.

    With `rewrite`, rows that were deleted earlier are cleared too, such as a deleted member's used invitation.
    Without it, a large PostgreSQL table is not locked and rewritten: its freed space is left for new rows to cover.
    """
    erasure = Erasure()
    with waiting(LONGEST_QUERY_SECONDS), transaction.atomic():
        before = file_names(apps.get_models())
        yield erasure
        unused = before - file_names(apps.get_models())
        transaction.on_commit(partial(_clear, erasure, unused, _tables(rewrite), rewrite))


def file_names(tables: Iterable[type[models.Model]]) -> set[str]:
    return {
        name
        for table in tables
        for field in table._meta.local_concrete_fields
        if isinstance(field, models.FileField)
        for name in table._base_manager.values_list(field.name, flat=True)
        if name
    }


def _tables(rewrite: bool) -> list[str]:
    """On PostgreSQL, those in which this transaction leaves dead rows and, with `rewrite`, all that are small."""
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT relname FROM pg_stat_xact_user_tables WHERE relname = ANY(%s) "
            "AND (n_tup_del + n_tup_upd > 0 OR pg_total_relation_size(relid) < %s)",
            [connection.introspection.django_table_names(), SMALL_TABLE_BYTES if rewrite else 0],
        )
        return [name for (name,) in cursor.fetchall()]


def _clear(erasure: Erasure, files: set[str], tables: list[str], rewrite: bool) -> None:
    for name in files:
        default_storage.delete(name)
    try:
        _compact(tables, rewrite, LOCK_SECONDS)
    except OperationalError as error:
        logger.warning("The database could not be compacted yet: %s", error)
        erasure.complete = False
        enqueue(compact_database, tables=tables, rewrite=rewrite)


@job("Clearing deleted data from the database's files", lane="compact")
def compact_database(run: Run, tables: list[str], rewrite: bool) -> None:
    _compact(tables, rewrite, JOB_LOCK_SECONDS)


def _outwait_older_transactions(seconds: int) -> None:
    """VACUUM copies the deleted rows while an older transaction reads this database, or writes to any on the server."""
    deadline = time.monotonic() + seconds
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_current_xact_id()::xid")
        (now,) = cursor.fetchone()
        while time.monotonic() < deadline:
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE age(backend_xid) > age(%(now)s::xid) "
                "OR (datname = current_database() AND age(backend_xmin) > age(%(now)s::xid))",
                {"now": now},
            )
            if not cursor.fetchone():
                return
            time.sleep(0.05)
    raise OperationalError("An older transaction still needs the deleted rows.")


def _compact(tables: list[str], rewrite: bool, seconds: int) -> None:
    try:
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                _outwait_older_transactions(seconds)
                cursor.execute(f"SET lock_timeout = {seconds * 1000}")
                for table in tables:
                    cursor.execute("SELECT pg_total_relation_size(quote_ident(%s)) < %s", [table, SMALL_TABLE_BYTES])
                    full = rewrite or cursor.fetchone()[0]
                    # The planner's statistics hold sample values, so they are made anew too.
                    cursor.execute(f"VACUUM (FULL {full}, ANALYZE) {connection.ops.quote_name(table)}")
                return
            cursor.execute(f"PRAGMA busy_timeout = {seconds * 1000}")
            if rewrite:
                cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if cursor.fetchone()[0]:
                raise OperationalError("A reader, such as a backup, still needs the log.")
    finally:
        # The next connection has the usual timeouts again.
        connection.close()
