"""Accepting a scenario, and the page of a floor's accepted plan."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from guideline.accepting import applying
from guideline.accepting.installing import InstallerSheet, picture
from guideline.accepting.outcome import count_backdated
from guideline.accepting.proposal import Proposal
from guideline.views.planner import site_scenarios
from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from invrss_site.web.figures import download
from surveys.editor.access_points import set_installed
from surveys.editor.forms import IdsForm, cleaned
from surveys.formats.notes import counted
from surveys.models import Site


@site_view(Action.PLAN)
def accept(request: HttpRequest, site: Site, scenario_id: int) -> HttpResponse:
    scenario = get_object_or_404(site_scenarios(site), pk=scenario_id)
    if request.method == "POST":
        try:
            applying.accept(scenario, request.POST, request.user)
        except InputError as error:
            messages.error(request, str(error))
            done = scenario.floor.acceptances.last()
            return redirect(scenario if done and done.scenario == scenario and done.complete else request.path)
        messages.success(request, f"Accepted. The plan is on {scenario.floor}, and its sheets are ready.")
        return redirect(scenario)
    proposal = Proposal(scenario)
    context = {"scenario": scenario, "proposal": proposal, "picture": not proposal.obstacle and _preview(proposal)}
    return render(request, "guideline/accept.html", context)


def _preview(proposal: Proposal) -> dict[str, Any]:
    points, radios, walls = proposal.points, proposal.access_points, proposal.walls
    known: dict[str, Any] = {
        "dropped": points.retired + points.deleted,
        "done": points.kept + points.reinstated,
        "radio dropped": radios.deleted,
        "radio": radios.kept + radios.uncounted,
    }
    new = {"open": points.added, "radio": radios.recorded + [spot for _, spot in radios.moved]}
    markers = [{"x": it.x, "y": it.y, "kind": kind, "title": it.name} for kind, rows in known.items() for it in rows]
    markers += [{"x": x, "y": y, "kind": kind} for kind, spots in new.items() for x, y in spots]
    for number, ((x, y), _) in enumerate(radios.to_install, 1):
        markers.append({"x": x, "y": y, "kind": "spot", "badge": str(number)})
    lines = {"wall": walls.kept + walls.added, "wall dropped": walls.removed}
    drawn = picture(proposal.floor, proposal.brief.outline, lines, markers)
    drawn["lines"] += [{"kind": "route", "spots": line} for line in proposal.route or ()]
    return drawn


@site_view(Action.VIEW, post=Action.SURVEY)
def installer_sheet(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor = get_object_or_404(site.floors, pk=floor_id)
    acceptance = floor.acceptances.last()
    if request.method == "POST":
        try:
            if acceptance is None or request.POST.get("plan") != str(acceptance.pk):
                raise InputError("That plan has been undone or replaced meanwhile, so nothing was changed.")
            if "backdated" in request.POST:
                count_backdated(acceptance, request.user)
                messages.success(request, "They count as the new survey now.")
            else:
                done = set_installed(floor, cleaned(IdsForm(request.POST))["ids"], True, request.user)
                messages.success(request, f"{counted(done, 'access point')} marked as installed.")
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.path)
    sheet = InstallerSheet(acceptance) if acceptance else None
    if sheet and (table := request.GET.get("csv")) in ("spots", "bill"):
        name = f"{'simulated-' * site.simulated}{site.slug}-floor-{floor.pk}-{table}.csv"
        return download(sheet.spots_csv() if table == "spots" else sheet.bill_csv(), name)
    return render(request, "guideline/accepted_sheet.html", {"floor": floor, "plan": acceptance, "sheet": sheet})


@site_view(Action.PLAN)
def undo(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor = get_object_or_404(site.floors, pk=floor_id)
    if request.method == "POST":
        try:
            undone = applying.undo(floor, request.POST.get("plan", ""), request.user)
            messages.success(request, f"The plan “{undone}” is undone.")
        except InputError as error:
            messages.error(request, str(error))
        return redirect("floor", site.slug, floor.pk)
    if (acceptance := floor.acceptances.last()) is None:
        return redirect("installer-sheet", site.slug, floor.pk)
    return render(request, "guideline/accepted_undo.html", {"floor": floor, "reversal": applying.Reversal(acceptance)})
