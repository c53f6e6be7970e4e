"""A person's choice of how a site's map is made. Each function returns a sentence that says what really follows."""

from collections.abc import Iterable

from django.db import transaction

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from invrss_site.jobs.registry import PROMPT, job
from invrss_site.jobs.running import Run
from invrss_site.jobs.services import enqueue
from localization import maps
from localization.map_builder import MapBuilder
from localization.map_rules import MapRules, current_choice
from localization.map_spec import MapSpec
from localization.models import RadioMap, Rule
from surveys.changes import site_changed
from surveys.models import Site

LASTS = {
    Rule.LEARNING: "The map now learns from each new check.",
    Rule.CALIBRATIONS: "The map is now made from the calibrations alone.",
}
PINNED = "Only these sessions count until someone chooses otherwise: new surveys stay out, and corrections come in."


def choose(site: Site, rule: str, sessions: Iterable[int] | None, actor: object) -> str:
    only = None if sessions is None else sorted(sessions)
    outcome = _outcome(site, rule, only)
    with transaction.atomic():
        lock_site(site)
        last = current_choice(site)
        if (last.rule, last.sessions) == (rule, only):
            return "That is already the site’s choice, so nothing has changed."
        choice = site.map_choices.create(rule=rule, sessions=only, chosen_by=str(actor)[:200])
        audit.record(site, actor, f"Changed the radio map from “{last}” to “{choice}”")
        site_changed(site)
    return f"{LASTS[Rule(rule)] if only is None else PINNED} {outcome}".strip()


def roll_back(radio_map: RadioMap, actor: object) -> str:
    """Choose a version's sessions, as they are today."""
    site, sessions = radio_map.site, MapSpec.from_json(radio_map.spec).session_ids
    if radio_map.sessions.filter(withdrawn=True).exists():
        raise InputError(f"{radio_map} holds a session that was withdrawn. Restore that session first.")
    rules = MapRules(site)
    spec = rules.apply(radio_map.rule, sessions)
    if spec and spec == rules.current() and spec.digest != radio_map.digest:
        raise InputError(
            f"{radio_map} has the same sessions as the map that answers now, and lacks only later corrections, which "
            "every map takes in. Nothing has changed. To undo a correction, go to the page where it was made."
        )
    return choose(site, radio_map.rule, sessions, actor)


def build_without_choosing(site: Site, rule: str, sessions: list[int], actor: object) -> str:
    """For a comparison with the map in use."""
    if (twin := _twin(site, _spec(site, rule, sessions))) and twin.number:
        return f"These sessions make the same map as {twin}, so no new one was built."
    with transaction.atomic():
        audit.record(site, actor, f"Asked for a radio map from {len(sessions)} session(s), to compare")
        enqueue(build_trial_map, site_id=site.pk, rule=rule, sessions=sessions)
    return "The map is being built. It will be listed here, and answers only if you activate it."


@job("Building a radio map", priority=PROMPT, lane="maps", needs="plan")
def build_trial_map(run: Run, rule: str, sessions: list[int]) -> None:
    site = Site.objects.get(pk=run.site_id)
    radio_map = MapBuilder(site).row(_spec(site, rule, sessions), rule)
    maps.make_version(radio_map, rule, "Built from chosen sessions, to compare.")


def _spec(site: Site, rule: str, sessions: list[int]) -> MapSpec:
    if spec := MapRules(site).apply(rule, sessions):
        return spec
    raise InputError("These sessions have no scans in use at calibrated points, so they make no map.")


def _twin(site: Site, spec: MapSpec) -> RadioMap | None:
    return site.maps.defer("spec", "point_ids").filter(digest=spec.digest).first()


def _outcome(site: Site, rule: str, only: list[int] | None) -> str:
    spec = MapRules(site).apply(rule) if only is None else _spec(site, rule, only)
    if spec is None:
        return ""
    if only is None and site.traffic_samples.exists():
        return "Traffic still joins it where that shows a change."
    twin = _twin(site, spec)
    if twin is None or twin.number is None:
        return "A new map is being built, and answers when it is ready."
    if twin == maps.active_map(site):
        return f"That makes the same map as {twin}, which goes on answering."
    return f"That makes the same map as {twin}, which will answer again in a moment."
