"""How what was kept of traffic goes: when a person drops it, and when learning is turned off."""

from typing import Any

from django.db.models import QuerySet

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.erasing import erasing
from invrss_site.errors import InputError
from localization.models import TrafficSample, WaitingTraffic
from surveys.changes import site_changed
from surveys.models import Site

# Kinds of result: what today's sample shows, and how each check fared with the sample of its date.
LESSON, TRIAL = "traffic lesson", "traffic trial"


def samples(site: Site) -> QuerySet[TrafficSample]:
    """Latest first."""
    return site.traffic_samples.defer("packed", "sources").order_by("-pk")


def delete_traffic(site: Site) -> None:
    """The maps that learned from it go with the next refresh."""
    WaitingTraffic.objects.filter(site=site).only("pk").delete()
    site.traffic_samples.only("pk").delete()
    site.results.filter(kind__in=[LESSON, TRIAL]).only("pk").delete()


def drop(site: Site, shown: str, actor: object) -> str:
    """`shown` is the id of the sample that the person was looking at."""
    with erasing(rewrite=False):
        lock_site(site)
        if (latest := samples(site).first()) is None:
            return "Nothing is kept from traffic, so nothing has changed."
        if str(latest.pk) != shown:
            raise InputError("The map has learned more since that page was drawn. Look again, then drop it.")
        delete_traffic(site)
        audit.record(site, actor, "Dropped what the map had learned from traffic")
        site_changed(site)
    return "Dropped. The map of the surveys answers in a moment, and learning starts again from new traffic."


def follow_setting(site: Site, **signal: Any) -> None:
    """A site that stops learning loses what it has kept, in the transaction that changes its setting."""
    stopped = {"site": site, "site__learn_from_traffic": False}
    if TrafficSample.objects.filter(**stopped).exists() or WaitingTraffic.objects.filter(**stopped).exists():
        with erasing(rewrite=False):
            delete_traffic(site)
