from collections import Counter

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from invrss_site.accounts import audit
from invrss_site.accounts.access import Action, site_view
from invrss_site.web.figures import Figure, Json, render_figures
from localization.robots import queue
from localization.robots.models import KEPT_FOR, STATES, RobotRequest
from localization.tracking.floors import FloorFinder
from localization.tracking.pages.grounds import floor_choices, ground
from surveys.models import Site

MOST_DONE_SHOWN = 50
HEADER = ("id", "state", "user", "request", "floor", "point", "x", "y", "located_at")


@site_view(Action.VIEW)
def robot_requests(request: HttpRequest, site: Site) -> HttpResponse:
    done = site.robot_requests.current().exclude(completed_at=None).order_by("-completed_at")
    requests = [*site.robot_requests.open(), *done[:MOST_DONE_SHOWN]]
    counts = Counter(each.state for each in requests)
    # The page asks every few seconds, and is redrawn only when there is something new.
    seen = f"{hash(tuple((each.pk, STATES.index(each.state), each.located_at.timestamp()) for each in requests)):x}"
    if request.headers.get("X-Seen") == seen:
        return HttpResponse(status=204)
    context = {
        "page": Paginator(requests, 50).get_page(request.GET.get("page")),
        "counts": dict(counts),
        "seen": seen,
        "map": _on_map(site, requests),
        "kept_minutes": KEPT_FOR.seconds // 60,
        "lease_minutes": queue.LEASE.seconds // 60,
    }
    rows = (
        [
            each.pk,
            each.state,
            each.user,
            each.request,
            *map(each.estimate.get, HEADER[4:8]),
            each.located_at.isoformat(),
        ]
        for each in requests
    )
    table = Figure("requests", "", [], header=HEADER, rows=rows)
    return render_figures(request, "robots/requests.html", context, [table])


def _on_map(site: Site, requests: list[RobotRequest]) -> Json:
    """The requests that have a position, and their floors."""
    finder = FloorFinder(site)
    placed = [
        (each, floor)
        for each in requests
        if each.estimate["x"] is not None
        and (floor := finder.named(each.estimate.get("building"), each.estimate["floor"]))
    ]
    floors = [floor for floor in finder.floors if any(floor is found for _, found in placed)]
    return {
        "floors": floor_choices(floors),
        "grounds": {floor.pk: ground(floor) for floor in floors},
        "requests": [
            {"state": each.state, "user": each.user, "request": each.request[:100], "floor": floor.pk}
            | {key: each.estimate[key] for key in ("x", "y", "radius_m")}
            for each, floor in placed
        ],
    }


@site_view(Action.SERVE)
@require_POST
def delete_request(request: HttpRequest, site: Site, request_id: int) -> HttpResponse:
    if queue.delete(site.robot_requests.filter(pk=request_id)):
        audit.record(site, request.user, f"Deleted robot request {request_id}")
    return redirect("robot-requests", site.slug)
