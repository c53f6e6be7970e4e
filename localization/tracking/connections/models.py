import uuid

from django.db import models
from django.utils import timezone

from surveys.collection.models import Scanner
from surveys.models import Site


class Webhook(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=1000)
    secret = models.CharField(max_length=100)
    types = models.JSONField()
    # Attempts that have failed in a row, which set the pause until the next.
    failures = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    # One worker at a time sends to it, which keeps the order.
    leased_until = models.DateTimeField(default=timezone.now)
    lost = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        """The host alone, as the rest of an address is often a secret."""
        return self.url.split("/")[2].partition("?")[0]


class WebhookMessage(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False, related_name="messages")
    token = models.UUIDField(default=uuid.uuid4)
    type = models.CharField(max_length=10)
    # Both are emptied once it no longer waits.
    device = models.CharField(max_length=100, blank=True)
    body = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    queued_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    rejections = models.PositiveIntegerField(default=0)
    outcome = models.CharField(max_length=300, blank=True)

    class Meta:
        indexes = [models.Index(fields=["webhook", "state", "id"], name="webhook_queue")]

    def __str__(self) -> str:
        return f"msg_{self.token.hex}"


class MqttLink(models.Model):
    """What a site does on the operator's broker."""

    class Publish(models.TextChoices):
        NOTHING = "nothing", "Nothing"
        PLAIN = "plain", "Events, positions and counts"
        DISCOVERY = "discovery", "The same, and announce them to Home Assistant"

    class Accept(models.TextChoices):
        NOTHING = "nothing", "Nobody"
        SIGNED = "signed", "Senders that sign with this site’s secret"
        BROKER = "broker", "Anyone whom the broker lets publish"

    site = models.OneToOneField(Site, models.CASCADE, related_name="mqtt_link")
    publish = models.CharField(max_length=10, choices=Publish, default=Publish.NOTHING)
    accept = models.CharField(max_length=10, choices=Accept, default=Accept.NOTHING)
    secret = models.CharField(max_length=100, blank=True)
    # The bridge's reports, for the page. With no `problem` it is connected.
    reported_at = models.DateTimeField(null=True)
    problem = models.CharField(max_length=300, blank=True)
    refused_at = models.DateTimeField(null=True)
    refusal = models.CharField(max_length=300, blank=True)

    def __str__(self) -> str:
        return f"MQTT of {self.site}"


class Listening(models.Model):
    """How a site's fixed receivers are used."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="listening")
    follow_unlisted = models.BooleanField(default=False)
    window_s = models.PositiveSmallIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Receivers of {self.site}"


class FixedReceiver(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, db_index=False, related_name="fixed_receivers")
    name = models.CharField(max_length=100)
    heard_at = models.DateTimeField()
    # The usual time between its reports.
    interval_s = models.FloatField(null=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_receiver_per_name")]

    def __str__(self) -> str:
        return self.name


class Tag(models.Model):
    """An address that the receivers follow, and the device that it belongs to."""

    site = models.ForeignKey(Site, models.CASCADE, db_index=False, related_name="tags")
    address = models.CharField(max_length=100)
    device = models.CharField(max_length=100)
    # While it is lent to a survey.
    scanner = models.ForeignKey(Scanner, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["device", "address"]
        constraints = [models.UniqueConstraint(fields=["site", "address"], name="one_tag_per_address")]

    def __str__(self) -> str:
        return self.device
