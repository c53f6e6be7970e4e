"""FIND3's WebSocket, `/ws?family=KEY&device=NAME`. A key of scope track gets positions, and the others receipts."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from time import monotonic

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from invrss_site.accounts.access import SCOPE_ACTIONS, Action
from invrss_site.accounts.api import admit_key
from invrss_site.accounts.keys import renewed
from invrss_site.accounts.models import ApiKey
from invrss_site.web import streaming
from localization.tracking import feed
from localization.tracking.find3 import receipts, shapes
from localization.tracking.find3.posts import POSTING_SCOPES
from localization.tracking.find3.reads import NO_POSITIONS, last_position
from localization.tracking.streams.api import still_allowed
from localization.tracking.streams.listening import check_room, listen
from surveys.collection.pairing import is_key, scanner_of_code
from surveys.collection.posting import device_name
from surveys.models import Site
from surveys.models.sites import Tracking

EVERY_DEVICE = "all"
# Granian sends no pings, so nothing else would reveal a phone that has left the network.
MOST_QUIET_SECONDS = 3600


@extend_schema(exclude=True)
class Find3Socket(APIView):
    authentication_classes = ()
    permission_classes = ()

    def get_authenticate_header(self, request: Request) -> str:
        # Without one, a refused key would get 403 in place of 401.
        return "Bearer"

    def get(self, request: Request) -> HttpResponseBase:
        family, device = request.GET.get("family", "").strip().lower(), device_name(request.GET.get("device"))
        if not (family and device and streaming.is_websocket(request)):
            raise exceptions.ParseError("Open a WebSocket to /ws?family=KEY&device=NAME.")
        if not is_key(family):
            scanner = scanner_of_code(request, family)
            if scanner.expired:
                raise exceptions.AuthenticationFailed("The code is no longer valid.")
            return _accept(_receipts(scanner.site, family, device, lambda: True))
        key = admit_key(request, family)
        if Action.TRACK in SCOPE_ACTIONS[key.scope]:
            if key.site.tracking != Tracking.ON:
                return Response({"detail": NO_POSITIONS}, 409)
            return _accept(_positions(key, device))
        if key.scope not in POSTING_SCOPES or device.lower() == EVERY_DEVICE:
            raise exceptions.PermissionDenied("Watching devices needs a key of scope track.")
        return _accept(_receipts(key.site, family, device, lambda: renewed(key) is not None))


def _accept(batches: Iterable[list[bytes]]) -> HttpResponseBase:
    def messages() -> Iterator[bytes]:
        sent_at = monotonic()
        for batch in batches:
            if batch:
                sent_at = monotonic()
            elif monotonic() - sent_at > MOST_QUIET_SECONDS:
                return
            yield from batch or [b""]

    return streaming.websocket(messages())


def _receipts(site: Site, family: str, device: str, allowed: Callable[[], bool]) -> Iterator[list[bytes]]:
    own, recipient = receipts.feed_of(site), receipts.recipient(family, device)
    check_room(own)
    return (
        [receipts.message(site, device, event) for event, _ in news if event["device"] == recipient]
        for news in listen(own, feed.latest(own), [recipient], allowed)
    )


def _positions(key: ApiKey, device: str) -> Iterator[list[bytes]]:
    """As in FIND3, one device's socket starts with its last position. This much runs in Django's turn."""
    site, names = key.site, [] if device.lower() == EVERY_DEVICE else [device.casefold()]
    check_room(site.pk)
    cursor = feed.latest(site.pk)
    last = last_position(site, device) if names else None

    def message(row: shapes.Row) -> bytes:
        return shapes.message(shapes.sensors_of(site, row), [shapes.guess(row)])

    def batches() -> Iterator[list[bytes]]:
        yield [message(last)] if last else []
        for news in listen(site.pk, cursor, names, still_allowed(key)):
            yield [
                message(event | {"time": datetime.fromisoformat(event["time"])})
                for event, _ in news
                if event["type"] == feed.POSITION and (not names or event["device"].casefold() in names)
            ]

    return batches()
