import socket
from argparse import ArgumentParser
from typing import Any

from invrss_site import commands
from invrss_site.errors import Refusal
from invrss_site.operations import heartbeats


class Command(commands.Command):
    help = "Succeeds if a worker, scheduler or MQTT bridge on this machine is alive. For container health checks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("role", choices=[heartbeats.WORKER, heartbeats.SCHEDULER, heartbeats.MQTT])

    def handle(self, *args: Any, role: str, **options: Any) -> None:
        if not heartbeats.alive(role).filter(host=socket.gethostname()).exists():
            raise Refusal(f"No {role} on this machine has reported in the last {heartbeats.SILENCE.seconds} seconds.")
