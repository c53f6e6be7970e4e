"""Turning MQTT on and off for a site."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from invrss_site.accounts import audit
from localization.tracking.connections.models import MqttLink
from localization.tracking.connections.signing import new_secret
from surveys.models import Site

# Three of the bridge's reports.
SILENCE = timedelta(seconds=30)


def link_of(site: Site) -> MqttLink:
    return MqttLink.objects.filter(site=site).first() or MqttLink(site=site)


def state_of(link: MqttLink) -> str:
    if link.reported_at is None or link.reported_at < timezone.now() - SILENCE:
        return "No bridge has reported in the last half minute. It is the process “invrss mqtt”."
    return link.problem or "The bridge is connected to the broker."


@transaction.atomic
def replace_secret(site: Site, actor: object) -> str:
    MqttLink.objects.update_or_create(site=site, defaults={"secret": (secret := new_secret())})
    audit.record(site, actor, "Made a new secret for signing MQTT messages")
    return secret


def forget_refusal(site: Site, **signal: Any) -> None:
    """It may quote a device's address."""
    MqttLink.objects.filter(site=site).update(refusal="", refused_at=None)
