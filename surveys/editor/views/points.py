"""The plan editor, the calls that its script makes, and the list of points as CSV."""

from typing import Any

import numpy as np
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from invrss_site.isolation import isolated
from invrss_site.web.figures import download
from surveys.editor import access_points, points
from surveys.editor.drawing import backdrop
from surveys.editor.forms import (
    AreaForm,
    CornersForm,
    EarthForm,
    ExtentForm,
    FloorForm,
    IdsForm,
    MarkerForm,
    NamesForm,
    PlannedForm,
    RulerForm,
    ZonesForm,
    cleaned,
)
from surveys.editor.views.floors import floor_fields
from surveys.formats.points import read_points
from surveys.models import AccessPoint, Floor, Point, Purpose, Scan, Site, Zone
from surveys.places import editing

MAX_LIST_BYTES = 20_000_000


@site_view(Action.VIEW)
def floor_page(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor = get_object_or_404(site.floors, pk=floor_id)
    calibrations = site.sessions.filter(purpose=Purpose.CALIBRATION, withdrawn=False)
    scans = Scan.objects.filter(session__in=calibrations, excluded=False, point__floor=floor)
    counts = dict(scans.values_list("point").annotate(Count("pk")))
    since = floor.resurvey_from
    anew = (
        set(scans.filter(session__ended_at__gte=since).values_list("point", flat=True).distinct()) if since else counts
    )
    edges = {"left": 0, "bottom": 0} | dict(zip(("left", "bottom", "right", "top"), floor.extent or (), strict=False))
    context = {
        "floor": floor,
        "data": _contents(floor)
        | {"floor": backdrop(floor), "scans": counts, "walls": [wall[:4] for wall in floor.walls]}
        | {"outline": floor.outline, "outdated": [pk for pk in counts if pk not in anew]},
        "form": FloorForm(initial=floor_fields(floor), auto_id="floor-%s"),
        "extent": ExtentForm(initial=edges, auto_id="extent-%s"),
        "earth": EarthForm(auto_id="earth-%s"),
        "zones": ZonesForm(auto_id="zones-%s"),
        "origin": floor.georeference and floor.georeference.to_degrees(0, 0),
        "ruler": RulerForm(auto_id="ruler-%s"),
    }
    return render(request, "editor/floor.html", context)


def _contents(floor: Floor) -> dict[str, Any]:
    described = floor.access_points.values("id", "name", "x", "y", "planned", "new_since")
    radios = {radio["id"]: {**radio, "sources": []} for radio in described}
    for label, owner in floor.site.sources.filter(access_point__in=list(radios)).values_list("label", "access_point"):
        radios[owner]["sources"].append(label)  # type: ignore[attr-defined]
    return {
        "points": list(floor.points.values("id", "name", "x", "y", "calibration", "removed", "retired_at")),
        "radios": list(radios.values()),
        "zones": list(floor.zones.values("id", "name", "polygons")),
    }


@site_view(Action.SURVEY)
@require_POST
def edit(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    """Make one change, and answer with all that is on the floor now, so that two editors stay in step."""
    floor = get_object_or_404(site.floors, pk=floor_id)
    try:
        outcome: dict[str, Any] = {"ids": _apply(floor, request.POST, request.user)}
    except InputError as error:
        outcome = {"error": str(error)}
    except (Point.DoesNotExist, AccessPoint.DoesNotExist, Zone.DoesNotExist):
        outcome = {"error": "That is not on this floor any more."}
    return JsonResponse(outcome | _contents(floor))


def _apply(floor: Floor, posted: Any, actor: object) -> list[int]:
    """Returns the ids of what it added or changed. A name or position that is not sent stays as it is."""
    marker = cleaned(MarkerForm(posted))
    pk, described = marker["id"], (marker["name"], marker["x"], marker["y"])
    match action := posted.get("action"):
        case "point" if pk:
            point = floor.points.get(pk=pk)
            if "x" not in posted:
                described = marker["name"], point.x, point.y
            points.change_point(point, *described, actor)
        case "point":
            return [point.pk for point in points.add_points(floor, [described], actor)]
        case "names":
            names = cleaned(NamesForm(posted))["names"]
            return [point.pk for point in points.add_points(floor, [(name, None, None) for name in names], actor)]
        case "grid":
            area = cleaned(AreaForm(posted))
            corners = np.reshape(area["corners"], (-1, 2))
            return [point.pk for point in points.fill_area(floor, corners, area["spacing"], actor)]
        case "remove" | "restore":
            points.set_removed(floor, cleaned(IdsForm(posted))["ids"], action == "remove", actor)
        case "retire" | "reinstate":
            points.retire(floor, cleaned(IdsForm(posted))["ids"], action == "retire", actor)
        case "installed" | "planned":
            access_points.set_installed(floor, cleaned(IdsForm(posted))["ids"], action == "installed", actor)
        case "take-back":
            points.take_back(floor, cleaned(IdsForm(posted))["ids"], actor)
        case "radio":
            radio = floor.access_points.get(pk=pk) if pk else AccessPoint(floor=floor, **cleaned(PlannedForm(posted)))
            if pk and "x" not in posted:
                described = marker["name"], radio.x, radio.y
            access_points.save_access_point(radio, *described, actor)
            access_points.group_sources(radio, posted.getlist("sources"), True, actor)
            return [radio.pk]
        case "remove-radio":
            access_points.delete_access_point(floor.access_points.get(pk=pk), actor)
        case "group" | "ungroup":
            radio = floor.access_points.get(pk=pk)
            access_points.group_sources(radio, posted.getlist("sources"), action == "group", actor)
        case "zone":
            zone = floor.zones.get(pk=pk) if pk else Zone(floor=floor)
            outline = np.reshape(cleaned(CornersForm(posted))["corners"], (-1, 2)) if "corners" in posted else None
            editing.save_zone(zone, marker["name"], outline, actor)
            return [zone.pk]
        case "remove-zone":
            editing.delete_zone(floor.zones.get(pk=pk), actor)
        case _:
            raise InputError("There is no such change.")
    return [pk] if pk else []


@site_view(Action.VIEW)
def offered_sources(request: HttpRequest, site: Site, access_point_id: int) -> HttpResponse:
    radio = get_object_or_404(AccessPoint, floor__site=site, pk=access_point_id)
    return JsonResponse({"sources": access_points.offered_sources(radio, request.GET.get("q", ""))})


@site_view(Action.VIEW, post=Action.SURVEY)
def points_file(request: HttpRequest, site: Site, floor_id: int | None = None) -> HttpResponse:
    floor = None if floor_id is None else get_object_or_404(site.floors, pk=floor_id)
    if request.method != "POST":
        return download(points.points_csv(site, floor), f"{'simulated-' * site.simulated}{site.slug}-points.csv")
    file = request.FILES.get("file")
    try:
        if file is None or (file.size or 0) > MAX_LIST_BYTES:
            raise InputError(f"Choose a CSV or Excel file of at most {MAX_LIST_BYTES // 10**6} MB.")
        rows = isolated(str(file.name), file.size or 0, read_points, str(file.name), file.read())
        messages.success(request, points.import_points(site, rows, floor, request.user))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("floor", site.slug, floor.pk) if floor else redirect("floors", site.slug)
