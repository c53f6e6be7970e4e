"""The calls by which FIND3's users read where devices are. In the address, the family is a key of scope track."""

import re
from collections import defaultdict
from datetime import UTC, timedelta
from typing import Any, cast

from django.db.models import OuterRef, Q, Subquery
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.access import Action, authorise_key
from invrss_site.accounts.api import admit_key
from invrss_site.accounts.models import ApiKey
from invrss_site.errors import Refusal
from localization.tracking import reading
from localization.tracking.api import TrackingView
from localization.tracking.find3 import shapes
from localization.tracking.find3.shapes import Json, Row
from localization.tracking.models import Position
from localization.tracking.recording import kept_since
from surveys.models import Site
from surveys.models.sites import Tracking

KEY = re.compile(r"invrss[0-9a-f]{40}")
NO_POSITIONS = "This site keeps no positions. Its admin can turn tracking on in the site's settings."
FAMILY = OpenApiParameter(
    "family",
    str,
    OpenApiParameter.PATH,
    description="A key of scope track. Or the site's slug, with the key in the `Authorization` header.",
)


def last_position(site: Site, device: str) -> Row | None:
    """FIND3 takes a name in any letter case, and its Android app posts in lower case what was typed otherwise."""
    reading.catch_up(site)
    named = site.devices.filter(Q(name__iexact=device) | Q(name=device.lower()))
    found = reading.last_positions(named).filter(time__gt=kept_since(site)).order_by("-time")
    rows = list(reading.rows(site, found))
    return next((row for row in rows if row["device"] == device), rows[0] if rows else None)


class Find3Read(TrackingView):
    def check_permissions(self, request: Request) -> None:
        family = self.kwargs["family"].strip().lower()
        if KEY.fullmatch(family) or "Authorization" not in request.headers:
            self.key = admit_key(request, family)
            family = self.key.site.slug
        else:
            self.key = cast(ApiKey, request.auth)
        self.site = authorise_key(self.key, family, Action.TRACK)
        if self.site.tracking != Tracking.ON:
            raise Refusal(NO_POSITIONS)

    def perform_authentication(self, request: Request) -> None:
        """The header is read only where the address holds no key."""

    def handle_exception(self, exc: Exception) -> Response:
        """Scripts look at `success` and `message`. As in FIND3, having nothing to tell is no HTTP error."""
        if isinstance(exc, Refusal):
            return Response({"success": False, "message": str(exc)})
        response = super().handle_exception(exc)
        cause = response.data.get("detail") or " ".join(f"{name}: {each[0]}" for name, each in response.data.items())
        response.data |= {"success": False, "message": cause}
        return response

    def position(self, device: str) -> Row:
        if row := last_position(self.site, device.strip()):
            return row
        raise Refusal("This site holds no position of a device of that name.")


def _described(name: str, summary: str, *parameters: Any, **fields: serializers.Field) -> Any:
    """None of the `fields` is required, as an answer with `"success": false` has none."""
    fields |= {"success": serializers.BooleanField(), "message": serializers.CharField()}
    return extend_schema(
        summary=summary,
        operation_id=f"find3_{name}",
        parameters=[FAMILY, *parameters],
        responses=inline_serializer(f"Find3{name.title().replace('_', '')}", fields),
        tags=["FIND3"],
    )


def _objects() -> serializers.ListField:
    return serializers.ListField(child=serializers.DictField(), required=False)


def _found(message: str, **fields: Any) -> Response:
    return Response({"success": True, "message": message, **fields}, headers={"Cache-Control": "no-store"})


class Find3Devices(Find3Read):
    @_described(
        "devices",
        "The names of the devices",
        devices=serializers.ListField(child=serializers.CharField(), required=False),
    )
    def get(self, request: Request, family: str) -> Response:
        return _found("got devices", devices=[row["device"] for row in reading.devices(self.site)])


class Find3Location(Find3Read):
    @_described(
        "location",
        "Where a device was last",
        sensors=serializers.DictField(required=False),
        analysis=serializers.DictField(required=False),
    )
    def get(self, request: Request, family: str, device: str) -> Response:
        row = self.position(device)
        analysis = shapes.analysis([shapes.guess(row)])
        return _found("got location", sensors=shapes.sensors_of(self.site, row), analysis=analysis)


class Find3LocationBasic(Find3Read):
    @_described("location_basic", "Where a device was last, in short", data=serializers.DictField(required=False))
    def get(self, request: Request, family: str, device: str) -> Response:
        row = self.position(device)
        guess, seconds = shapes.guess(row), max(0, int((timezone.now() - row["time"]).total_seconds()))
        data = {"loc": guess["location"], "prob": guess["probability"], "gps": shapes.gps(row), "seen": seconds}
        return _found("ok", data=data)


class Find3Locations(Find3Read):
    @_described("locations", "Where each device was last", locations=_objects())
    def get(self, request: Request, family: str) -> Response:
        found = [
            {"device": row["device"], "sensors": shapes.sensors_of(self.site, row), "prediction": shapes.guess(row)}
            for row in reading.devices(self.site)
        ]
        return _found("got locations", locations=found)


class ByLocationSerializer(serializers.Serializer):
    history = serializers.IntegerField(default=120, min_value=0, max_value=10**7, help_text="Heard in so many minutes.")
    randomized = serializers.BooleanField(default=True, help_text="With 0, made-up addresses are left out.")
    active_mins = serializers.IntegerField(default=0, help_text="At least so long from first to last position.")
    probability = serializers.FloatField(default=0, help_text="At least this.")


class Find3ByLocation(Find3Read):
    @_described("by_location", "The devices in each place", ByLocationSerializer, locations=_objects())
    def get(self, request: Request, family: str) -> Response:
        given = ByLocationSerializer(data=request.query_params.dict())
        given.is_valid(raise_exception=True)
        asked = given.validated_data
        since = timezone.now() - timedelta(minutes=asked["history"])
        rows, first_times = [row for row in reading.devices(self.site) if row["time"] > since], _first_times(self.site)
        places: dict[str, list[Json]] = defaultdict(list)
        degrees = {}
        for row in rows:
            listed = _listed(row, first_times.get(row["device"]) or row["time"])
            enough = all(listed[name] >= asked[name] for name in ("active_mins", "probability"))
            if enough and (asked["randomized"] or not listed["randomized"]):
                places[place := shapes.place_name(row)].append(listed)
                degrees[place] = shapes.gps(row)
        found = [
            {"location": place, "devices": devices, "total": len(devices), "gps": degrees[place]}
            for place, devices in sorted(places.items())
        ]
        return _found("got locations", locations=found)


def _first_times(site: Site) -> dict[str, Any]:
    kept = Position.objects.filter(device=OuterRef("pk"), time__gt=kept_since(site))
    return dict(site.devices.values_list("name", Subquery(kept.order_by("time").values("time")[:1])))


def _listed(row: Row, first: Any) -> Json:
    last_seen, first_seen = (f"{each.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z" for each in (row["time"], first))
    return {
        **{"device": row["device"], "timestamp": last_seen, "first_seen": first_seen},
        "probability": shapes.guess(row)["probability"],
        "randomized": shapes.is_randomized(row["device"]),
        "num_scanners": 0,
        "active_mins": (row["time"] - first) // timedelta(minutes=1),
    }
