"""Creating and changing scenarios. Each change queues only the parts that it outdates."""

from dataclasses import asdict, replace
from typing import Any

import orjson
from django.db import transaction

from guideline import evidence, floor_briefs, parts
from guideline.engine import floor_surveys, plan
from guideline.engine.brief import MAX_ACCESS_POINTS, VERSION, PlanInputs
from guideline.engine.floor_surveys import REPLAYS, Baseline
from guideline.models import Part, Scenario
from invrss_site.accounts import audit
from invrss_site.errors import InputError
from invrss_site.jobs.registry import BACKGROUND, Handler, job
from invrss_site.jobs.running import Run, finish_jobs, run_next
from localization.results import key_of
from surveys.models import Floor, Site

MAX_SCENARIOS = 200  # a site
SEARCHES = ("suggestion", "next_best")
BASELINE = "baseline"
# Ahead of other simulations, since someone is waiting at the page; behind imports and radio maps.
WATCHED = BACKGROUND + 1


def brief_of(scenario: Scenario) -> PlanInputs:
    return PlanInputs.from_json(scenario.brief)


def create(floor: Floor, name: str, brief: PlanInputs) -> Scenario:
    """A scenario with the floor's access points and walls. A suggestion starts unless some are planned already."""
    brief = floor_briefs.with_zones(floor_briefs.with_fixtures(brief, floor), floor)
    brief.check()
    surveys = evidence.current(floor) if brief.surveyed else None
    if brief.surveyed and surveys is None:
        raise InputError("This floor has no calibration any more. Go back to the planner and start again.")
    with transaction.atomic():
        scenario = _new(floor, name, asdict(brief), surveys)
        ask(scenario, "" if brief.added else "suggestion")
    return scenario


def copy(original: Scenario) -> Scenario:
    with transaction.atomic():
        scenario = _new(original.floor, f"{original.name[:93]} (copy)", original.brief, original.evidence)
        for part in original.parts.select_related("result"):
            if part.fresh and not brief_of(original).former:
                scenario.parts.create(slot=part.slot, inputs=part.inputs, result=part.result)
        ask(scenario, pending_search(original))
    return scenario


def change(
    scenario: Scenario, *, revision: int | None = None, search: str = "", name: str = "", **fields: Any
) -> Scenario:
    """Set fields of the brief. `search` is one of `SEARCHES`, to run before the forecast.

    A search that is under way starts again on the changed brief, unless the change itself places the access points.
    """
    with transaction.atomic():
        scenario = editable(scenario)
        if revision is not None and revision != scenario.revision:
            raise InputError("The plan had changed meanwhile, so your last step was not saved. This is the newer plan.")
        before = up_to_date(scenario)
        brief = replace(before, **fields)
        brief.check()
        if search == "next_best" and len(brief.added) >= MAX_ACCESS_POINTS:
            raise InputError(f"A scenario holds at most {MAX_ACCESS_POINTS} added access points.")
        scenario.out_of_reach &= _without_prices(brief) == _without_prices(before)
        scenario.name, scenario.brief = name or scenario.name, asdict(brief)
        scenario.revision += 1
        scenario.save()
        ask(scenario, search or (None if brief.added == before.added else ""))
    return scenario


def pending_search(scenario: Scenario) -> str:
    """One that is waiting or running."""
    searches = scenario.parts.filter(slot__in=SEARCHES).select_related("job")
    return next((part.slot for part in searches if parts.under_way(part)), "")


def forecast_now(scenario: Scenario) -> None:
    """Work out a waiting forecast in this process. It takes less time than a busy worker would to come free."""
    work = parts.Work(scenario)
    if (part := work.parts.get("forecast")) and part.job_id and (BASELINE not in work.parts or work.fresh(BASELINE)):
        run_next(pk=part.job_id)


def take_way(original: Scenario, key: str) -> Scenario:
    """A copy with the access points and the survey of another way to meet the target."""
    ways = (parts.Work(original).fresh("mixes") or {}).get("ways", [])
    if (way := next((each for each in ways if key_of(each) == key), None)) is None:
        raise InputError("The plan had changed meanwhile. Choose again.")
    kind = "walked" if way["brief"]["walked"] else "standing"
    name = f"{original.name[:75]}, {kind}" + ("" if way["as_before"] else f" {way['spacing_m']:g} m")
    with transaction.atomic():
        scenario = _new(original.floor, name, original.brief | way["brief"] | {"open_choices": []}, original.evidence)
        for part in original.parts.select_related("result"):
            if part.fresh:
                scenario.parts.create(slot=part.slot, inputs=part.inputs, result=part.result)
        ask(scenario)
    return scenario


