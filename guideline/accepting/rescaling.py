"""Scenarios and accepted plans are drawn on a floor's picture, so they follow when its scale is corrected."""

from math import prod, sqrt
from typing import Any

from guideline import parts, scenarios
from guideline.models import Scenario
from invrss_site.errors import InputError
from surveys.editor.floors import stretched_survey
from surveys.models import Floor
from surveys.places.editing import Stretch


def follow_scale(floor: Floor, stretch: Stretch, carry: bool) -> None:
    """Call it in the transaction that corrects the scale. Each forecast is worked out again."""
    for scenario in floor.scenarios.select_for_update():
        scenario.brief = _stretched(scenario.brief, stretch, "outline", "existing", "added", "walls")
        brief = scenarios.brief_of(scenario)
        if carry:
            scenario.brief["zones"] = [[name, stretch.spots(corners)] for name, corners in brief.zones]
        if scenario.accepted_at and brief.spacing_m and (carry or brief.whole_floor or not brief.surveyed):
            # Its points are on the floor, and have moved apart or together.
            scenario.brief["spacing_m"] = round(brief.spacing_m * sqrt(prod(stretch.factors)), 2)
        scenario.revision, scenario.out_of_reach = scenario.revision + 1, False
        scenario.save(update_fields=["brief", "revision", "out_of_reach"])
        if _can_forecast(scenario):
            scenarios.ask(scenario)
        else:
            parts.ask(scenario, {})
    for acceptance in floor.acceptances.all():
        acceptance.spots = stretch.spots(acceptance.spots)
        acceptance.brief = _stretched(acceptance.brief, stretch, "outline", "existing", "added", "walls")
        acceptance.rescaled |= any(abs(factor - 1) > 0.001 for factor in stretch.factors)
        undo = _stretched(acceptance.undo, stretch, "outline", "deleted_points", "moved", "deleted")
        undo = _stretched(undo, stretch, "added_walls", "removed_walls")
        acceptance.undo = undo | {"survey_plan": stretched_survey(undo.get("survey_plan", {}), stretch)}
        acceptance.save()


def _can_forecast(scenario: Scenario) -> bool:
    """It may have become too large or too small, which the planner is told at their next step."""
    brief = scenarios.brief_of(scenario)
    try:
        brief.check()
    except InputError:
        return False
    return not (scenario.accepted_at and brief.former)


def _stretched(stored: dict[str, Any], stretch: Stretch, *names: str) -> dict[str, Any]:
    return stored | {
        name: (stretch.walls if name.endswith("walls") else stretch.spots)(stored.get(name, ())) for name in names
    }
