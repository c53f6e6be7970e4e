from collections.abc import Callable
from datetime import timedelta
from functools import wraps

import orjson
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache

from invrss_site.accounts.access import Action, View, site_view
from invrss_site.web.addresses import absolute
from invrss_site.web.confirming import confirm_deletion
from invrss_site.web.figures import Figure, Json, download, render_figures
from localization.maps import servable_maps
from localization.tracking import forgetting, reading, recording
from localization.tracking.floors import FloorFinder
from localization.tracking.pages import history, occupancy, words
from localization.tracking.pages.finding import Sighting, matching, sightings
from localization.tracking.pages.snapshot import snapshot
from localization.tracking.pages.spans import SpanForm, in_address
from surveys.formats.notes import counted
from surveys.models import Site
from surveys.models.sites import Tracking

PAGE_ROWS = 50
MOST_STAYS_LISTED = 100


def tracking_view(view: View) -> View:
    """For those who may see positions. A browser keeps none of these pages, so Back shows nothing that has gone."""
    return never_cache(site_view(Action.TRACK)(view))


def device_view(view: Callable[[HttpRequest, Site, Sighting], HttpResponse]) -> View:
    """Finds the device of the address's `name`."""

    @wraps(view)
    def found(request: HttpRequest, site: Site) -> HttpResponse:
        reading.catch_up(site)
        if last := sightings(site, [request.GET.get("name", "")]):
            return view(request, site, last[0])
        messages.warning(
            request, "The site holds no position of that device. It may have been deleted, or have expired."
        )
        return redirect("devices", site.slug)

    return tracking_view(found)


def _first_steps(request: HttpRequest, site: Site) -> Json:
    """For the empty states."""
    return {"has_map": servable_maps(site).exists(), "call": absolute(request, reverse("api-locate", args=[site.slug]))}


@tracking_view
def live_map(request: HttpRequest, site: Site) -> HttpResponse:
    context = _first_steps(request, site)
    usable = site.tracking != Tracking.OFF and site.floors.exists() and (context["has_map"] or site.devices.exists())
    return render(request, "tracking/live.html", context | {"usable": usable})


@tracking_view
def live_now(request: HttpRequest, site: Site) -> HttpResponse:
    return HttpResponse(orjson.dumps(snapshot(site, request.GET)), "application/json")


@tracking_view
def device_list(request: HttpRequest, site: Site) -> HttpResponse:
    reading.catch_up(site)
    search = request.GET.get("q", "").strip()
    names = matching(site, search).values_list("name", flat=True)
    page = Paginator(names, PAGE_ROWS).get_page(request.GET.get("page"))
    live = {presence.device for presence in reading.present(site)}
    context = {"search": search, "page": page, "sightings": sightings(site, page), "live": live}
    return render(request, "tracking/devices.html", context | _first_steps(request, site))


@device_view
def device_history(request: HttpRequest, site: Site, last: Sighting) -> HttpResponse:
    end = last.position.time
    form = SpanForm(request.GET, end - timedelta(hours=1))
    starts = {"Its last hour": end - timedelta(hours=1), "Its last 24 hours": end - timedelta(days=1)}
    spans = {label: in_address(start) for label, start in starts.items()} | {"All that is kept": ""}
    context: Json = {"last": last, "form": form, "spans": spans}
    if not form.is_valid():
        return render(request, "tracking/device.html", context)
    found = history.Itinerary(site, reading.history(site, last.name, request.user, *form.span))
    stays = list(found.stays())
    if stays and "csv" not in request.GET:
        places = history.time_by_place(stays)
        context |= {
            "found": found,
            "replay": found.replay() | {"name": last.name, "timeZone": site.time_zone},
            "first": found.rows[0][0],
            "end": found.rows[-1][0],
            "places": places,
            "longest": next((place for place in places if place["zone"]), None),
            "stay_count": len(stays),
            "stays": stays[::-1][:MOST_STAYS_LISTED],
        }
    return render_figures(request, "tracking/device.html", context, [history.stay_table(stays)])


@device_view
def export_device(request: HttpRequest, site: Site, last: Sighting) -> HttpResponse:
    return download(reading.export(site, last.name, request.user), f"{'simulated-' * site.simulated}positions.csv")


@device_view
def delete_device(request: HttpRequest, site: Site, last: Sighting) -> HttpResponse:
    goes = [
        f"Its {counted(last.position.device.positions.count(), 'position')}, and its name in the audit trail.",
        "Counts by zone stay, and so do any survey scans that it took. If it sends more scans, it is tracked anew.",
    ]
    return confirm_deletion(
        request,
        f"the positions of “{last.name}”",
        goes,
        lambda: forgetting.forget(site, last.name, request.user),
        word="delete",
        back=f"{reverse('device-history', args=[site.slug])}?{urlencode({'name': last.name})}",
        after=reverse("devices", args=[site.slug]),
    )


@tracking_view
def occupancy_page(request: HttpRequest, site: Site) -> HttpResponse:
    form, every = SpanForm(request.GET, timezone.now() - timedelta(days=1)), FloorFinder(site).floors
    floors = {floor.pk: floor for floor in every if str(floor.pk) == request.GET.get("floor")}
    context: Json = _first_steps(request, site) | {"form": form, "floor": next(iter(floors), None)}
    context["floors"] = every
    if not form.is_valid():
        return render(request, "tracking/occupancy.html", context)
    floors = floors or {floor.pk: floor for floor in every}
    since, until = form.span
    since = since and occupancy.hour_of(since)
    if site.tracking != Tracking.OFF:
        # Or the most at once could be less than the count now.
        recording.sweep(site)
    now = reading.occupancy(site)
    rows = occupancy.zone_rows(site, floors, now, since, until)
    figures = [occupancy.over_time(rows, reading.zone_hours(site, since, until), floors), occupancy.dwell_times(rows)]
    total = sum(row["devices"] for row in now if row["floor_id"] in floors)
    context |= {
        "present": words.devices_are(total),
        "unzoned": total - sum(row["devices"] for row in rows),
        "fullest": rows[0] if rows and rows[0]["devices"] else None,
        "peak": max((row for row in rows if row["peak"]), key=lambda row: row["peak"], default=None),
        "slowest": max((row for row in rows if row["stays"]), key=lambda row: row["mean_dwell_s"], default=None),
        "ever": total or reading.zone_hours(site).exists(),
        "page": Paginator(rows, 4 * PAGE_ROWS).get_page(request.GET.get("page")),
        "figures": figures,
    }
    table = Figure("zones", "", [], {}, *occupancy.zone_table(rows))
    return render_figures(request, "tracking/occupancy.html", context, [*figures, table])
