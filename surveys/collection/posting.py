"""Where scanners post: FIND3's to `/data`, and our own one-file scanner to `/scanner/runs`."""

import base64
import binascii
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from invrss_site.accounts.api import admit_key
from invrss_site.accounts.keys import find_key
from invrss_site.accounts.models import ApiKey, Scope
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import Refusal
from invrss_site.web.api_json import JSONParser, TooLarge
from surveys.collection.intake import survey_at, take_scan
from surveys.collection.models import Scanner
from surveys.collection.pairing import admit_scanner, is_key, refuse
from surveys.collection.scanner.portable import TOOLS
from surveys.collection.scanner.tools import Heard, read_output
from surveys.formats import limits
from surveys.formats.find3 import Find3Scan, parse_scan
from surveys.formats.reading import read_sent
from surveys.formats.survey import Survey
from surveys.models.sites import Tracking

MAX_POST_BYTES, MAX_RUN_BYTES = 2**20, 4 * 2**20
MAX_AGE_SECONDS = 366 * 24 * 3600
# A scanner's clock that is further ahead than this is wrong.
CLOCK_SLACK = timedelta(minutes=10)
# The scans of these keys are for tracking alone, so their devices are not listed as scanners.
ONLY_TRACKED = (Scope.LOCATE, Scope.TRACK)

# Sent with `key`, `device` and a `scan` that has no location. Its one receiver tracks it, and returns the message.
unlabelled = Signal()
# Sent with `site`, `family`, `device` and `document` once a FIND3 scan has been kept or tracked.
accepted = Signal()

_ANSWER = inline_serializer("Find3Answer", {"success": serializers.BooleanField(), "message": serializers.CharField()})


def _body(request: Request, most: int) -> Any:
    # The body is read before any key is known, so it is kept small. Scanners do not all say that it is JSON.
    if request.stream and int(request.META["CONTENT_LENGTH"]) > most:
        raise TooLarge(f"A scan may hold at most {most // 2**20} MB.")
    return JSONParser().parse(request.stream or request._request)


@contextmanager
def _refusals_kept(scanner: Scanner) -> Iterator[None]:
    try:
        yield
    except Refusal as error:
        refuse(scanner, str(error).replace("\0", ""))
        raise


class Find3Post(APIView):
    """The key is in the body, as the family name."""

    authentication_classes = ()
    permission_classes = ()

    def document(self, request: Request) -> Any:
        return _body(request, MAX_POST_BYTES)

    def received(self, request: Request) -> tuple[dict[str, Any], str, str]:
        """The scan as it was sent, its family and its device."""
        document = self.document(request)
        family = document.get("f") if isinstance(document, dict) else None
        if not isinstance(family, str) or not family.strip():
            raise Refusal("Give a key, or the code from the survey sheet, as the family name.")
        return document, family.strip().lower(), device_name(document.get("d"))

    def handle_exception(self, exc: Exception) -> Response:
        """Scanners expect 200 even for a refusal. Only a body that cannot be decoded gets an error status."""
        if isinstance(exc, Refusal | exceptions.AuthenticationFailed | exceptions.Throttled):
            return Response({"success": False, "message": str(exc)})
        if isinstance(exc, exceptions.ParseError | TooLarge):
            return Response({"success": False, "message": str(exc)}, exc.status_code)
        return super().handle_exception(exc)


def device_name(given: object) -> str:
    return "".join(filter(str.isprintable, str(given or ""))).strip()[: limits.MAX_LABEL_LENGTH]


def find3_post(summary: str, description: str, answer: Any = _ANSWER) -> Any:
    """Describes such a call in the API document."""
    body, responses = {"application/json": {"type": "object"}}, {200: answer, 400: _ANSWER}
    return extend_schema(
        summary=summary, description=description, request=body, responses=responses, auth=[], tags=["FIND3"]
    )


class Find3Data(Find3Post):
    @find3_post(
        "Take a FIND3 scanner's scan",
        "The family `f` is a key, or a code from a survey sheet. A scan is kept if a sheet is using the scanner, or "
        "if it has a location `l`. Otherwise its device `d` is tracked, where tracking is on.",
    )
    def post(self, request: Request) -> Response:
        document, family, device = self.received(request)
        key = find_key(family) if is_key(family) else None
        if key and key.scope in ONLY_TRACKED and _may_track(key) and not (scan := parse_scan(document)).point:
            site, taken, message = key.site, True, _track(admit_key(request, family), device, scan)
        else:
            scanner = admit_scanner(request, family, device)
            with _refusals_kept(scanner):
                site, (taken, message) = scanner.site, _take(scanner, device, parse_scan(document))
        if taken:
            accepted.send(Find3Data, site=site, family=family, device=device, document=document)
        return Response({"success": True, "message": message})


