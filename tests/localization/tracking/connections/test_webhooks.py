import base64
import hmac
import json
import ssl
import threading
from datetime import timedelta

import pytest
import trustme
from django.db import transaction
from django.utils import timezone

from localization.tracking import recording
from localization.tracking.connections.models import Webhook, WebhookMessage
from localization.tracking.connections.signing import signature
from localization.tracking.connections.webhooks import posting, queue, sending
from localization.tracking.forgetting import forget
from tests.installation import wait_for
from tests.localization.tracking.connections.servers import Endpoint
from tests.localization.tracking.helpers import configure

PAGE = "/sites/office/webhooks"


@pytest.fixture
def endpoint(settings):
    settings.WEBHOOK_HOSTS = ["127.0.0.1"]
    with Endpoint() as server:
        yield server


@pytest.fixture
def webhook(site, endpoint):
    return queue.add_webhook(site, endpoint.url, queue.TYPES, "test")


def finish_turns():
    for thread in threading.enumerate():
        if thread.name.startswith("webhook"):
            thread.join()


def send(site, pause_over=True):
    recording.record(site)
    if pause_over:
        Webhook.objects.update(due_at=timezone.now())
    sending.send_due()
    finish_turns()


def enter(site, *devices):
    events = [{"type": "enter", "time": "2024-03-01T09:00:00Z", "device": each, "zone": "West"} for each in devices]
    with transaction.atomic():
        queue.queue_events(site, events)


def outcome_of_test(webhook):
    queue.queue_test(webhook, "test")
    send(webhook.site)
    return webhook.messages.latest("pk").outcome


def test_the_signature_is_that_of_the_standard():
    """The example that the standard's own libraries test with."""
    made = signature(
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}'
    )
    assert made == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_an_admin_adds_a_webhook_and_gets_signed_events_in_order(tracked, phones, owner, endpoint):
    page = owner.post(PAGE, {"add": "", "url": endpoint.url, "types": list(queue.TYPES)})
    secret = page.context["secret"]
    phones.stand("cart", "Lobby", 2)
    phones.stand("cart", "Store", 4)
    tracked.silent_after_s = 0
    recording.sweep(tracked)
    send(tracked)
    west, east = ("cart", "West"), ("cart", "East")
    assert endpoint.told() == [
        ("enter", *west),
        ("leave", *west),
        ("enter", *east),
        ("leave", *east),
        ("silent", *east),
    ]
    for request in endpoint.requests:
        signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode() + request.body
        digest = hmac.digest(base64.b64decode(secret[6:]), signed, "sha256")
        assert request.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"
        assert request.path == "/hook?token=s3cret" and json.loads(request.body)["data"]["site"] == "office"
    assert len({request.port for request in endpoint.requests}) == 1, "one connection serves a run of messages"
    shown = owner.get(PAGE).text
    assert "Delivered. Answered 200." in shown and secret not in shown
    assert not WebhookMessage.objects.exclude(device="", body="").exists()
    assert "Added webhook" in (entry := tracked.audit_entries.latest("pk").event) and "s3cret" not in entry


def test_testing_and_removing_can_be_pressed_twice(site, owner, webhook, endpoint):
    for _ in range(2):
        assert "A test is on its way" in owner.post(PAGE, {"test": webhook.pk}, follow=True).text
    send(site)
    assert endpoint.told() == [("test", None, None)]
    assert "has a webhook already" in owner.post(PAGE, {"add": "", "url": endpoint.url, "types": "enter"}).text
    assert "is removed" in owner.post(PAGE, {"remove": webhook.pk}, follow=True).text
    assert "removed already" in owner.post(PAGE, {"remove": webhook.pk}, follow=True).text


def test_another_sites_admin_cannot_reach_a_webhook(webhook, outsider):
    outsider.post("/sites/elsewhere/webhooks", {"test": webhook.pk})
    outsider.post("/sites/elsewhere/webhooks", {"remove": webhook.pk})
    assert Webhook.objects.exists() and not WebhookMessage.objects.exists()


def test_a_failure_is_retried_later_under_the_same_id_and_keeps_the_order(site, webhook, endpoint):
    endpoint.answers = [503, 503, lambda handler: handler.reply(429, [("Retry-After", "900")])]
    enter(site, "a", "b")
    for pause in (2, 5, 900):
        send(site)
        webhook.refresh_from_db()
        assert webhook.due_at - webhook.messages.earliest("pk").tried_at == timedelta(seconds=pause)
    send(site, pause_over=False)
    assert len(endpoint.requests) == 3
    send(site)
    assert [device for _, device, _ in endpoint.told()] == list("aaaab")
    assert len({request.headers["webhook-id"] for request in endpoint.requests}) == 2
    assert Webhook.objects.get().failures == 0


