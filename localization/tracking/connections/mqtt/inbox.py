"""Scans and receivers' reports that arrive over MQTT.

No message holds a key, as other subscribers would read it. A signature is made for one topic and one moment instead.
"""

import hmac
import re
import time
from collections import OrderedDict
from io import BytesIO
from urllib.parse import unquote

from django.conf import settings
from django.utils import timezone
from rest_framework.exceptions import APIException

from invrss_site.errors import Refusal
from invrss_site.web.api_json import JSONParser
from invrss_site.web.throttle import Throttle
from localization.live.locating import checked_device, locate
from localization.tracking.connections import receivers
from localization.tracking.connections.models import MqttLink
from localization.tracking.connections.signing import signature
from surveys.api_scans import checked_scans

SCANS, RECEIVERS = KINDS = ("scans", "receivers")
CLOCK_SECONDS = 60
_FIRST_LINE = re.compile(rb"(\d{1,12}) (v1,[A-Za-z0-9+/]{43}=)\r?\n")


class Inbox:
    def __init__(self) -> None:
        # What was signed before this may have been taken by an earlier process.
        self.started = int(time.time())
        # Each signature that was taken, with the time after which it is too old anyway. Oldest first.
        self.taken: OrderedDict[bytes, float] = OrderedDict()
        self.calls, self.notes = Throttle(60), Throttle(1)

    def take(self, link: MqttLink, topic: str, payload: bytes, retained: bool) -> None:
        try:
            self._take(link, topic, payload, retained)
        except (Refusal, APIException) as error:
            if not self.notes.wait(link.pk, 1):
                cause = f"On {topic.split('/')[-2]}: {_said(getattr(error, 'detail', error))}".replace("\0", "")
                MqttLink.objects.filter(pk=link.pk).update(refusal=cause[:300], refused_at=timezone.now())

    def _take(self, link: MqttLink, topic: str, payload: bytes, retained: bool) -> None:
        if link.accept == MqttLink.Accept.NOTHING:
            raise Refusal("This site takes scans from nobody.")
        if retained:
            raise Refusal("The broker had retained this message, so it is old. Publish without retain.")
        first = _FIRST_LINE.match(payload)
        body = payload[first.end() :] if first else payload
        if link.accept == MqttLink.Accept.SIGNED:
            if not first:
                raise Refusal("The message does not begin with a line of its time and signature.")
            self._admit(link.secret, topic, int(first[1]), first[2], body)
        if self.calls.wait(link.pk, settings.KEY_CALLS_PER_MINUTE):
            raise Refusal(f"A site may send {settings.KEY_CALLS_PER_MINUTE:,} messages a minute.")
        *_, kind, name = topic.split("/")
        document = JSONParser().parse(BytesIO(body))
        if kind == RECEIVERS:
            receivers.report(link.site, unquote(name), document.get("heard") if isinstance(document, dict) else None)
        else:
            scans = checked_scans(document)
            device, taken_at = checked_device(document | {"device": unquote(name)}, link.site)
            locate(link.site, scans, device=device, time=taken_at, sender="mqtt")

    def _admit(self, secret: str, topic: str, signed_at: int, given: bytes, body: bytes) -> None:
        now = time.time()
        if not hmac.compare_digest(given, signature(secret, topic, signed_at, body).encode()):
            raise Refusal("The signature does not fit the secret, topic, time and body.")
        if abs(now - signed_at) > CLOCK_SECONDS or signed_at < self.started:
            raise Refusal("The message is old, or the sender’s clock is wrong.")
        while self.taken and self.taken[oldest := next(iter(self.taken))] < now:
            del self.taken[oldest]
        if given in self.taken:
            raise Refusal("The message has been taken already.")
        self.taken[given] = signed_at + CLOCK_SECONDS


def _said(detail: object) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{field}: {_said(causes)}" for field, causes in detail.items())
    return " ".join(map(_said, detail)) if isinstance(detail, list) else str(detail)
