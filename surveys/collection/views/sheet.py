"""The survey sheet: a floor's plan with what is next, where a surveyor taps to say where they are."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from invrss_site.accounts.access import Action, site_view
from invrss_site.errors import InputError, Refusal
from surveys.collection import pairing, progress, tapping
from surveys.collection.forms import PairingForm, SheetQueryForm, SurveyIdForm, TapForm
from surveys.collection.held import unsettled
from surveys.collection.models import TapSurvey
from surveys.collection.planned_walk import Walk
from surveys.collection.views.scanners import pairing_picture, server_address
from surveys.copies import ENOUGH_TO_CALIBRATE, ENOUGH_TO_CHECK
from surveys.editor.drawing import backdrop
from surveys.editor.forms import cleaned
from surveys.editor.walking import walking_order
from surveys.models import Floor, Purpose, Scan, Site

SCANS_A_POINT: dict[str, int] = {Purpose.CALIBRATION: ENOUGH_TO_CALIBRATE, Purpose.CHECK: ENOUGH_TO_CHECK}
STOPS_A_PAGE = 300
SCANNERS_OFFERED = 4
REFUSAL_SHOWN_FOR = timedelta(minutes=10)
EARLIEST = date(1970, 1, 2)


@site_view(Action.VIEW)
def sheet(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor, survey = get_object_or_404(site.floors, pk=floor_id), tapping.survey_of(site, request.user)
    chosen = _chosen(request, floor, survey)
    state, (stops, walked) = _state(floor, chosen, survey), _route(floor)
    if walk := chosen["walk"]:
        stops, walked = [stop for stop in stops if stop["x"] is None], []
    for number, stop in enumerate(stops, 1):
        scans = max(state["stored"].get(stop["id"], 0), state["live"][stop["id"]])
        stop.update(number=number, scans=scans, needed=max(0, chosen["scans"] - scans))
    form = SheetQueryForm(initial=chosen | {"scans": request.GET.get("scans")})
    form.fields["scans"].widget.attrs["placeholder"] = _scans_a_point(floor, chosen["purpose"])
    context = {"floor": floor, "form": form, "chosen": chosen, "stops": stops}
    context["not_installed"] = floor.access_points.filter(planned=True).count()
    data = {"floor": backdrop(floor), "wanted": chosen["scans"], "walls": [wall[:4] for wall in floor.walls]}
    data["walk"] = walk and walk.to_json()
    if "list" in request.GET:
        page = Paginator(stops, STOPS_A_PAGE).get_page(request.GET.get("page"))
        context |= {"page": page, "data": data | {"stops": list(page)}}
        return render(request, "collection/sheet_list.html", context)
    # Once there is a map the purpose must be chosen: a check taken for a calibration would replace it.
    obvious = request.GET.get("purpose") or not site.sessions.calibrations().exists()
    heard = site.scanners.exclude(heard_at=None).select_related("key").order_by("-heard_at")[:50]
    # A scanner with a mistyped key is never heard, so it is in no survey that could show its refusal.
    put_right = Exists(site.scanners.filter(key=OuterRef("key"), heard_at__gt=OuterRef("refused_at")))
    refused = site.scanners.filter(~put_right, key__isnull=False, refused_at__gt=timezone.now() - REFUSAL_SHOWN_FOR)
    context |= {
        "survey": survey,
        "refused": refused.order_by("-refused_at").first(),
        "others": site.floors.exclude(pk=floor.pk),
        "proposed": chosen["purpose"] if obvious else None,
        "scanners": [each for each in heard if pairing.is_usable(each)][:SCANNERS_OFFERED],
        "unsettled": unsettled(site).count(),
        "server": server_address(request),
        "data": data | {"stops": stops, "walked": walked, "state": state, "purpose": chosen["purpose"]},
    }
    return render(request, "collection/sheet.html", context)


@site_view(Action.VIEW)
@never_cache
def sheet_state(request: HttpRequest, site: Site, floor_id: int) -> HttpResponse:
    floor, survey = get_object_or_404(site.floors, pk=floor_id), tapping.survey_of(site, request.user)
    return JsonResponse(_state(floor, _chosen(request, floor, survey), survey, request.GET.get("stamp")))


@site_view(Action.SURVEY)
@require_POST
def tap_survey(request: HttpRequest, site: Site) -> HttpResponse:
    """Every action may be sent again, as a surveyor walks in and out of coverage."""
    try:
        if (action := request.POST.get("action")) == "pair":
            return JsonResponse(_pair(request, site))
        number = cleaned(SurveyIdForm(request.POST))["survey"]
        if (survey := site.tap_surveys.filter(surveyor=request.user.pk, pk=number).first()) is None:
            raise InputError("This survey has been discarded.")
        match action:
            case "tap":
                tapping.add_tap(survey, cleaned(TapForm(request.POST, site)))
            case "finish":
                session = tapping.finish(survey, request.user)
                return JsonResponse({"next": session and session.get_absolute_url()})
            case "discard":
                tapping.discard(survey, request.user)
        return JsonResponse({})
    except Refusal as error:
        return JsonResponse({"error": str(error)})


@transaction.atomic
def _pair(request: HttpRequest, site: Site) -> dict[str, Any]:
    given, answer = cleaned(PairingForm(request.POST)), {}
    if given["scanner"] is None:
        scanner, code = pairing.new_code(site, request)
        answer = {"code": code, "picture": pairing_picture(f"{server_address(request)}{reverse('pair')}#{code}")}
    elif (found := site.scanners.filter(pk=given["scanner"]).first()) and pairing.is_usable(found):
        scanner = found
    else:
        raise InputError("That scanner can no longer be used. Pair it again with a code.")
    tapping.start(site, request.user, scanner, given["purpose"], given["quiet"])
    return answer | {"scanner": scanner.pk}


def _chosen(request: HttpRequest, floor: Floor, survey: TapSurvey | None) -> dict[str, Any]:
    """A check counts from today. The sheet follows the user's own survey, or else a live session that is open."""
    form = SheetQueryForm(request.GET)
    form.is_valid()
    given, site = form.cleaned_data, floor.site
    purpose = survey.purpose if survey else given.get("purpose")
    live = None if purpose else site.sessions.filter(is_open=True, withdrawn=False).order_by("pk").last()
    purpose = purpose or (live.purpose if live else Purpose.CALIBRATION)
    since = given.get("since") or (timezone.localdate() if purpose == Purpose.CHECK else None)
    start = datetime.combine(max(since, EARLIEST), time(), site.zone) if since else None
    new_since = None if given.get("since") else floor.resurvey_from
    return {
        "purpose": purpose,
        "scans": given.get("scans") or _scans_a_point(floor, purpose),
        "since": since,
        "new_since": new_since,
        "start": max(filter(None, (start, new_since)), default=None),
        "walk": Walk.planned_on(floor) if purpose == Purpose.CALIBRATION else None,
    }


