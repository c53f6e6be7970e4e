"""One scenario: its page, and what can be done to it."""

import orjson
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from guideline import evidence, parts, scenarios
from guideline.engine.brief import DRAWN
from guideline.engine.error_model import CREDIT
from guideline.engine.propagation import MATERIALS
from guideline.figures import planner as figures
from guideline.forms import BriefForm
from guideline.models import Scenario
from guideline.report import Report
from guideline.views.planner import site_scenarios
from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from invrss_site.web.figures import render_figures
from surveys.editor.drawing import backdrop
from surveys.models import Site


def _fetch(site: Site, scenario_id: int) -> Scenario:
    return get_object_or_404(site_scenarios(site), pk=scenario_id)


@site_view(Action.VIEW, post=Action.PLAN)
def page(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    scenario = _fetch(site, scenario_id)
    if request.method == "POST":
        try:
            scenario = _act(scenario, request.POST.get("action", ""))
        except InputError as error:
            messages.error(request, str(error))
        return redirect(scenario)
    report = Report(scenario)
    charts = {name: getattr(figures, name)(report) for name in ("cost", "by_sources", "by_spacing")}
    context = {"scenario": scenario, "report": report, "figures": charts, "credit": CREDIT}
    if request.headers.get("HX-Request"):
        context["news"] = request.GET.get("shown") != report.signature
        return render(request, "guideline/scenario_update.html", context)
    floor = scenario.floor
    context |= {
        "materials": MATERIALS,
        "backdrop": backdrop(floor) | {"zones": list(floor.zones.values("name", "polygons"))},
        "newer_surveys": scenario.evidence
        and not report.brief.former
        and evidence.outdated(scenario.evidence, evidence.current(floor)),
        "withdrawn": scenario.evidence and evidence.withdrawn(scenario.evidence),
    }
    return render_figures(request, "guideline/scenario.html", context, [*charts.values(), *figures.tables(report)])


def _act(scenario: Scenario, action: str) -> Scenario:
    if action == "copy":
        return scenarios.copy(scenario)
    if action.startswith("way "):
        return scenarios.take_way(scenario, action.removeprefix("way "))
    others = {"cancel": parts.cancel, "resume": scenarios.resume, "latest": scenarios.use_latest_surveys}
    if action not in others:
        raise InputError("That action is unknown. Reload the page and try again.")
    others[action](scenario)
    return scenario


@site_view(Action.PLAN)
@require_POST
def drawing(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    """Saves what the plan on the page holds, and answers with the new revision."""
    scenario = _fetch(site, scenario_id)
    try:
        sent = orjson.loads(request.body)
        revision, drawn, search = (
            int(sent["revision"]),
            {name: sent["drawing"][name] for name in DRAWN},
            sent.get("search"),
        )
    except (ValueError, KeyError, TypeError):
        return JsonResponse({"error": "The drawing could not be read. Reload the page and try again."}, status=400)
    search, was_searching = search if search in scenarios.SEARCHES else "", scenarios.pending_search(scenario)
    try:
        changed = scenarios.change(scenario, revision=revision, search=search, **drawn)
    except InputError as error:
        return JsonResponse({"error": str(error), **Report(_fetch(site, scenario_id)).editor}, status=400)
    scenarios.forecast_now(changed)
    stopped = was_searching and not search and drawn["added"] != scenario.brief["added"]
    notice = "You placed an access point yourself, so the suggestion was stopped. Press Suggest afresh for another."
    return JsonResponse({"revision": changed.revision, "notice": notice if stopped else None})


@site_view(Action.PLAN)
def settings(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    scenario = _fetch(site, scenario_id)
    brief, zoned = scenarios.up_to_date(scenario), scenario.floor.zones.exists()
    form = BriefForm(request.POST or None, brief, scenario.name, zoned=zoned)
    if form.is_valid():
        search = "suggestion" if "suggest" in request.POST else ""
        name = form.cleaned_data["name"] if "name" in form.changed_data else ""
        try:
            return redirect(scenarios.change(scenario, search=search, name=name, **form.changes))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "guideline/brief.html", {"form": form, "scenario": scenario})


@site_view(Action.PLAN)
def delete(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    scenario = _fetch(site, scenario_id)
    if request.method == "POST":
        scenarios.delete(scenario, request.user)
        return redirect("planner", site.slug)
    lead = "Its drawing and forecasts are lost. An accepted plan stays on the floor, and can be undone there."
    return render(
        request, "form_page.html", {"title": f"Delete “{scenario.name}”?", "lead": lead, "form": "", "submit": "Delete"}
    )
