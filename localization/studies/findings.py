"""What the studies have found, for the overview and for alerts. Nothing here computes or starts a job."""

from datetime import date
from typing import NamedTuple

from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from localization import wording
from localization.engine.counts import POINT
from localization.engine.source_changes import MOVED, VANISHED, WEAKENED
from localization.engine.studies import advice
from localization.live import counts
from localization.maps import active_map
from localization.results import Json
from localization.studies.advice import advise_recalibration
from localization.studies.replacing import open_suggestions
from localization.studies.sources import is_missed, watch_sources
from surveys.models import Site

ANOTHER_CHECK = "Run another check"
CHANGES = {VANISHED: "silent", WEAKENED: "weaker", MOVED: "moved"}


class NextAction(NamedTuple):
    """`gain` is the expected rise in the success rate, as a share of scans, where it could be measured."""

    title: str
    detail: str
    url: str
    gain: float | None


class SilentSource(NamedTuple):
    """`since` is the date of the first check that missed it, or today where only live traffic has."""

    label: str
    since: date
    points: int
    important: bool


def next_actions(site: Site) -> list[NextAction]:
    """In order of expected gain, with the unmeasured ones last."""
    actions = [*_source_actions(site), *_survey_actions(site)]
    return sorted(actions, key=lambda action: (action.gain is None, -(action.gain or 0)))


def silent_sources(site: Site) -> list[SilentSource]:
    """The sources that the active map expects and that nothing has replaced, important ones first."""
    health = watch_sources.last(site)
    if not health:
        return []
    missed = {row["source"]: date.fromisoformat(row["since"]) for row in health["sources"] if is_missed(row)}
    today = timezone.localdate(timezone=site.zone)
    since = dict.fromkeys(silent_in_live_traffic(site) & health["weights"].keys(), today) | missed
    found = [SilentSource(label, day, *health["weights"][label]) for label, day in since.items()]
    return sorted(found, key=lambda source: (not source.important, -source.points, source.label))


def silent_in_live_traffic(site: Site) -> frozenset[str]:
    radio_map = active_map(site)
    return counts.vanished(radio_map.pk) if radio_map else frozenset()


def _source_actions(site: Site) -> list[NextAction]:
    health = watch_sources.last(site)
    if not health:
        return []
    url, actions = reverse("source-health", args=[site.slug]), []
    if suggestions := open_suggestions(site, health):
        count, gain = len(suggestions), health["suggestions_gain"]
        title = f"Review {count} suggested Wi-Fi replacement{pluralize(count)}"
        detail = "New sources are heard just where vanished ones were. Accepting them needs no new survey."
        actions.append(NextAction(title, detail, url, max(gain["gain"], 0.0) if gain else None))
    suggested = {each["old"] for each in health["suggestions"]}
    troubled = [
        row
        for row in health["sources"]
        if row["important"] and row["source"] not in suggested and (is_missed(row) or row["state"] in (WEAKENED, MOVED))
    ]
    if troubled:
        title = f"Look at {len(troubled)} important source{pluralize(len(troubled))} that changed"
        detail = f"Have someone look at {wording.some(list(dict.fromkeys(map(_where_to_look, troubled))), 3)}."
        actions.append(NextAction(title, detail, url, None))
    return actions


def _where_to_look(row: Json) -> str:
    """People find an access point by its place, and not by its BSSID."""
    name = f" “{row['name']}”" if row["name"] else ""
    place = f" heard near {row['near']}" if row["near"] else ""
    return f"the access point{name}{place} ({CHANGES[row['state']]})"


def _survey_actions(site: Site) -> list[NextAction]:
    found = advise_recalibration.last(site)
    if not found:
        return []
    url, actions = reverse("recalibration", args=[site.slug]), []
    if (folding := found.get("folding")) and folding["pays"]:
        detail = f"It needs no new survey, and would have gained {wording.gain(folding)} on recent checks."
        actions.append(NextAction("Let the radio map learn from checks", detail, url, folding["gain"]))
    if found["scope"] in (advice.POINTS, advice.ALL):
        choice, weak = found[found["scope"]], found["weak_points"]
        some = found["scope"] == advice.POINTS
        title = f"Survey {len(weak)} point{pluralize(len(weak))} again" if some else "Survey every point again"
        title = title if found["measure"] == POINT else "Survey the building once more"
        detail = f"About {wording.hours(choice['hours'])} of work, for {wording.gain(choice)}."
        actions.append(NextAction(title, f"{wording.some(weak, 5)}. {detail}" if some else detail, url, choice["gain"]))
    elif found["scope"] == advice.UNKNOWN and found["reason"] in ("one_check", "sudden_fall"):
        detail = "Success is below the target. One more check will show whether a new survey would pay."
        actions.append(NextAction(ANOTHER_CHECK, detail, url, None))
    return actions
