"""FIND3 scans with no location: those of a device that is tracked, and what fixed receivers hear of others."""

from datetime import timedelta
from typing import Any

from django.dispatch import receiver
from django.utils import timezone
from drf_spectacular.utils import inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from invrss_site.accounts.api import admit_key
from invrss_site.accounts.models import ApiKey, Scope
from invrss_site.errors import Refusal
from localization.live.locating import locate
from localization.tracking.connections import receivers
from localization.tracking.find3 import receipts, shapes
from surveys.api_scans import MAX_READINGS
from surveys.collection.posting import CLOCK_SLACK, ONLY_TRACKED, Find3Post, accepted, find3_post, unlabelled
from surveys.formats.find3 import Find3Scan, parse_scan
from surveys.formats.levels import possible
from surveys.labels import beacon_label

POSTING_SCOPES = (*ONLY_TRACKED, Scope.SURVEY)
# FIND3's scanners post at once, so an older scan comes from a wrong clock.
OLDEST = timedelta(days=1)

accepted.connect(receipts.send)


@receiver(unlabelled)
def track(key: ApiKey, device: str, scan: Find3Scan, **signal: Any) -> str:
    if not device:
        raise Refusal("Not tracked: the scan needs a device name.")
    answer = _locate(key, device, scan)
    if not answer["tracked"]:
        raise Refusal("Not tracked: the server cannot follow devices at the moment. Its log has the cause.")
    return "Tracked." if answer["estimate"] else "Tracked, but the scan does not fit the surveyed area."


def _locate(key: ApiKey, device: str, scan: Find3Scan) -> dict[str, Any]:
    if not 0 < len(scan.levels) <= MAX_READINGS:
        raise Refusal(f"A scan needs 1 to {MAX_READINGS:,} Wi-Fi levels in dBm. On a phone, allow location access.")
    now = timezone.now()
    time = scan.time if scan.time and now - OLDEST < scan.time < now + CLOCK_SLACK else None
    return locate(key.site, [scan.levels], device=device, time=time, sender=key.prefix)


def _admit(request: Request, family: str, scopes: tuple[str, ...]) -> ApiKey:
    key = admit_key(request, family)
    if key.scope not in scopes:
        needed = " or ".join(scopes)
        raise exceptions.AuthenticationFailed(f"This call needs a key of scope {needed}; this key's is {key.scope}.")
    return key


class Classify(Find3Post):
    @find3_post(
        "Where was this FIND3 scan taken?",
        "The body is that of `/data`, with a locate or track key as `f`. The device is tracked, where tracking is on.",
        inline_serializer(
            "Find3Classified",
            {
                "success": serializers.BooleanField(),
                "message": serializers.CharField(),
                "analysis": serializers.DictField(required=False),
            },
        ),
    )
    def post(self, request: Request) -> Response:
        document, family, device = self.received(request)
        answer = _locate(_admit(request, family, ONLY_TRACKED), device, parse_scan(document))
        return Response({"success": True, "message": "classified data", "analysis": _analysis(answer)})


def _analysis(answer: dict[str, Any]) -> shapes.Json:
    if not (estimate := answer["estimate"]):
        return shapes.analysis([{"location": shapes.UNKNOWN, "probability": 1}]) | {"is_unknown": True}
    best = shapes.place_name(estimate)
    chances = {best: (estimate["zone_confidence"] if estimate["zone"] else answer["confidence"]) or 0}
    # Candidates are points, so they are no rivals of a zone that was drawn around some.
    if best == estimate["point"]:
        for each in answer["candidates"]:
            chances.setdefault(shapes.place_name(each), each["confidence"] or 0)
    return shapes.analysis([{"location": name, "probability": chance} for name, chance in chances.items()])


class Passive(Find3Post):
    @find3_post(
        "Take what a fixed receiver has heard",
        "The body is that of `/data`, with a key as `f`. `d` is the receiver, and `s` holds the devices' addresses.",
    )
    def post(self, request: Request) -> Response:
        document, family, name = self.received(request)
        key = _admit(request, family, POSTING_SCOPES)
        heard = parse_scan(document).levels
        if isinstance(bluetooth := document["s"].get("bluetooth"), dict):
            levels = ((address, dbm) for address, dbm in bluetooth.items() if type(dbm) in (int, float))
            heard |= {beacon_label(address): dbm for address, dbm in levels if possible(dbm)}
        followed = receivers.report(key.site, name, heard)
        return Response({"success": True, "message": f"Following {followed:,} of the {len(heard):,} devices heard."})
