"""Creating, changing and accepting scenarios. Each change queues only the parts that it outdates."""

from dataclasses import asdict, replace
from math import dist
from typing import Any

import numpy as np
from django.db import transaction

from guideline import evidence, parts
from guideline.engine import geometry, plan
from guideline.engine.brief import MAX_ACCESS_POINTS, MAX_WALLS, PlanInputs
from guideline.engine.propagation import MATERIALS
from guideline.models import Scenario
from invrss_site.accounts import audit
from invrss_site.errors import InputError
from invrss_site.jobs.registry import BACKGROUND, Handler, job
from invrss_site.jobs.running import Run
from surveys.models import Floor

MAX_SCENARIOS = 200  # a site
AROUND_POINTS_M = 2.0
SEARCHES = ("suggestion", "next_best")
WIDER = {f"wider {factor}": factor for factor in plan.WIDER}
REPLAYS = ("weaknesses", "by_sources", "by_spacing")
# Ahead of other simulations, since someone is dragging an access point; behind imports and radio maps.
WATCHED = BACKGROUND + 1


def brief_of(scenario: Scenario) -> PlanInputs:
    return PlanInputs(**scenario.brief)


def known_outline(floor: Floor) -> list[list[float]] | None:
    """The plan's edges or, without a plan, a box around the floor's points."""
    if floor.extent:
        return geometry.rectangle(*floor.extent).round(2).tolist()
    placed = np.array(floor.points.filter(removed=False, x__isnull=False, y__isnull=False).values_list("x", "y"))
    if len(placed) < 2:
        return None
    corners = *(placed.min(axis=0) - AROUND_POINTS_M), *(placed.max(axis=0) + AROUND_POINTS_M)
    return geometry.rectangle(*corners).round(2).tolist()


def known_walls(floor: Floor) -> list[list[Any]]:
    """The longest that a scenario holds, each of the material that its type names, or else of the nearest loss."""

    def material(kind: str, loss_db: float) -> str:
        named = (name for name in MATERIALS if name in kind.lower())
        return next(named, min(MATERIALS, key=lambda name: abs(MATERIALS[name] - loss_db)))

    longest = sorted(floor.walls, key=lambda wall: -dist(wall[:2], wall[2:4]))[:MAX_WALLS]
    return [[*wall[:4], material(*wall[4:])] for wall in longest if wall[:2] != wall[2:4]]


def create(floor: Floor, name: str, brief: PlanInputs) -> Scenario:
    """A scenario with the floor's known access points and walls, for which a suggestion starts at once."""
    brief = replace(brief, existing=[[x, y] for x, y in floor.access_points.values_list("x", "y")[:MAX_ACCESS_POINTS]])
    brief = replace(brief, walls=brief.walls or known_walls(floor))
    brief.check()
    with transaction.atomic():
        scenario = _new(
            floor,
            name,
            asdict(brief),
            evidence.current(floor, evidence.replayed_map(floor.site)) if brief.surveyed else None,
        )
        _ask(scenario, "suggestion")
    return scenario


def copy(original: Scenario) -> Scenario:
    with transaction.atomic():
        scenario = _new(original.floor, f"{original.name[:93]} (copy)", original.brief, original.evidence)
        for part in original.parts.select_related("result"):
            if part.fresh:
                scenario.parts.create(slot=part.slot, inputs=part.inputs, result=part.result)
        _ask(scenario)
    return scenario


def change(
    scenario: Scenario, *, revision: int | None = None, search: str = "", name: str = "", **fields: Any
) -> Scenario:
    """Set fields of the brief. `search` is one of `SEARCHES`, to run before the forecast."""
    with transaction.atomic():
        scenario = editable(scenario)
        if revision is not None and revision != scenario.revision:
            raise InputError("The plan had changed meanwhile, so your last step was not saved. This is the newer plan.")
        before = brief_of(scenario)
        brief = replace(before, **fields)
        brief.check()
        if search == "next_best" and len(brief.added) >= MAX_ACCESS_POINTS:
            raise InputError(f"A scenario holds at most {MAX_ACCESS_POINTS} added access points.")
        scenario.out_of_reach &= _without_prices(brief) == _without_prices(before)
        scenario.name, scenario.brief = name or scenario.name, asdict(brief)
        scenario.revision += 1
        scenario.save()
        _ask(scenario, search)
    return scenario


def widen(original: Scenario, slot: str) -> Scenario:
    """A copy at one of the wider spacings that the cost chart shows."""
    found = parts.Work(original).fresh(slot) or {}
    if "asked_m" not in found:
        raise InputError("The plan had changed meanwhile. Choose a spacing again.")
    with transaction.atomic():
        name = f"{original.name[:85]}, {found['spacing_m']:g} m"
        return change(copy(original), search="suggestion", name=name, spacing_m=found["asked_m"])


