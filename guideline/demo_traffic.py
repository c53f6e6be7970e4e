"""Keeps the demo's simulated devices moving. Their scans are located and tracked like a real phone's."""

import logging
import time
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Max

from guideline.demo import CLINIC_SLUG, SLUG
from guideline.engine import demo_walkers
from guideline.engine.demo_walkers import Walkers
from localization.live.locating import locate
from localization.live.serving import NoMap
from localization.maps import servable_maps
from localization.tracking.reading import last_positions
from surveys.models import Site
from surveys.models.sites import Tracking

logger = logging.getLogger(__name__)

SCAN_EVERY_S = 3
# What there is to replay at the start.
HISTORY_S = 15 * 60
BUILDINGS = {SLUG: demo_walkers.office, CLINIC_SLUG: demo_walkers.clinic}


class DemoTraffic:
    def __init__(self) -> None:
        self.walkers = {slug: Walkers(building()) for slug, building in BUILDINGS.items()}
        self.started: set[int] = set()

    def step(self, now: float) -> None:
        """One scan from each device. A site's first step also makes up for the last minutes."""
        for site in Site.objects.filter(simulated=True).exclude(tracking=Tracking.OFF):
            walkers = self.walkers.get(site.slug.removeprefix("simulated-"))
            if walkers is None or not servable_maps(site).exists():
                continue
            moments = np.array([now]) if site.pk in self.started else _missed(site, now)
            with suppress(NoMap):
                for moment, scans in zip(moments.tolist(), walkers.scans(moments), strict=True):
                    for device, scan in scans.items():
                        locate(site, [scan], device=device, time=datetime.fromtimestamp(moment, UTC))
                self.started.add(site.pk)


def _missed(site: Site, now: float) -> np.ndarray:
    last = last_positions(site.devices.all()).aggregate(last=Max("time"))["last"]
    # Counts keep no time to go on from, and would take the same minutes again at each start.
    seconds = min(HISTORY_S, now - last.timestamp() if last else HISTORY_S) if site.tracking == Tracking.ON else 0
    return now - np.arange(0, max(seconds, 1), SCAN_EVERY_S)[::-1]


def walk_forever() -> None:
    traffic = DemoTraffic()
    while True:
        time.sleep(SCAN_EVERY_S - time.time() % SCAN_EVERY_S)
        try:
            traffic.step(float(round(time.time())))
        except (DatabaseError, InterfaceError) as error:
            logger.warning("The demo's devices cannot reach the database: %s", error)
            connection.close()
