"""How workers, the scheduler and the MQTT bridge show that they are alive, on whichever machine they run."""

import os
import socket
import threading
import time
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from invrss_site.operations.models import Heartbeat

WORKER, SCHEDULER, MQTT = "worker", "scheduler", "mqtt"
BEAT_SECONDS = 3
# Long enough for a beat to wait behind an import's write lock on SQLite.
SILENCE = timedelta(seconds=20)


def alive(role: str) -> QuerySet[Heartbeat]:
    # The database's clock, since machines disagree about the time.
    return Heartbeat.objects.filter(role=role, at__gt=Now() - SILENCE)


def beat(role: str) -> None:
    own = {"role": role, "host": socket.gethostname(), "process": os.getpid()}
    if not Heartbeat.objects.filter(**own).update(at=Now()):
        Heartbeat.objects.filter(at__lt=Now() - SILENCE).delete()
        Heartbeat.objects.create(**own, at=Now())


def start_beating(role: str) -> None:
    def beat_forever() -> None:
        while True:
            try:
                beat(role)
            except (DatabaseError, InterfaceError):
                connection.close()
            time.sleep(BEAT_SECONDS)

    threading.Thread(target=beat_forever, daemon=True).start()
