"""Accepting a scenario."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from guideline import accepting
from guideline.report import Report
from guideline.views.planner import site_scenarios
from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from surveys.models import Site


@site_view(Action.PLAN)
def accept(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    scenario = get_object_or_404(site_scenarios(site), pk=scenario_id)
    if request.method != "POST":
        context = {
            "scenario": scenario,
            "report": Report(scenario),
            "superseded": accepting.superseded_points(scenario).count(),
        }
        return render(request, "guideline/accept.html", context)
    try:
        created = accepting.accept(scenario, request.user)
        messages.success(request, f"Accepted. New calibration points for the surveyors: {created}.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect(scenario)
