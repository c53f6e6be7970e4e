"""A step of learning takes the waiting scans into a new sample. The pipeline then decides what the map makes of it."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from invrss_site.jobs.registry import job
from invrss_site.jobs.running import Run
from invrss_site.jobs.services import enqueue
from localization.engine.traffic.sample import EMPTY, Sample, take_in
from localization.map_builder import MapBuilder
from localization.map_rules import MapRules
from localization.maps import active_map
from localization.models import WaitingTraffic
from localization.tracking.learning import keeping
from localization.tracking.learning.lessons import excluded_among, part_of, usable_samples
from surveys.changes import site_changed
from surveys.models import Site

STEP_EVERY = timedelta(days=1)
# Without a step for this long, the sample says no more of today than the surveys do.
EXPIRES_AFTER = timedelta(days=90)
# A step waits for enough scans to judge new sources by: so many a point, within these bounds.
SCANS_A_POINT, FEWEST_SCANS, ENOUGH_SCANS = 5, 50, 1000


def waiting_and_needed(site: Site) -> tuple[int, int]:
    waiting = WaitingTraffic.objects.filter(site=site).values_list("scan_count", flat=True).first() or 0
    points = radio_map.point_count if (radio_map := active_map(site)) else 0
    return waiting, min(max(SCANS_A_POINT * points, FEWEST_SCANS), ENOUGH_SCANS)


@job("Looking for traffic to learn from", every=timedelta(hours=1))
def find_waiting_traffic(run: Run) -> None:
    for site in Site.objects.filter(learn_from_traffic=True):
        latest, (waiting, needed) = keeping.samples(site).first(), waiting_and_needed(site)
        age = timezone.now() - latest.made_at if latest else STEP_EVERY
        if age >= STEP_EVERY and waiting >= needed:
            enqueue(learn_from_traffic, site_id=site.pk)
        elif age > EXPIRES_AFTER:
            with transaction.atomic():
                keeping.delete_traffic(site)
                site_changed(site)


def ask_for_step(site: Site) -> str:
    waiting, needed = waiting_and_needed(site)
    if waiting < needed:
        raise InputError(f"Only {waiting:,} scans are waiting, and a step needs {needed:,}.")
    enqueue(learn_from_traffic, site_id=site.pk)
    return "The waiting scans are being taken in."


@job("Learning from traffic", lane="maps", needs="plan")
def learn_from_traffic(run: Run) -> None:
    site = Site.objects.get(pk=run.site_id)
    rules, row = MapRules(site), WaitingTraffic.objects.filter(site=site).first()
    if row is None or (spec := rules.current()) is None:
        return
    run.report(0, "Placing the scans")
    last = usable_samples(rules).first()
    kept, batch = part_of(rules, last).load() if last else EMPTY, Sample.from_bytes(bytes(row.packed))
    batch = batch.without(excluded_among(rules, batch.scans.sources))
    sample = take_in(kept, batch, MapBuilder(site).built(spec).fingerprints)
    packed = bytes(sample)
    run.report(0.9, "")
    with transaction.atomic():
        lock_site(site)
        # The row is gone if someone dropped the traffic meanwhile.
        if WaitingTraffic.objects.filter(pk=row.pk).only("pk").delete()[0] and len(sample) and sample is not kept:
            site.traffic_samples.create(
                calibrations=[each.pk for each in rules.calibrations],
                scan_count=len(sample),
                sources=sample.scans.sources,
                packed=packed,
            )
            site_changed(site)
