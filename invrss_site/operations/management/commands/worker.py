import gc
import warnings
from argparse import ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready

from invrss_site import commands
from invrss_site.jobs.broker import WORK, app
from invrss_site.jobs.registry import kinds
from invrss_site.jobs.running import work_until_idle
from invrss_site.operations import heartbeats
from invrss_site.operations.processes import end_with_supervisor
from invrss_site.web import refreshing
from localization.tracking.connections.webhooks.sending import send_due


class Command(commands.Command):
    help = "Runs a Celery worker. `invrss run` starts one by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=2, help="jobs to run at once (default: %(default)s)")

    def handle(self, *args: Any, threads: int, **options: Any) -> None:
        end_with_supervisor()
        kinds()
        # Loading a large session makes many objects, and each full collection would walk every module too.
        gc.freeze()
        refreshing.refresher(send_due)
        refreshing.start()
        app.task(work_until_idle, name=WORK)
        worker_ready.connect(lambda **_: heartbeats.start_beating(heartbeats.WORKER), weak=False)
        # Celery's advice to root names an option that this command lacks, and buries the sign-in details.
        warnings.simplefilter("ignore", SecurityWarning)
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
        app.worker_main(["--quiet", "worker", "--pool=threads", f"--concurrency={threads}", *quiet])