def test_a_message_that_is_always_rejected_gives_way(site, webhook, endpoint):
    endpoint.answers = [422] * sending.MAX_REJECTIONS
    enter(site, "a", "b")
    for _ in range(sending.MAX_REJECTIONS + 1):
        send(site)
    assert list(webhook.messages.order_by("pk").values_list("state", flat=True)) == ["failed", "delivered"]
    assert Webhook.objects.get().lost == 1


def test_an_endpoint_that_hangs_holds_up_no_other_and_gets_one_sender(site, webhook, endpoint):
    endpoint.answers = [lambda handler: endpoint.released.wait() and handler.reply(200)]
    with Endpoint() as other:
        queue.add_webhook(site, other.url, ["enter"], "test")
        enter(site, "a", "b")
        wait_for(lambda: sending.send_due() or (len(other.requests) == 2 and endpoint.requests))
        sending.send_due()
        assert len(endpoint.requests) == 1
        endpoint.released.set()
        finish_turns()
    send(site)
    assert endpoint.told() == other.told()


def test_a_test_that_is_asked_for_during_a_failing_attempt_does_not_wait(site, webhook, endpoint):
    endpoint.answers = [lambda handler: endpoint.released.wait() and handler.reply(503)]
    enter(site, "a")
    wait_for(lambda: sending.send_due() or endpoint.requests)
    queue.queue_test(webhook, "test")
    endpoint.released.set()
    finish_turns()
    send(site, pause_over=False)
    assert [kind for kind, *_ in endpoint.told()] == ["enter", "test", "enter"]


def test_an_answer_that_trickles_is_cut_off(webhook, endpoint, monkeypatch):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
        while not endpoint.released.wait(0.02):
            handler.wfile.write(b"x")

    endpoint.answers = [trickle]
    monkeypatch.setattr(posting, "ANSWER_SECONDS", 0.2)
    assert outcome_of_test(webhook) == "No answer in time."


def test_a_connection_closed_between_messages_is_opened_again(site, webhook, endpoint):
    endpoint.answers = [lambda handler: handler.reply(200) or setattr(handler, "close_connection", True)]
    enter(site, "a", "b")
    send(site)
    assert set(webhook.messages.values_list("state", "attempts")) == {("delivered", 1)}


def test_the_queue_is_bounded_in_size_and_age(site, webhook, endpoint, monkeypatch):
    monkeypatch.setattr(queue, "MAX_WAITING", 3)
    monkeypatch.setattr(queue, "ENDED_KEPT", 1)
    enter(site, *"abcde")
    webhook.messages.filter(device="c").update(queued_at=timezone.now() - timedelta(days=1))
    send(site)
    assert [device for _, device, _ in endpoint.told()] == ["d", "e"]
    assert Webhook.objects.get().lost == 3 and webhook.messages.count() == 1


def test_waiting_messages_follow_deletion_counts_only_and_off(tracked, phones, webhook, endpoint):
    def waiting():
        recording.record(tracked)
        return [json.loads(body)["data"]["device"] for body in webhook.messages.values_list("body", flat=True)]

    phones.stand("cart", "Lobby")
    phones.stand("bed", "Store")
    forget(tracked, "cart", "test")
    assert waiting() == ["bed"]
    configure(tracked, tracking="counts")
    phones.stand("nurse", "Store")
    assert waiting() == [None]
    configure(tracked, tracking="off")
    phones.stand("nurse", "Lobby")
    assert waiting() == []


@pytest.mark.parametrize("hosts", [[], ["*", "localhost"], ["127.0.0.1:1"]])
def test_an_address_that_is_not_allowed_is_refused_when_added_and_at_each_send(
    owner, webhook, endpoint, settings, hosts
):
    settings.WEBHOOK_HOSTS = hosts
    for url in (endpoint.url + "2", endpoint.url.replace("127.0.0.1", "localhost")):
        assert (
            "INVRSS_WEBHOOK_HOSTS"
            in owner.post(PAGE, {"add": "", "url": url, "types": "enter"}).context["form"].errors["url"][0]
        )
    assert "INVRSS_WEBHOOK_HOSTS" in outcome_of_test(webhook)
    assert endpoint.requests == []


def test_no_redirect_is_followed_and_no_proxy_used(webhook, endpoint, monkeypatch):
    with Endpoint() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        endpoint.answers = [lambda handler: handler.reply(307, [("Location", other.url)])]
        assert "Redirects are not followed" in outcome_of_test(webhook)
    assert (len(endpoint.requests), other.requests) == (1, [])


def test_a_certificate_must_be_trusted_and_name_the_host(site, settings, monkeypatch, tmp_path):
    settings.WEBHOOK_HOSTS, authority = ["127.0.0.1"], trustme.CA()
    authority.issue_cert("localhost").configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Endpoint(tls) as endpoint:
        named = queue.add_webhook(site, endpoint.url.replace("127.0.0.1", "localhost"), ["enter"], "test")
        assert "not trusted" in outcome_of_test(named)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert outcome_of_test(named) == "Answered 200."
        assert "not trusted" in outcome_of_test(queue.add_webhook(site, endpoint.url, ["enter"], "test"))
