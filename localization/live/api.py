"""The locate calls. They are answered from memory, and wait for the database only to ask for a robot."""

from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.access import Action
from invrss_site.accounts.api import SiteAPIView
from localization.engine.names import DEFAULT_METHOD, METHODS
from localization.live import schema
from localization.live.locating import checked_device, locate
from localization.live.serving import NoMap, served_map
from localization.live.signals import answered
from surveys.api_scans import MAX_BATCH_SCANS, checked_scans

EXAMPLE = OpenApiExample(
    "One scan", {"scans": [{"02:00:00:00:00:01": -83, "02:00:00:00:00:03": -70}]}, request_only=True
)


def checked_method(request: Any) -> str:
    method = request.data.get("method")
    if method is None:
        method = (
            request.query_params.get("method", DEFAULT_METHOD) if request.META.get("QUERY_STRING") else DEFAULT_METHOD
        )
    if method not in METHODS:
        raise ValidationError({"method": [f"Choose one of {', '.join(METHODS)}."]})
    return str(method)


class LocatingView(SiteAPIView):
    action = Action.LOCATE

    def handle_exception(self, exc: Exception) -> Response:
        return Response({"detail": str(exc)}, 409) if isinstance(exc, NoMap) else super().handle_exception(exc)


class Locate(LocatingView):
    @extend_schema(
        summary="Where was this scanned?",
        request=schema.LocateSerializer,
        responses=schema.LocatedSerializer,
        examples=[EXAMPLE],
        tags=["locate"],
    )
    def post(self, request: Request, slug: str) -> Response:
        scans, method = checked_scans(request.data), checked_method(request)
        answer = locate(self.site, scans, method, *checked_device(request.data, self.site), self.key.prefix)
        answered.send(Locate, site=self.site, key=self.key, body=request.data, answer=answer)
        return Response(answer)


class LocateBatch(LocatingView):
    @extend_schema(
        summary="Locate many scans, each on its own",
        request=schema.BatchSerializer,
        responses=schema.AnswersSerializer,
        tags=["locate"],
    )
    def post(self, request: Request, slug: str) -> Response:
        scans, method = checked_scans(request.data, MAX_BATCH_SCANS), checked_method(request)
        served = served_map(self.site)
        # A batch is often a replay of old scans, so it says nothing about which sources are on the air now.
        answers = served.locator(method).locate_each(scans).as_dicts()
        return Response(
            {"results": [served.whereabouts.describe(answer) | {"map": served.map_id} for answer in answers]}
        )
