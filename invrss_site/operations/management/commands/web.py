import os
import sys
from argparse import ArgumentParser
from contextlib import suppress
from multiprocessing import parent_process, set_start_method
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from granian import Granian
from granian.constants import Interfaces, PyRuntimes
from granian.log import LogLevels

from invrss_site import commands
from invrss_site.operations.gateway import Gateway
from invrss_site.operations.processes import end_with, end_with_supervisor
from invrss_site.web import refreshing, streaming

# At once, in each process. Threads are started only as they are needed.
MOST_REQUESTS = 1024
# Metrics are memory-mapped, and writing to a mapped file on a full disk kills the process.
SHARED_MEMORY = Path("/dev/shm")


def load_application() -> Any:
    if server := parent_process():
        end_with(server.pid or 0)
    from invrss_site.wsgi import application

    refreshing.start()
    return Gateway(application)


def allow_many_open_files() -> None:
    """Each file of a large upload is held open until the request ends."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 65_536)), most))


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (default: %(default)s)")


class Command(commands.Command):
    help = "Serves the pages and the API, with no worker. `invrss run` starts both."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_arguments(parser)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        end_with_supervisor()
        # Forking would copy this process's threads' locks in whatever state they are.
        set_start_method("spawn", force=True)
        allow_many_open_files()
        parent = SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else None
        with TemporaryDirectory(prefix="invrss-metrics-", dir=parent) as metrics:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
            self.serve(host, port)

    def serve(self, host: str, port: int) -> None:
        Granian(
            f"{__name__}:load_application",
            factory=True,
            address=host,
            port=port,
            # Its WSGI interface has no WebSockets.
            interface=Interfaces.RSGI,
            py_runtime=PyRuntimes.threading,
            workers=int(os.environ.get("INVRSS_WEB_PROCESSES") or min(os.cpu_count() or 1, 2)),
            blocking_threads=MOST_REQUESTS + streaming.MOST_OPEN,
            backpressure=MOST_REQUESTS + streaming.MOST_OPEN,
            respawn_failed_workers=True,
            workers_kill_timeout=2,
            # Its warning about many threads does not apply, as the gateway lets only a few of them run.
            log_level=LogLevels.error,
        ).serve()
