"""A site's versions of its radio map: which one answers, why each was built, and when one is no longer needed."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.jobs.running import prompt_work
from localization.engine.names import Settings
from localization.map_files import delete_file
from localization.map_spec import MapSpec
from localization.models import MapChoice, Pairing, RadioMap, TrafficSample
from localization.wording import some
from surveys.models import Session, Site

KEPT_VERSIONS = 20
# The active map's file, and two before it: one answers if that file is damaged, and advice is measured on the other.
KEPT_FILES = 3


def site_settings(site: Site) -> Settings:
    chosen = Settings(margin_db=site.margin_db, margin_deviations=site.margin_deviations)
    return chosen if site.rescan_below is None else replace(chosen, rescan_below=site.rescan_below)


def _activated(site: Site) -> QuerySet[RadioMap]:
    return site.maps.filter(activated_at__isnull=False).exclude(file="").order_by("-activated_at")


def servable_maps(site: Site) -> QuerySet[RadioMap]:
    """The map that answers, then those that stand in for it.

    One that holds a withdrawn session or dropped traffic answers only while its successor is being built.
    """
    withdrawn = Session.objects.filter(maps=OuterRef("pk"), withdrawn=True)
    sound = ~Exists(withdrawn) & ~_of_dropped_traffic()
    return _activated(site).filter(sound | Exists(prompt_work(site.pk))).defer("spec", "point_ids")


def _of_dropped_traffic() -> Q:
    return Q(~Exists(TrafficSample.objects.filter(pk=OuterRef("traffic"))), traffic__isnull=False)


def active_map(site: Site) -> RadioMap | None:
    return servable_maps(site).first()


@transaction.atomic
def activate(site: Site, radio_map: RadioMap | None, choice: MapChoice) -> None:
    lock_site(site)
    last = _activated(site).first()
    if radio_map == last:
        return
    if radio_map is None:
        site.maps.update(activated_at=None)
        audit.record(site, audit.AUTOMATIC, "No radio map is active")
        return
    reason = _reason(last, radio_map, choice)
    make_version(radio_map, choice.rule, reason)
    site.maps.filter(pk=radio_map.pk).update(activated_at=timezone.now())
    audit.record(site, audit.AUTOMATIC, f"Activated {radio_map}. {reason}")


def make_version(radio_map: RadioMap, rule: str, reason: str) -> None:
    """Give a map the site's next number, unless it has one."""
    if radio_map.number is None:
        radio_map.number = (radio_map.site.maps.aggregate(last=Max("number"))["last"] or 0) + 1
        radio_map.rule, radio_map.reason, radio_map.created_at = rule, reason, timezone.now()
        radio_map.save(update_fields=["number", "rule", "reason", "created_at"])


def _reason(last: RadioMap | None, radio_map: RadioMap, choice: MapChoice) -> str:
    """What has changed since the last map, in the user's words."""
    if choice.pk and last and last.activated_at and choice.chosen_at > last.activated_at:
        return f"{choice.chosen_by} chose “{choice}”."
    old, new = MapSpec.from_json(last.spec) if last else MapSpec([], [], {}), MapSpec.from_json(radio_map.spec)
    was, now = ({part.session: part for part in spec.parts} for spec in (old, new))
    sessions = radio_map.site.sessions.only("site", "name", "withdrawn").in_bulk([*was, *now])
    changed = {
        "Added": [pk for pk in now if pk not in was],
        "Withdrew": [pk for pk in was if pk in sessions and sessions[pk].withdrawn],
        "Took in corrections to": [pk for pk in now if pk in was and now[pk].revision != was[pk].revision],
    }
    said = [f"{verb} {some([f'“{sessions[pk]}”' for pk in ids], 3)}." for verb, ids in changed.items() if ids]
    if last and not changed["Added"] and not changed["Withdrew"] and old.excluded != new.excluded:
        said.append("The excluded sources changed.")
    if last and old.aliases != new.aliases:
        said.append("The replacements of sources changed.")
    if old.traffic != new.traffic:
        said.append("Learned from traffic." if new.traffic else "Left out what was learned from traffic.")
    return " ".join(said) or "The scans that count changed, as by a verdict or a quiet mark."


def remove_unneeded(site: Site, wanted: set[int]) -> None:
    """Keep the latest versions and the maps that checks are scored on, and few files. `wanted` maps keep theirs."""
    with transaction.atomic():
        recent = _activated(site).exclude(_of_dropped_traffic())
        with_file = wanted | set(recent.values_list("pk", flat=True)[:KEPT_FILES])
        # Traffic makes a version a day, and those would push all others out.
        latest = site.maps.filter(number__isnull=False, traffic=None).order_by("-number").values_list("pk", flat=True)
        paired = Pairing.objects.filter(session__site=site).values("map")
        spare = site.maps.exclude(pk__in=with_file)
        names = list(spare.exclude(file="").values_list("file", flat=True))
        spare.update(file="")
        spare.exclude(pk__in=list(latest[:KEPT_VERSIONS])).exclude(pk__in=paired).only("pk").delete()
    for name in names:
        delete_file(name)
