import socket
import threading
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

import psutil
from django.conf import settings
from filelock import FileLock, Timeout

from guideline.demo import demo_site
from guideline.demo_traffic import walk_forever
from guideline.tasks import create_demo
from invrss_site import commands, database
from invrss_site.errors import Refusal
from invrss_site.jobs.broker import recreate_embedded_broker
from invrss_site.jobs.scheduler import schedule_forever
from invrss_site.jobs.services import enqueue, without_waking
from invrss_site.operations import setup
from invrss_site.operations.management.commands.web import add_address_arguments
from invrss_site.operations.processes import Supervisor, check_port_free, invrss

EVERY_ADDRESS = ("0.0.0.0", "::")


class Command(commands.Command):
    help = "Migrates, then serves the pages, the API and a Celery worker until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add a simulated site to look around in")
        add_address_arguments(parser)

    def handle(self, *args: Any, demo: bool, host: str, port: int, **options: Any) -> None:
        try:
            with FileLock(settings.DATA_DIR / "run.lock", timeout=0), suppress(KeyboardInterrupt):
                self.serve(demo, host, port)
        except Timeout:
            raise Refusal(f"InvRSS is already running on the data folder {settings.DATA_DIR}.") from None

    def serve(self, demo: bool, host: str, port: int) -> None:
        address = "127.0.0.1" if host == "localhost" else host
        check_port_free(address, port)
        database.migrate()
        setup.collect_static()
        setup.refresh_sites()
        if not settings.REDIS_URL:
            recreate_embedded_broker()
        if demo:
            with without_waking():
                enqueue(create_demo, site_id=demo_site().pk)
        processes = {"web server": invrss("web", "--host", address, "--port", str(port)), "worker": invrss("worker")}
        if settings.MQTT_URL:
            processes["MQTT bridge"] = invrss("mqtt")
        names = {"INVRSS_ALLOWED_HOSTS": ",".join([*settings.ALLOWED_HOSTS, *own_names(host)])}
        with Supervisor(processes, names) as supervisor:
            self.greet("127.0.0.1" if host in EVERY_ADDRESS else bracketed(host), port)
            threading.Thread(target=schedule_forever, daemon=True).start()
            if demo:
                threading.Thread(target=walk_forever, daemon=True).start()
            supervisor.watch()

    def greet(self, host: str, port: int) -> None:
        password = setup.create_administrator()
        self.stdout.write(f"InvRSS is starting at http://{host}:{port}/ with its data in {settings.DATA_DIR}")
        if password:
            self.stdout.write(
                f"Sign in with these, which are shown only once:\n  Username: admin\n  Password: {password}"
            )
        else:
            self.stdout.write("Lost your password? Set a new one with: invrss changepassword admin")
        self.stdout.write("Press Ctrl-C to stop.")
        self.stdout.flush()


def bracketed(address: str) -> str:
    return f"[{address.partition('%')[0]}]" if ":" in address else address


def own_names(host: str) -> list[str]:
    """The names by which others reach a server that listens on `host`."""
    if host not in EVERY_ADDRESS:
        return [bracketed(host)]
    cards = psutil.net_if_addrs().values()
    addresses = [each.address for card in cards for each in card if each.family in (socket.AF_INET, socket.AF_INET6)]
    return [socket.gethostname(), f"{socket.gethostname()}.local", *map(bracketed, [host, *addresses])]
