"""Workers send each webhook's messages in order, on a thread of its own: a dead one holds up no other, and no job."""

import logging
import threading
import time
from contextlib import closing
from datetime import timedelta

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from localization.tracking.connections.models import Webhook, WebhookMessage
from localization.tracking.connections.webhooks import queue
from localization.tracking.connections.webhooks.posting import Poster, PostOutcome
from localization.tracking.connections.webhooks.queue import TEST, WAITING

logger = logging.getLogger(__name__)

PAUSES_S = (2, 5, 15, 60, 120, 300, 600)
LONGEST_PAUSE_S = 3600
# These may be about the message itself, which would then hold up all behind it.
REJECTIONS, MAX_REJECTIONS = (400, 413, 422, 500), 6
# A lease outlasts a turn and the longest attempt that can start in it.
TURN_SECONDS, LEASE = 5, timedelta(seconds=60)


def send_due() -> None:
    now = timezone.now()
    waiting = Exists(WebhookMessage.objects.filter(webhook=OuterRef("pk"), state=WAITING))
    due = Webhook.objects.filter(due_at__lte=now, leased_until__lte=now)
    for webhook in due.filter(waiting):
        if due.filter(pk=webhook.pk).update(leased_until=now + LEASE):
            threading.Thread(target=_take_turn, args=[webhook], name=f"webhook {webhook.pk}", daemon=True).start()


def _take_turn(webhook: Webhook) -> None:
    try:
        queue.expire(webhook)
        ends, waiting = time.monotonic() + TURN_SECONDS, webhook.messages.filter(state=WAITING).order_by("pk")
        with closing(Poster(webhook.url, webhook.secret)) as poster:
            # Each is read just before it is sent, so that what has been deleted does not go out.
            message = waiting.filter(type=TEST).first() or waiting.first()
            while message and _note(webhook, message, poster.post(str(message), message.body.encode())):
                message = waiting.first() if time.monotonic() < ends else None
        queue.trim_ended(webhook)
        Webhook.objects.filter(pk=webhook.pk).update(leased_until=timezone.now())
    except (DatabaseError, InterfaceError) as error:
        logger.warning("Webhook %s lost the database, and goes on when its lease ends: %s", webhook.pk, error)
    finally:
        connection.close()


@transaction.atomic
def _note(webhook: Webhook, message: WebhookMessage, outcome: PostOutcome) -> bool:
    """Whether it was delivered."""
    own, now = Webhook.objects.filter(pk=webhook.pk), timezone.now()
    delivered, rejections = 200 <= outcome.status < 300, message.rejections + (outcome.status in REJECTIONS)
    given_up = not delivered and (message.type == TEST or rejections >= MAX_REJECTIONS)
    if not delivered:
        pause = max(PAUSES_S[min(webhook.failures, len(PAUSES_S) - 1)], min(outcome.retry_after, LONGEST_PAUSE_S))
        if webhook.messages.filter(state=WAITING, type=TEST).exclude(pk=message.pk).exists():
            pause = 0
        lost = F("lost") + int(given_up and message.type != TEST)
        own.update(failures=F("failures") + 1, due_at=now + timedelta(seconds=pause), lost=lost)
    elif webhook.failures:
        webhook.failures = 0
        own.update(failures=0)
    noted = {"tried_at": now, "attempts": F("attempts") + 1, "rejections": rejections, "outcome": outcome.said[:300]}
    if delivered or given_up:
        state = WebhookMessage.State.DELIVERED if delivered else WebhookMessage.State.FAILED
        noted |= {"state": state, "device": "", "body": ""}
    webhook.messages.filter(pk=message.pk).update(**noted)
    return delivered
