"""Restoring: in one transaction, make the archive's tables, fill them, and migrate them to this release."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import SuspiciousFileOperation
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock, Timeout
from polars.exceptions import PolarsError

from invrss_site.database import insert_rows, migration_lock
from invrss_site.errors import Refusal
from invrss_site.operations.backups import archive
from invrss_site.operations.backups.archive import Table
from invrss_site.operations.setup import refresh_sites

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    PolarsError,
    SuspiciousFileOperation,
)


def restore_backup(file: IO[bytes]) -> dict[str, Any]:
    """Gives the archive's manifest. After a failure, the installation is as it was."""
    try:
        with FileLock(settings.DATA_DIR / "run.lock", timeout=0), migration_lock(), zipfile.ZipFile(file) as zipped:
            return _restore(zipped)
    except Timeout:
        raise Refusal(f"InvRSS is running on the data folder {settings.DATA_DIR}. Stop it first.") from None
    except DAMAGE as error:
        raise Refusal(f"This is not an InvRSS backup, or it is damaged ({error}). Nothing was changed.") from error
    except (DataError, IntegrityError) as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(f"The database refuses the backup's rows ({cause}). Nothing was changed.") from error


def _restore(zipped: zipfile.ZipFile) -> dict[str, Any]:
    manifest = archive.read_manifest(zipped)
    migrations = [(app, name) for app, name in manifest["migrations"]]
    tables = archive.kept_tables(archive.models_after(migrations, "This backup"))
    with ExitStack() as undo:
        # SQLite changes tables inside a transaction only if its foreign key checks were switched off beforehand.
        with connection.constraint_checks_disabled(), transaction.atomic():
            _clear_unused_installation()
            _migrate(migrations)
            with _references_checked_afterwards(tables):
                for table in tables:
                    _fill(zipped, table, manifest["rows"][table._meta.label_lower])
            with connection.cursor() as cursor:
                for statement in connection.ops.sequence_reset_sql(no_style(), tables):
                    cursor.execute(statement)
            for name in manifest["files"]:
                _store_file(zipped, name, undo)
            _migrate()
            if manifest["release"] != version("invrss"):
                refresh_sites()
        undo.pop_all()
    return manifest


def _clear_unused_installation() -> None:
    """A first start leaves its administrator and housekeeping jobs, which is still empty enough."""
    recorder = MigrationRecorder(connection)
    if not (applied := recorder.applied_migrations()):
        return
    apps = archive.models_after(applied, "The database")
    for table in archive.kept_tables(apps):
        label = table._meta.label_lower
        if label != "jobs.job" and table._base_manager.all()[int(label == "auth.user") :].exists():
            raise Refusal(
                "This installation is not empty: it has sites or accounts, and a restore never replaces them. "
                "Restore into a new INVRSS_DATA_DIR or, on PostgreSQL, a new database."
            )
    with connection.schema_editor() as editor:
        for table in apps.get_models():
            if table._meta.managed and not table._meta.proxy:
                editor.delete_model(table)
    recorder.flush()


def _migrate(targets: list[tuple[str, str]] | None = None) -> None:
    def settle(action: str, *details: object) -> None:
        # PostgreSQL will not alter a table while a check on rows that the last migration changed is pending.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    graph = executor.loader.graph
    if targets is None:
        executor.migrate(graph.leaf_nodes())
    else:
        # Only each app's last: a target that is already applied is one to go back to.
        earlier = {parent.key for key in targets for parent in graph.node_map[key].parents}
        executor.migrate([key for key in targets if key not in earlier])


@contextmanager
def _references_checked_afterwards(tables: list[Table]) -> Iterator[None]:
    if connection.vendor == "sqlite":
        yield
        connection.check_constraints()
        return
    # PostgreSQL checks a new foreign key in one pass, and an existing one with a query for each row.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
            "WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
            [[connection.ops.quote_name(table._meta.db_table) for table in tables]],
        )
        keys = cursor.fetchall()
        for table, name, _ in keys:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        for table, name, definition in keys:
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _fill(zipped: zipfile.ZipFile, table: Table, expected: int) -> None:
    quote, fields, count = connection.ops.quote_name, archive.fields_of(table), 0
    with connection.cursor() as cursor:
        # Rows that a migration has just put there are in the archive too.
        cursor.execute(f"DELETE FROM {quote(table._meta.db_table)}")
        for name in zipped.namelist():
            if not name.startswith(f"tables/{table._meta.label_lower}/"):
                continue
            rows = archive.unpack_rows(table, zipped.read(name))
            count += len(rows)
            insert_rows(table._meta.db_table, [field.column for field in fields], rows)
    if count != expected:
        raise ValueError(f"{table._meta.label_lower} has {count:,} of its {expected:,} rows")


def _store_file(zipped: zipfile.ZipFile, name: str, undo: ExitStack) -> None:
    entry = zipped.getinfo(archive.FILES + name)
    if default_storage.exists(name):
        # A move to another database finds its files in place, and the old database still needs them.
        if _checksum(name) == entry.CRC:
            return
        default_storage.delete(name)
    undo.callback(default_storage.delete, name)
    with zipped.open(entry) as member:
        content = File(member)
        content.size = entry.file_size
        default_storage.save(name, content)


def _checksum(name: str) -> int:
    checksum = 0
    with default_storage.open(name) as stored:
        for chunk in iter(partial(stored.read, 2**20), b""):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
