"""What goes when scans or an account are deleted: the maps and results that were made from them."""

from collections.abc import Callable, Sequence
from typing import Any

from django.conf import settings
from django.db.models import QuerySet, Value
from django.db.models.functions import Replace
from django.dispatch import receiver

from invrss_site.accounts.deleting import account_deleting
from invrss_site.web.refreshing import refresher
from localization.dashboards.models import Alert
from localization.models import RadioMap, Result
from localization.tracking.learning import keeping
from surveys.deleting import listing, scans_deleting
from surveys.formats.notes import counted
from surveys.models import Session, Site


def _built_from(site: Site, sessions: Sequence[Session]) -> QuerySet[RadioMap]:
    return site.maps.filter(sessions__in=sessions).distinct()


@receiver(listing)
def list_maps(site: Site, sessions: Sequence[Session] | None, **signal: Any) -> list[str]:
    maps = counted(
        (site.maps if sessions is None else _built_from(site, sessions)).exclude(number=None).count(), "radio map"
    )
    if sessions is None:
        return [f"{maps}, and all scores, alerts and robot requests"]
    learned = ["What the map has learned from traffic. It starts again"] * site.traffic_samples.exists()
    return [f"{maps} built from them. Locating may pause while the map is made again from what is left", *learned]


@receiver(scans_deleting)
def delete_maps(
    site: Site, sessions: Sequence[Session], sources: set[str], redact: Callable[[str], str], **signal: Any
) -> None:
    stale = set(_built_from(site, sessions).values_list("pk", flat=True))
    # Nothing says which scans of traffic are a device's, and any of them may have heard a source that goes.
    keeping.delete_traffic(site)
    stale.update(site.maps.exclude(traffic=None).values_list("pk", flat=True))
    for pk, spec, reason in site.maps.values_list("pk", "spec", "reason"):
        if not sources.isdisjoint([*spec["excluded"], *spec["aliases"], *spec["aliases"].values()]):
            stale.add(pk)
        site.maps.filter(pk=pk).update(reason=redact(reason))
    site.maps.filter(pk__in=stale).only("pk").delete()
    # A result that something refers to is its owner's to delete.
    unowned = {relation.name: None for relation in Result._meta.related_objects}
    site.results.filter(**unowned).only("pk").delete()

    gone = {session.pk for session in sessions if not session.scans.exists()}
    for choice in site.map_choices.filter(sessions__isnull=False):
        choice.sessions = [pk for pk in choice.sessions or () if pk not in gone]
        if choice.sessions:
            choice.save()
        else:
            choice.delete()
    for alert in Alert.objects.filter(site=site):
        alert.message, alert.sources = redact(alert.message), [each for each in alert.sources if each not in sources]
        alert.save()


@receiver(account_deleting)
def unname(user: Any, nameless: str, **signal: Any) -> None:
    chose = f"{user.username} chose “"
    RadioMap.objects.filter(reason__startswith=chose).update(
        reason=Replace("reason", Value(chose), Value(f"{nameless} chose “"))
    )
    for alert in Alert.objects.exclude(emailed=[]):
        alert.emailed = [address for address in alert.emailed if address != user.email]
        alert.save(update_fields=["emailed"])


@refresher
def drop_stale_copies() -> None:
    """With remote storage, each machine keeps copies of maps. It must notice by itself that one was deleted."""
    copies = {f"maps/{path.name}": path for path in (settings.DATA_DIR / "cache" / "maps").glob("*.npz")}
    for name in copies.keys() - set(RadioMap.objects.filter(file__in=copies).values_list("file", flat=True)):
        copies[name].unlink(missing_ok=True)