def resume(scenario: Scenario) -> None:
    """Run again the parts that failed or were cancelled."""
    with transaction.atomic():
        scenario = locked(scenario)
        _ask(scenario, scenario.parts.filter(slot__in=SEARCHES).values_list("slot", flat=True).first() or "")


def use_latest_surveys(scenario: Scenario) -> None:
    latest = evidence.current(scenario.floor, evidence.replayed_map(scenario.floor.site))
    if latest is None or scenario.evidence is None:
        raise InputError("This floor has no calibration and checks to replay.")
    with transaction.atomic():
        scenario = editable(scenario)
        scenario.evidence, scenario.out_of_reach = latest, False
        scenario.save()
        _ask(scenario)


def adopt(scenario: Scenario, found: dict[str, Any]) -> None:
    """Take over what a search found. Call it in a transaction that has locked the scenario."""
    scenario.brief["added"], scenario.out_of_reach = found["added"], found.get("out_of_reach", False)
    scenario.revision += 1
    scenario.save()
    _ask(scenario)


def delete(scenario: Scenario, actor: object) -> None:
    with transaction.atomic():
        parts.cancel(scenario)
        audit.record(scenario.floor.site, actor, f"Deleted the scenario “{scenario.name}”")
        scenario.delete()
        parts.forget_unused(scenario.floor.site)


def _new(floor: Floor, name: str, brief: dict[str, Any], surveys: dict[str, Any] | None) -> Scenario:
    if Scenario.objects.filter(floor__site=floor.site).count() >= MAX_SCENARIOS:
        raise InputError(f"A site holds at most {MAX_SCENARIOS} scenarios. Delete one first.")
    return floor.scenarios.create(name=name, brief=brief, evidence=surveys)


def locked(scenario: Scenario) -> Scenario:
    return Scenario.objects.select_for_update().get(pk=scenario.pk)


def editable(scenario: Scenario) -> Scenario:
    scenario = locked(scenario)
    if scenario.accepted_at:
        raise InputError("An accepted scenario cannot be changed. Make a copy and change that.")
    return scenario


def _without_prices(brief: PlanInputs) -> PlanInputs:
    return replace(brief, access_point_price=0, hour_price=0, throttled=True)


def _ask(scenario: Scenario, search: str = "") -> None:
    brief = _without_prices(brief_of(scenario))

    def request(handler: Handler, function: str, asked: PlanInputs, **more: Any) -> parts.Request:
        return parts.Request(
            handler, {"function": function, "brief": asdict(asked), "evidence": scenario.evidence, **more}
        )

    wanted = {}
    if search:
        # A suggestion starts afresh, but the access points stay on the plan until it has finished.
        wanted[search] = request(plan_search, search, replace(brief, added=[]) if search == "suggestion" else brief)
    else:
        wanted["forecast"] = request(plan_forecast, "forecast", replace(brief, target=1, most_added=0))
        wanted["steps"] = request(plan_forecast, "steps", replace(brief, target=1, most_added=0))
    if scenario.evidence:
        replayed = PlanInputs([], surveyed=True, method=brief.method, months_ahead=brief.months_ahead)
        wanted |= {slot: request(plan_replay, slot, replayed) for slot in REPLAYS}
    for slot, factor in WIDER.items():
        wanted[slot] = request(plan_spacing, "alternative", replace(brief, added=[]), factor=factor)
    parts.ask(scenario, wanted, scenario.floor.site_id)


@job("Choosing where to add access points", priority=WATCHED, needs="plan")
def plan_search(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


@job("Forecasting success", priority=WATCHED, needs="plan")
def plan_forecast(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


@job("Replaying the floor's checks", needs="plan")
def plan_replay(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


@job("Trying a wider spacing", needs="plan")
def plan_spacing(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


def _scenario_part(run: Run, part_id: int) -> None:
    part = parts.held_by(run, part_id).select_related("scenario__floor").first()
    if part is None or part.scenario is None:
        return
    inputs = dict(part.inputs)
    compute, brief, asked = (
        plan.PARTS[inputs.pop("function")],
        PlanInputs(**inputs.pop("brief")),
        inputs.pop("evidence"),
    )
    result = compute(brief, evidence.load(part.scenario.floor, asked) if asked else None, run.report, **inputs)
    with transaction.atomic():
        scenario = Scenario.objects.select_for_update().filter(pk=part.scenario.pk).first()
        if scenario and part.slot in SEARCHES and parts.held_by(run, part_id).delete()[0]:
            adopt(scenario, result)
        elif scenario:
            parts.finish(part, scenario.floor.site, result)
