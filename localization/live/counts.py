"""The stored per-source counts from which vanished sources are found."""

import logging
import threading

from django.db import DatabaseError, InterfaceError, connection, transaction

from localization.engine.vanished import SourceCounts
from localization.live.models import SourceCount
from localization.models import RadioMap

logger = logging.getLogger(__name__)


def vanished(map_id: int) -> frozenset[str]:
    return frozenset(SourceCount.objects.filter(map=map_id, vanished=True).values_list("source", flat=True))


@transaction.atomic
def add(map_id: int, batch: dict[str, SourceCounts]) -> None:
    list(RadioMap.objects.select_for_update(no_key=True).filter(pk=map_id).values_list("pk"))
    stored = {row.source: SourceCounts(row.heard, tuple(row.silent)) for row in SourceCount.objects.filter(map=map_id)}
    totals = {source: stored.get(source, SourceCounts()).then(counts) for source, counts in batch.items()}
    SourceCount.objects.bulk_create(
        [
            SourceCount(map_id=map_id, source=source, heard=total.heard, silent=total.silent, vanished=total.vanished)
            for source, total in totals.items()
        ],
        update_conflicts=True,
        unique_fields=["map", "source"],
        update_fields=["heard", "silent", "vanished"],
    )


def carry_over(old_id: int, new_id: int) -> None:
    """Traffic makes a new map each day, and a vanished source must not seem to be back each time."""
    gone = SourceCount.objects.filter(map=old_id, vanished=True).values("source", "heard", "silent", "vanished")
    SourceCount.objects.bulk_create([SourceCount(map_id=new_id, **row) for row in gone], ignore_conflicts=True)


def add_later(map_id: int, batch: dict[str, SourceCounts]) -> None:
    """On a thread of its own, so that no locate call waits for the database's write lock."""

    def write() -> None:
        try:
            add(map_id, batch)
        except (DatabaseError, InterfaceError) as error:
            logger.warning("A batch of source counts was dropped: %s", error)
        finally:
            connection.close()

    if batch:
        threading.Thread(target=write, daemon=True).start()
