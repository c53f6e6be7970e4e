"""Bringing the database up to this release, filling a table fast, and how long to wait."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import BaseFileLock, FileLock

# How long one query may take on PostgreSQL. Jobs and commands have the longest; `invrss web` gives requests less.
LONGEST_QUERY_SECONDS = 3600
query_seconds: ContextVar[float] = ContextVar("query_seconds", default=LONGEST_QUERY_SECONDS)


@contextmanager
def waiting(seconds: float) -> Iterator[None]:
    token = query_seconds.set(seconds)
    try:
        yield
    finally:
        query_seconds.reset(token)


def insert_rows(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Values go to the driver as they are. Making a model instance of each row would take several times as long."""
    quote = connection.ops.quote_name
    target = f"{quote(table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", list(rows))


def migration_lock() -> BaseFileLock:
    return FileLock(settings.DATA_DIR / "migrate.lock")


def migrate() -> None:
    with migration_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)
