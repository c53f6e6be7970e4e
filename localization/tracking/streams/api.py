"""A site's events as server-sent events, in the format of the HTML standard."""

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.keys import renewed
from invrss_site.accounts.models import ApiKey
from localization.tracking import feed
from localization.tracking.api import TAGS, TrackingView
from localization.tracking.feed import Event
from localization.tracking.streams.listening import check_room, listen
from surveys.models.sites import Tracking

# Proxies close a connection that is quiet for about a minute.
KEEP_ALIVE_SECONDS = 15
RECONNECT_MS = 2000
TRACKING_OFF = "Tracking is off at this site. Its admin can turn it on in the site's settings."
# `no-transform` asks proxies not to compress, and nginx obeys the second header.
UNBUFFERED = {"Cache-Control": "no-cache, no-store, no-transform", "X-Accel-Buffering": "no"}


def _names(help_text: str) -> serializers.ListField:
    name = serializers.CharField(max_length=100, allow_blank=True)
    return serializers.ListField(child=name, required=False, help_text=help_text)


class EventFilterSerializer(serializers.Serializer):
    device = _names("Only this device's events. Repeat it for more.")
    zone = _names("Only events in a zone of this name. Repeat it for more.")
    type = _names(f"Only these, repeated or with commas: {', '.join(feed.TYPES)}.")

    def validate_type(self, given: list[str]) -> list[str]:
        types = [name.strip() for each in given for name in each.split(",")]
        if set(types) - {"", *feed.TYPES}:
            raise ValidationError(f"Choose among {', '.join(feed.TYPES)}.")
        return types


class TrackingOffSerializer(serializers.Serializer):
    detail = serializers.CharField()


def still_allowed(key: ApiKey) -> Callable[[], bool]:
    """True while the key lives, and its site's `tracking` stays as it is."""
    return lambda: (now := renewed(key)) is not None and now.site.tracking == key.site.tracking


class EventStream(TrackingView):
    @extend_schema(
        summary="Positions and zone changes as they happen",
        description="Server-sent events of the types position, enter, leave and silent. Each one's `data` is a JSON "
        "object with `id`, `type`, `device`, `time` and the place. The stream ends when the key is revoked, or the "
        "site's `tracking` changes.",
        parameters=[
            EventFilterSerializer,
            OpenApiParameter(
                "Last-Event-ID",
                str,
                OpenApiParameter.HEADER,
                description=f"Go on after this event. Events are kept for {feed.KEPT_SECONDS} seconds.",
            ),
        ],
        responses={
            (200, "text/event-stream"): OpenApiTypes.STR,
            409: OpenApiResponse(TrackingOffSerializer, "Tracking is off."),
        },
        tags=TAGS,
    )
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        asked = {name: set(given) - {""} for name, given in self.query(EventFilterSerializer).items()}
        filters = {name: wanted for name, wanted in asked.items() if wanted}
        last = request.headers.get("Last-Event-ID", "")
        if last and not (last.isascii() and last.isdigit() and len(last) < 20):
            raise ValidationError({"Last-Event-ID": ["Send the id of an event from this stream."]})
        if self.site.tracking == Tracking.OFF:
            return Response({"detail": TRACKING_OFF}, 409)
        check_room(self.site.pk)
        latest = feed.latest(self.site.pk)
        frames = _frames(self.key, min(int(last), latest) if last else latest, filters)
        return StreamingHttpResponse(frames, content_type="text/event-stream", headers=UNBUFFERED)


def _frames(key: ApiKey, cursor: int, filters: dict[str, set[Any]]) -> Iterator[bytes]:
    # With the id, a reader who is cut off before its first event misses none.
    yield b": connected\nretry: %d\nid: %d\n\n" % (RECONNECT_MS, cursor)
    devices, sent_at = filters.get("device", set()), monotonic()
    if key.site.tracking == Tracking.COUNTS:
        # For a moment after the setting has changed, the feed may still hold names.
        filters = filters | {"device": set() if devices else {None}}

    def wanted(event: Event) -> bool:
        return all(event[name] in values for name, values in filters.items())

    for news in listen(key.site_id, cursor, devices, still_allowed(key)):
        frames = b"".join([frame for event, frame in news if not filters or wanted(event)])
        if frames or monotonic() - sent_at >= KEEP_ALIVE_SECONDS:
            frames, sent_at = frames or b": keep-alive\n\n", monotonic()
        # Writing even nothing tells whether the reader has left.
        yield frames