def resume(scenario: Scenario) -> None:
    """Run again the parts that failed or were cancelled."""
    with transaction.atomic():
        scenario = locked(scenario)
        ask(scenario, scenario.parts.filter(slot__in=SEARCHES).values_list("slot", flat=True).first() or "")


def use_latest_surveys(scenario: Scenario) -> None:
    latest = evidence.current(scenario.floor)
    if latest is None or scenario.evidence is None:
        raise InputError("This floor has no calibration to replay.")
    with transaction.atomic():
        scenario = editable(scenario)
        # No suggestion could be made from thin evidence, so one is due.
        thin = "thin" in parts.Work(scenario).results.get("forecast", {}) and not scenario.brief["added"]
        scenario.evidence, scenario.out_of_reach = latest, False
        scenario.revision += 1
        scenario.save()
        ask(scenario, "suggestion" if thin else None)


@transaction.atomic
def follow_site(site: Site) -> None:
    """Forecast again the open scenarios whose surveys were corrected or withdrawn, or whose zones have changed."""
    opened = Scenario.objects.filter(floor__site=site, accepted_at=None, brief__version=VERSION)
    for scenario in opened.select_related("floor"):
        brief, surveys = brief_of(scenario), scenario.evidence
        moved_on = surveys and surveys != evidence.corrected(surveys)
        if moved_on or brief != floor_briefs.with_zones(brief, scenario.floor):
            ask(locked(scenario))


def delete(scenario: Scenario, actor: object) -> None:
    with transaction.atomic():
        parts.cancel(scenario)
        audit.record(scenario.floor.site, actor, f"Deleted the scenario “{scenario.name}”")
        scenario.delete()
        parts.forget_unused(scenario.floor.site)


def locked(scenario: Scenario) -> Scenario:
    return Scenario.objects.select_for_update().get(pk=scenario.pk)


def editable(scenario: Scenario) -> Scenario:
    scenario = locked(scenario)
    if scenario.accepted_at:
        raise InputError("An accepted scenario cannot be changed. Make a copy and change that.")
    return scenario


def ask(scenario: Scenario, search: str | None = None) -> None:
    """Queue what the scenario now needs, in a transaction that has locked it. With None, a search carries on."""
    if scenario.accepted_at and brief_of(scenario).former:
        return
    if not scenario.accepted_at:
        now = asdict(up_to_date(scenario)), scenario.evidence and evidence.corrected(scenario.evidence)
        if now != (scenario.brief, scenario.evidence):
            scenario.brief, scenario.evidence = now
            scenario.revision, scenario.out_of_reach = scenario.revision + 1, False
            scenario.save()
    search = pending_search(scenario) if search is None else search
    parts.ask(scenario, _wanted(scenario, search), scenario.floor.site_id)


def _wanted(scenario: Scenario, search: str) -> dict[str, parts.Request]:
    brief, wanted = brief_of(scenario), {}

    def request(handler: Handler, function: str, asked: PlanInputs) -> parts.Request:
        return parts.Request(handler, {"function": function, "brief": asdict(asked), "evidence": scenario.evidence})

    scans_only = PlanInputs([], surveyed=True, method=brief.method, months_ahead=brief.months_ahead, spacing_m=None)
    if scenario.evidence and not brief.rooms:
        wanted[BASELINE] = request(plan_search, BASELINE, scans_only)
    if not brief.rooms:
        # A suggestion starts afresh, but the access points stay on the plan until it has finished.
        unset = {name: getattr(PlanInputs, name) for name in brief.open_choices}
        afresh, drawn = replace(brief, added=[], resurvey=False, **unset), _without_prices(brief)
        if search == "suggestion":
            wanted[search] = request(plan_search, "mixes", afresh)
        elif search:
            wanted[search] = request(plan_search, search, drawn)
        else:
            wanted["forecast"] = request(plan_forecast, "forecast", replace(drawn, target=1, most_added=0))
            wanted["steps"] = request(plan_forecast, "steps", replace(drawn, most_added=0))
        if search != "suggestion":
            wanted["mixes"] = request(plan_spacing, "mixes", afresh)
    if scenario.evidence:
        judged = replace(scans_only, measure=brief.measure, target_m=brief.target_m, zones=brief.zones)
        wanted["weaknesses"] = request(plan_replay, "weaknesses", replace(judged, months_ahead=0))
        wanted["by_spacing"] = request(plan_replay, "by_spacing", judged)
        if search != "suggestion" or brief.rooms:
            spaced = replace(judged, spacing_m=brief.spacing_m, target=brief.target)
            wanted["by_sources"] = request(plan_replay, "by_sources", spaced)
    return wanted


