"""The list of floors, and each floor's plan and scale."""

from typing import Any

import orjson
from django.contrib import messages
from django.db.models import Count, F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError
from surveys import plans
from surveys.editor import floors as service
from surveys.editor.forms import EarthForm, ExtentForm, FloorForm, RulerForm, ZonesForm, cleaned
from surveys.models import Floor, Site
from surveys.places import editing
from surveys.places.earth import Georeference, from_two_spots
from surveys.places.features import floor_features
from surveys.places.geojson import MAX_GEOJSON_BYTES

# A typed extent that stretches the picture by more than this is probably a slip.
STRETCH = 0.05
DOUBTFUL_SCALE = 0.02


@site_view(Action.VIEW, post=Action.SURVEY)
def floors(request: HttpRequest, site: Site) -> HttpResponse:
    form = FloorForm(request.POST, request.FILES) if request.method == "POST" else FloorForm()
    if form.is_valid():
        floor = Floor(site=site)
        try:
            added = _save(floor, form.cleaned_data, request)
            if floor.extent:
                messages.success(request, " ".join(map(service.summary, added)))
            return redirect("floors", site.slug) if added[1:] else redirect("floor", site.slug, floor.pk)
        except InputError as error:
            form.add_error(None, str(error))
    in_use = Q(points__removed=False, points__calibration=True, points__retired_at=None)
    counted = site.floors.annotate(point_count=Count("points", filter=in_use)).select_related("building")
    listed = list(counted.defer("walls").order_by(F("building__name").asc(nulls_last=True), "name"))
    context = {"floors": listed, "form": form, "point_count": sum(floor.point_count for floor in listed)}
    return render(request, "editor/floors.html", context)


def _save(floor: Floor, values: dict[str, Any], request: HttpRequest) -> list[Floor]:
    # A third file is enough to be refused.
    plan = {str(file.name): file.read(plans.MAX_PLAN_BYTES + 1) for file in request.FILES.getlist("plan")[:3]}
    return service.save_floor(floor, values["name"], plan, values["page"], request.user, values["building"])


def floor_fields(floor: Floor) -> dict[str, str]:
    return {"name": floor.name, "building": str(floor.building or "")}


@site_view(Action.VIEW)
def features_file(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor = get_object_or_404(site.floors, pk=floor_id)
    name = f"{'simulated-' * site.simulated}{site.slug}-floor-{floor.pk}{'' if floor.earth else '-metres'}.geojson"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    features = floor_features(floor, bool(floor.earth))
    return HttpResponse(orjson.dumps(features), content_type="application/geo+json", headers=headers)


@site_view(Action.SURVEY)
@require_POST
def change_floor(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor = get_object_or_404(site.floors, pk=floor_id)
    try:
        match request.POST.get("action"):
            case "delete":
                service.delete_floor(floor, request.user)
                messages.success(request, f"{floor} is deleted.")
                return redirect("floors", site.slug)
            case "extent" | "ruler":
                _scale(request, floor)
            case "earth":
                _place(request, floor)
            case "off-earth":
                editing.place_on_earth(floor, None, request.user)
                messages.success(request, f"{floor} has no place on the Earth now.")
            case "zones":
                _import_zones(request, floor)
            case _:
                _save(floor, cleaned(FloorForm(request.POST, request.FILES, initial=floor_fields(floor))), request)
                messages.success(request, f"{floor} is saved.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect("floor", site.slug, floor.pk)


def _place(request: HttpRequest, floor: Floor) -> None:
    given = cleaned(EarthForm(request.POST))
    spots = [(*given[f"degrees{number}"], given[f"x{number}"], given[f"y{number}"]) for number in (1, 2)]
    earth = from_two_spots(*(Georeference(*spot) for spot in spots))
    editing.place_on_earth(floor, earth, request.user)
    messages.success(request, f"{floor} is placed, so answers on it now give latitude and longitude.")
    if abs(earth.scale_x - 1) > DOUBTFUL_SCALE:
        messages.warning(
            request,
            f"The spots are {abs(earth.scale_x - 1):.0%} {'further apart' if earth.scale_x > 1 else 'closer'} "
            "on the Earth than on the floor. Check them, and the plan's scale.",
        )


def _import_zones(request: HttpRequest, floor: Floor) -> None:
    given = cleaned(ZonesForm(request.POST, request.FILES))
    content = given["file"].read(MAX_GEOJSON_BYTES + 1)
    warnings = editing.import_zones(floor, given["file"].name, content, given["frame"] == "wgs84", request.user)
    messages.success(request, " ".join([service.summary(floor), *warnings]))


def _scale(request: HttpRequest, floor: Floor) -> None:
    if not (floor.plan_width and floor.plan_height):
        raise InputError("Upload a plan before you set its scale.")
    shape = floor.plan_height / floor.plan_width
    if request.POST["action"] == "ruler":
        given = cleaned(RulerForm(request.POST))
        anchor = None if given["x"] is None and given["y"] is None else (given["x"] or 0.0, given["y"] or 0.0)
        spots = (given["u1"], given["v1"]), (given["u2"], given["v2"])
        left, bottom, right, top = plans.extent_from_ruler(floor, *spots, given["distance"], anchor)
    else:
        given = cleaned(ExtentForm(request.POST))
        left, bottom, right = given["left"], given["bottom"], given["right"]
        top = round(bottom + (right - left) * shape, 3) if given["top"] is None else given["top"]
    service.rescale(floor, (left, bottom, right, top), request.user, carry=given["carry"])
    messages.success(request, f"The scale is set: the plan is {right - left:,.1f} m by {top - bottom:,.1f} m.")
    if abs((top - bottom) / (right - left) / shape - 1) > STRETCH:
        messages.warning(
            request,
            f"That stretches the picture: at this width, its own proportions make it {(right - left) * shape:,.1f} m "
            "high. Check the four edges.",
        )
