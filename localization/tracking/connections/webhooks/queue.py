"""A site's webhooks, and the messages that wait for them."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import orjson
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from localization.tracking.connections.models import Webhook, WebhookMessage
from localization.tracking.connections.signing import new_secret
from surveys.models import Site
from surveys.models.sites import Tracking

TEST = "test"
TYPES = {"enter": "A device enters a zone", "leave": "A device leaves a zone", "silent": "A device goes silent"}
MAX_WEBHOOKS, MAX_WAITING, ENDED_KEPT = 10, 10_000, 20
# With the longest pause between attempts this is a day, the shortest time for which a site can keep positions.
LONGEST_WAIT = timedelta(hours=23)
WAITING = WebhookMessage.State.WAITING


@transaction.atomic
def add_webhook(site: Site, url: str, types: Sequence[str], actor: object) -> Webhook:
    lock_site(site)
    if site.webhooks.filter(url=url).exists():
        raise InputError("This address has a webhook already. Remove that one first.")
    if site.webhooks.count() >= MAX_WEBHOOKS:
        raise InputError(f"A site may have {MAX_WEBHOOKS} webhooks. Remove one first.")
    webhook = site.webhooks.create(url=url, types=list(types), secret=new_secret())
    audit.record(site, actor, f"Added webhook {webhook.pk} to {webhook}, for {', '.join(types)}")
    return webhook


@transaction.atomic
def remove_webhook(webhook: Webhook, actor: object) -> None:
    if _locked(Webhook.objects.filter(pk=webhook.pk)):
        audit.record(webhook.site, actor, f"Removed webhook {webhook.pk} to {webhook}")
        webhook.delete()


@transaction.atomic
def queue_test(webhook: Webhook, actor: object) -> None:
    """It goes before those that wait, and ends any pause."""
    own = Webhook.objects.filter(pk=webhook.pk)
    if _locked(own) and not webhook.messages.filter(state=WAITING, type=TEST).exists():
        _message(webhook, {"type": TEST, "time": timezone.now().isoformat()}).save()
        own.update(due_at=timezone.now())
        audit.record(webhook.site, actor, f"Tested webhook {webhook.pk} to {webhook}")


def queue_events(site: Site, events: Sequence[Mapping[str, Any]], **signal: Any) -> None:
    """In the transaction that records them, so that each is queued once."""
    if not (told := [event for event in events if event["type"] in TYPES]):
        return
    for webhook in _locked(site.webhooks.all()):
        WebhookMessage.objects.bulk_create(_message(webhook, event) for event in told if event["type"] in webhook.types)
        waiting = webhook.messages.filter(state=WAITING)
        if newest_too_many := waiting.order_by("-pk")[MAX_WAITING:].values_list("pk", flat=True).first():
            _lose(webhook.pk, waiting.filter(pk__lte=newest_too_many))


def _locked(webhooks: QuerySet[Webhook]) -> list[Webhook]:
    return list(webhooks.select_for_update(no_key=True))


def _message(webhook: Webhook, event: Mapping[str, Any]) -> WebhookMessage:
    data = {"site": webhook.site.slug} | {key: value for key, value in event.items() if key not in ("id", "type")}
    body = orjson.dumps({"type": event["type"], "timestamp": event["time"], "data": data}).decode()
    return WebhookMessage(webhook=webhook, type=event["type"], device=event.get("device") or "", body=body)


def _lose(webhook_id: int, messages: QuerySet[WebhookMessage]) -> None:
    if count := messages.delete()[0]:
        Webhook.objects.filter(pk=webhook_id).update(lost=F("lost") + count)


def expire(webhook: Webhook) -> None:
    _lose(webhook.pk, webhook.messages.filter(state=WAITING, queued_at__lt=timezone.now() - LONGEST_WAIT))


def trim_ended(webhook: Webhook) -> None:
    ended = webhook.messages.exclude(state=WAITING)
    ended.exclude(pk__in=list(ended.order_by("-tried_at").values_list("pk", flat=True)[:ENDED_KEPT])).delete()


def forget_messages(site: Site, device: str | None, **signal: Any) -> None:
    own = WebhookMessage.objects.filter(webhook__site=site)
    (own.exclude(device="") if device is None else own.filter(state=WAITING, device=device)).delete()
    # PostgreSQL still has the old rows of delivered messages, and `erasing` compacts only the tables that change.
    own.filter(pk__in=own.values("pk")[:1]).update(device=F("device"))


def follow_setting(site: Site, **signal: Any) -> None:
    """With tracking off, not even a nameless event goes out."""
    off = WebhookMessage.objects.filter(webhook__site=site, webhook__site__tracking=Tracking.OFF, state=WAITING)
    off.exclude(type=TEST).delete()
