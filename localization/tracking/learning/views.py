"""The page Traffic: what the map has learned from live scans, and what that gained on the site's checks."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from localization import results
from localization.gazetteer import Gazetteer
from localization.map_rules import current_choice
from localization.maps import active_map
from localization.points import SitePoints
from localization.tracking.learning import keeping, lessons, steps
from surveys.models import Site

SOURCES_LISTED = 100


@site_view(Action.VIEW, post=Action.PLAN)
def traffic(request: HttpRequest, site: Site) -> HttpResponse:
    if request.method == "POST":
        try:
            shown = request.POST.get("drop")
            said = steps.ask_for_step(site) if shown is None else keeping.drop(site, shown, request.user)
            messages.success(request, said)
        except InputError as error:
            messages.error(request, str(error))
        return redirect("traffic", site.slug)

    lesson, gazetteer = results.last(site, keeping.LESSON), Gazetteer(SitePoints(site))
    found = results.of_kind(keeping.TRIAL).filter(site=site).values_list("subject", "value")
    trials = {int(subject): trial for subject, trial in found if trial}
    checks = site.sessions.filter(pk__in=trials).defer("source_numbers", "warnings").order_by("started_at")
    sources, ratio = lesson["sources"] if lesson else [], lessons.error_ratio(trials.values())
    waiting, needed = steps.waiting_and_needed(site)
    context = {
        "lesson": lesson,
        "active": active_map(site),
        "sample": keeping.samples(site).first(),
        "chosen": current_choice(site).sessions is not None,
        "harms": lessons.harms(trials.values()),
        "change": ratio and abs(ratio - 1),
        "gained": ratio and ratio < 1,
        "trials": [trials[check.pk] | {"check": check} for check in checks],
        "sources": [each | {"near": gazetteer.point(*each["near"])} for each in sources[:SOURCES_LISTED]],
        "unlisted": max(len(sources) - SOURCES_LISTED, 0),
        "waiting": waiting,
        "needed": needed,
    }
    return render(request, "localization/traffic.html", context)
