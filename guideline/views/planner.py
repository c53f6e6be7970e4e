"""A site's scenarios: the list, a new one, and several side by side."""

from collections import defaultdict

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from guideline import evidence, floor_briefs, scenarios
from guideline.figures import planner as figures
from guideline.forms import NewScenarioForm
from guideline.models import Scenario
from guideline.report import Report
from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from invrss_site.web.figures import render_figures
from surveys.models import Site

MAX_COMPARED = 6


def site_scenarios(site: Site) -> QuerySet[Scenario]:
    return Scenario.objects.filter(floor__site=site).select_related("floor__site")


@site_view(Action.VIEW)
def planner(request: HttpRequest, site: Site) -> HttpResponse:
    floors = [(floor, evidence.current(floor)) for floor in site.floors.all()]
    reports = [Report(scenario) for scenario in site_scenarios(site)]
    return render(request, "guideline/planner.html", {"floors": floors, "reports": reports})


@site_view(Action.PLAN)
def new_scenario(request: HttpRequest, site: Site) -> HttpResponse:
    floor = {str(floor.pk): floor for floor in site.floors.all()}.get(request.GET.get("floor", ""))
    if "floor" in request.GET and floor is None:
        raise Http404("This site has no such floor.")
    brief = floor_briefs.for_site(site)
    if floor:
        brief = floor_briefs.for_floor(floor, evidence.current(floor) is not None, "simulate" in request.GET)
    name = f"Scenario {site_scenarios(site).count() + 1}"
    zoned = bool(floor and floor.zones.exists())
    form = NewScenarioForm(request.POST or None, brief, name, new_floor=floor is None, zoned=zoned)
    if form.is_valid():
        try:
            with transaction.atomic():
                if floor is None and site.floors.filter(name__iexact=form.cleaned_data["floor_name"]).exists():
                    raise InputError("The site has a floor of that name. Choose it on the planner’s first page.")
                planned = floor or site.floors.create(name=form.cleaned_data["floor_name"])
                return redirect(scenarios.create(planned, form.cleaned_data["name"], form.filled))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "guideline/brief.html", {"form": form, "floor": floor})


@site_view(Action.VIEW)
def compare(request: HttpRequest, site: Site) -> HttpResponse:
    chosen = [
        scenario
        for scenario in site_scenarios(site).order_by("pk")
        if str(scenario.pk) in request.GET.getlist("scenario")
    ]
    reports = [Report(scenario) for scenario in chosen[:MAX_COMPARED]]
    # Costs can be compared only for the same floor and the same target.
    rivals: dict[tuple[object, ...], list[Report]] = defaultdict(list)
    for report in reports:
        if report.forecast:
            brief = report.brief
            rivals[report.scenario.floor_id, brief.goal_words, brief.target, brief.whole_floor].append(report)
    contests = [(group[0], _cheapest(group)) for group in rivals.values() if len(group) > 1]
    context = {
        "reports": reports,
        "contests": contests,
        "mixed": len(rivals) > 1,
        "left_out": len(chosen) - len(reports),
        "figure": (figure := figures.compared(reports)),
    }
    return render_figures(request, "guideline/compare.html", context, [figure])


def _cheapest(reports: list[Report]) -> Report | None:
    costs = {report: found["cost"] for report in reports if (found := report.forecast) and found["reached"]}
    return min(costs, key=costs.__getitem__, default=None)