def _may_track(key: ApiKey) -> bool:
    return key.site.tracking != Tracking.OFF


def _track(key: ApiKey, device: str, scan: Find3Scan) -> str:
    [(_, message)] = unlabelled.send(Find3Data, key=key, device=device, scan=scan)
    return str(message)


def _take(scanner: Scanner, device: str, scan: Find3Scan) -> tuple[bool, str]:
    now = timezone.now()
    # A code is only for surveying: whoever leaves the app running afterwards has not agreed to be followed.
    if scanner.key and _may_track(scanner.key) and not scan.point and not survey_at(scanner, now):
        return True, _track(scanner.key, device, scan)
    own_time = scan.time if scan.time and scan.time < now + CLOCK_SLACK else None
    return take_scan(scanner, Heard(now, scan.levels, Survey(scan.scans(), "FIND3")), scan.point, own_time=own_time)


class FirstFindData(Find3Data):
    """`/learn` and `/track` of FIND, which FIND3 succeeded."""

    learning = False

    def document(self, request: Request) -> Any:
        sent = super().document(request)
        heard = sent.get("wifi-fingerprint") if isinstance(sent, dict) else None
        if not isinstance(heard, list) or not all(isinstance(each, dict) for each in heard):
            raise Refusal("Send 'wifi-fingerprint' as a list of objects, each with 'mac' and 'rssi'.")
        return {
            **{"f": sent.get("group"), "d": sent.get("username"), "t": sent.get("timestamp")},
            "l": sent.get("location") if self.learning else "",
            "s": {"wifi": {str(each.get("mac") or ""): each.get("rssi") for each in heard}},
        }

    @find3_post("Take a scan in the format of FIND", "As `/data`. The key is `group`, and the device `username`.")
    def post(self, request: Request) -> Response:
        return super().post(request)


class ToolRunSerializer(serializers.Serializer):
    request_id = serializers.CharField(max_length=100)
    tool = serializers.ChoiceField(list(TOOLS))
    device = serializers.CharField(max_length=limits.MAX_LABEL_LENGTH)
    age = serializers.FloatField(min_value=0, max_value=MAX_AGE_SECONDS)
    output = serializers.CharField(allow_blank=True)
    failure = serializers.CharField(allow_blank=True, default="", max_length=2000)
    first = serializers.BooleanField(default=False)
    point = serializers.CharField(allow_blank=True, default="", max_length=limits.MAX_LABEL_LENGTH)

    def validate_age(self, age: float) -> float:
        if age != age:
            raise serializers.ValidationError("Give seconds.")
        return age

    def validate_output(self, text: str) -> bytes:
        try:
            return base64.b64decode(text, validate=True)
        except (binascii.Error, ValueError) as error:
            raise serializers.ValidationError("Give the tool's output in base64.") from error


@extend_schema(exclude=True)
class ToolRuns(APIView):
    """One run of a Wi-Fi tool, as it was printed. The scanner comes from this server, so this is no public API."""

    authentication_classes = ()
    permission_classes = ()

    def post(self, request: Request) -> Response:
        form, now = ToolRunSerializer(data=_body(request, MAX_RUN_BYTES)), timezone.now()
        form.is_valid(raise_exception=True)
        run = form.validated_data
        scanner = admit_scanner(request, request.headers.get("Authorization", "").partition(" ")[2], run["device"])
        tool = TOOLS[run["tool"]]
        with _refusals_kept(scanner):
            if run["failure"]:
                raise Refusal(f"{run['failure'].rstrip('.')}. {tool.hint}")
            heard = replace(read_output(tool, run["output"], read_sent), time=now - timedelta(seconds=run["age"]))
            with transaction.atomic():
                lock_site(scanner.site)
                own = Scanner.objects.filter(pk=scanner.pk)
                # Runs come in order, so a retry is of the last one.
                if not own.exclude(last_request=run["request_id"]).update(last_request=run["request_id"]):
                    return Response({"taken": False, "message": "The server has this scan already."})
                if run["first"] and not tool.always_fresh:
                    own.update(last_levels=heard.levels)
                    return Response(
                        {"taken": False, "message": "Connected. The first list may be old, so it is skipped."}
                    )
                taken, message = take_scan(scanner, heard, run["point"], tool=tool)
        return Response({"taken": taken, "message": message})

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Refusal):
            return Response({"taken": False, "message": str(exc)})
        return super().handle_exception(exc)