def _scans_a_point(floor: Floor, purpose: str) -> int:
    return (purpose == Purpose.CALIBRATION and floor.survey_plan.get("scans")) or SCANS_A_POINT[purpose]


def _state(floor: Floor, chosen: dict[str, Any], survey: TapSurvey | None, known: str | None = None) -> dict[str, Any]:
    """Stored scans are slow to count, so they are left out while the browser's `known` stamp still holds."""
    since = chosen["start"]
    sessions = progress.counted_sessions(floor, chosen["purpose"], since)
    state = {"plan": progress.plan_stamp(floor), "stamp": progress.stamp(sessions)} | progress.under_way(
        floor, chosen["purpose"], survey
    )
    return state if state["stamp"] == known else state | progress.scans_stored(floor, sessions, since, chosen["walk"])


def _route(floor: Floor) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The stops in walking order, and the spots that walks have passed, where nobody need stand."""
    scans, own = Scan.objects.filter(point=OuterRef("pk")), floor.points.to_survey()
    only_passed = Q(~Exists(scans.filter(walk="")), Exists(scans), from_survey=True, x__isnull=False)
    only_passed &= ~Q(pk__in=floor.survey_plan.get("points", []))
    walked: list[Any] = list(own.filter(only_passed, Exists(scans.filter(session__withdrawn=False))).values("x", "y"))
    points: list[Any] = list(own.exclude(only_passed).values("id", "name", "x", "y"))
    placed = [point for point in points if point["x"] is not None]
    order = walking_order(tuple((point["x"], point["y"]) for point in placed))
    return [placed[index] for index in order] + [point for point in points if point["x"] is None], walked