def _new(floor: Floor, name: str, brief: dict[str, Any], surveys: dict[str, Any] | None) -> Scenario:
    if Scenario.objects.filter(floor__site=floor.site).count() >= MAX_SCENARIOS:
        raise InputError(f"A site holds at most {MAX_SCENARIOS} scenarios. Delete one first.")
    return floor.scenarios.create(name=name, brief=brief, evidence=surveys)


def up_to_date(scenario: Scenario) -> PlanInputs:
    """The brief with today's zones. One from an earlier release takes on the site's measure."""
    brief, floor = brief_of(scenario), scenario.floor
    if brief.former:
        brief = replace(brief, version=VERSION, measure=floor_briefs.site_measure(floor), target_m=floor.site.target_m)
    return floor_briefs.with_zones(brief, floor)


def _without_prices(brief: PlanInputs) -> PlanInputs:
    return replace(brief, access_point_price=0, hour_price=0, open_choices=[])


@job("Planning the floor", priority=WATCHED, needs="plan")
def plan_search(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


@job("Forecasting the error", priority=WATCHED, needs="plan")
def plan_forecast(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


# Replays take up to a minute. In one lane, they leave a worker free for the next suggestion.
@job("Replaying the floor's checks", lane="replays", needs="plan")
def plan_replay(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


@job("Trying other surveys", needs="plan")
def plan_spacing(run: Run, part_id: int) -> None:
    _scenario_part(run, part_id)


def _scenario_part(run: Run, part_id: int) -> None:
    part = parts.held_by(run, part_id).select_related("scenario__floor").first()
    if part is None or (scenario := part.scenario) is None:
        return None
    function, brief = part.inputs["function"], PlanInputs.from_json(part.inputs["brief"])
    result: dict[str, Any] = {}
    packed = b""
    if brief.former:
        with transaction.atomic():  # it was queued before an upgrade
            return ask(locked(scenario))
    if function in plan.PARTS:
        result = plan.PARTS[function](brief, _baseline(scenario) if brief.surveyed else None, run.report)
    elif function in REPLAYS:
        result = REPLAYS[function](brief, evidence.load(scenario.floor, part.inputs["evidence"]), run.report)
    else:
        found = floor_surveys.baseline(brief, evidence.load(scenario.floor, part.inputs["evidence"]), run.report)
        result, packed = {"access_points": found.access_points}, orjson.dumps(found.to_json())
    with transaction.atomic():
        scenario = Scenario.objects.select_for_update().filter(pk=scenario.pk).first()
        if scenario and parts.held_by(run, part_id).exists():
            parts.finish(part, scenario.floor.site, result, packed)
            if part.slot in SEARCHES:
                _adopt(scenario, part, result)
    return None


def _baseline(scenario: Scenario) -> Baseline:
    """The one slow step, which all forecasts share. It is worked out here if no other worker has begun it."""
    held = scenario.parts.filter(slot=BASELINE)
    finish_jobs(pk__in=held.values("job"))
    part = held.select_related("result", "job").first()
    if part is None or part.result is None or not part.fresh:
        raise InputError((part and part.job and part.job.error) or "The work was cancelled.")
    return Baseline.from_json(orjson.loads(bytes(part.result.packed)))


def _adopt(scenario: Scenario, search: Part, found: dict[str, Any]) -> None:
    if search.slot == "next_best":
        scenario.brief["added"], scenario.out_of_reach = found["added"], False
    elif best := found["best"]:
        scenario.brief |= best["brief"]
        scenario.out_of_reach = not best["reached"]
    if search.slot == "suggestion":
        # It has found the other ways too.
        scenario.parts.filter(pk=search.pk).update(slot="mixes", job=None)
    else:
        search.delete()
    scenario.revision += 1
    scenario.save()
    ask(scenario, "")
