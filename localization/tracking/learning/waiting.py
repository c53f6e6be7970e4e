"""The scans of all processes wait in one bounded sample for the next step of learning."""

from collections.abc import Mapping, Sequence

from django.db import transaction

from invrss_site.accounts.sites import lock_site
from localization.engine.traffic.sample import EMPTY, MOST_SCANS_A_POINT, Sample
from localization.models import WaitingTraffic
from surveys.models import Site
from surveys.scans import Scans

MOST_READINGS = 500_000
# Another process may write between this one's read and its write. A batch that loses so often is let go.
ATTEMPTS = 3


def add(site_id: int, scans: Sequence[Mapping[str, float]], spots: Sequence[int]) -> None:
    batch = Sample.of(Scans.from_mappings(scans), spots)
    for _ in range(ATTEMPTS):
        if (row := _row(site_id)) is None:
            return
        # The lowest signatures stay, which makes a fair sample of the day whenever each scan came.
        both = Sample.join([Sample.from_bytes(bytes(row.packed)), batch]).thinned(MOST_SCANS_A_POINT, MOST_READINGS)
        unchanged = WaitingTraffic.objects.filter(pk=row.pk, revision=row.revision)
        if unchanged.update(packed=bytes(both), scan_count=len(both), revision=row.revision + 1):
            return


def _row(site_id: int) -> WaitingTraffic | None:
    """None where the site has been deleted, or has stopped learning, since the scans came."""
    if row := WaitingTraffic.objects.filter(site=site_id).first():
        return row
    with transaction.atomic():
        lock_site(Site(pk=site_id))
        if not Site.objects.filter(pk=site_id, learn_from_traffic=True).exists():
            return None
        return WaitingTraffic.objects.get_or_create(site_id=site_id, defaults={"packed": bytes(EMPTY)})[0]
