"""The calls that read, export and delete what tracking holds."""

from typing import Any

from django.http import Http404, HttpResponse
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.utils.urls import replace_query_param

from invrss_site.accounts.access import Action
from invrss_site.accounts.api import SiteAPIView
from invrss_site.web.addresses import absolute
from localization.tracking import forgetting, reading, schema

TAGS = ["tracking"]


class TrackingView(SiteAPIView):
    action = Action.TRACK

    def query(self, serializer: type[Serializer]) -> dict[str, Any]:
        given = serializer(data=self.request.query_params)
        with timezone.override(self.site.zone):
            given.is_valid(raise_exception=True)
        return given.validated_data


class Devices(TrackingView):
    @extend_schema(
        summary="Where each device was last",
        operation_id="devices_list",
        parameters=[schema.SearchSerializer],
        responses=schema.DevicesSerializer,
        tags=TAGS,
    )
    def get(self, request: Request, slug: str) -> Response:
        return Response({"results": reading.devices(self.site, **self.query(schema.SearchSerializer))})


class OneDevice(TrackingView):
    @extend_schema(
        summary="Delete a device's positions for good", responses={200: schema.ForgottenSerializer}, tags=TAGS
    )
    def delete(self, request: Request, slug: str, device: str) -> Response:
        reading.catch_up(self.site)
        if not forgetting.is_held(self.site, device):
            raise Http404("This site holds nothing of a device of that name.")
        return Response({"detail": forgetting.forget(self.site, device, self.key)})


class DeviceHistory(TrackingView):
    @extend_schema(
        summary="Where a device has been, oldest first",
        description="Each call is written to the audit trail.",
        parameters=[schema.PageSerializer],
        responses=schema.HistorySerializer,
        tags=TAGS,
    )
    def get(self, request: Request, slug: str, device: str) -> Response:
        asked = self.query(schema.PageSerializer)
        limit, offset = asked.pop("limit"), asked.pop("offset")
        found = reading.history(self.site, device, self.key, **asked)
        rows, link = list(reading.rows(self.site, found[offset : offset + limit + 1])), None
        if len(rows) > limit:
            # By time, so that positions which expire meanwhile shift no page. The offset passes those of equal time.
            since = rows.pop()["time"]
            passed = sum(row["time"] == since for row in rows) + offset * (since == asked.get("since"))
            link = replace_query_param(absolute(request, request.get_full_path()), "since", since.isoformat())
            link = replace_query_param(link, "offset", passed)
        return Response({"results": rows, "next": link})


class Export(TrackingView):
    @extend_schema(
        summary="All of a device's positions, as CSV", responses={(200, "text/csv"): OpenApiTypes.STR}, tags=TAGS
    )
    def get(self, request: Request, slug: str, device: str) -> HttpResponse:
        headers = {"Content-Disposition": 'attachment; filename="positions.csv"'}
        return HttpResponse(reading.export(self.site, device, self.key), "text/csv; charset=utf-8", headers=headers)


class Occupancy(TrackingView):
    @extend_schema(summary="How many devices are in each zone now", responses=schema.OccupancySerializer, tags=TAGS)
    def get(self, request: Request, slug: str) -> Response:
        return Response({"results": reading.occupancy(self.site)})


class Dwell(TrackingView):
    @extend_schema(
        summary="Entries and dwell time by zone",
        parameters=[schema.SpanSerializer],
        responses=schema.DwellSerializer,
        tags=TAGS,
    )
    def get(self, request: Request, slug: str) -> Response:
        return Response({"results": reading.dwell(self.site, **self.query(schema.SpanSerializer))})
