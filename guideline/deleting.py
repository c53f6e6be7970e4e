"""A scenario that replays deleted scans goes with them, as its forecasts are made of them."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.dispatch import receiver

from guideline import evidence, scenarios
from guideline.models import Acceptance, Scenario
from surveys.deleting import listing, scans_deleting
from surveys.models import Session, Site

Planned = TypeVar("Planned", Scenario, Acceptance)


def _affected(model: type[Planned], site: Site, sessions: Sequence[Session] | None) -> list[Planned]:
    found = list(model.objects.filter(floor__site=site))
    if sessions is None:
        return found
    going = {session.pk for session in sessions}
    return [each for each in found if each.evidence and going & evidence.session_ids(each.evidence)]


@receiver(listing)
def list_scenarios(site: Site, sessions: Sequence[Session] | None, **signal: Any) -> list[str]:
    why = "" if sessions is None else ", which replays them"
    lines = [f"The planner's scenario “{each}”{why}" for each in _affected(Scenario, site, sessions)]
    return lines + [f"The forecast of the accepted plan “{each}”" for each in _affected(Acceptance, site, sessions)]


@receiver(scans_deleting)
def delete_scenarios(site: Site, sessions: Sequence[Session], actor: object, **signal: Any) -> None:
    for scenario in _affected(Scenario, site, sessions):
        scenarios.delete(scenario, actor)
    plans = [each.pk for each in _affected(Acceptance, site, sessions)]
    Acceptance.objects.filter(pk__in=plans).update(forecast=None, evidence=None)
