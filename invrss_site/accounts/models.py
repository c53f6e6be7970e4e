from django.conf import settings
from django.db import models


class Role(models.TextChoices):
    VIEWER = "viewer"
    SURVEYOR = "surveyor"
    PLANNER = "planner"
    ADMIN = "admin"


class Membership(models.Model):
    site = models.ForeignKey(settings.SITE_MODEL, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)
    # No role but admin includes seeing where devices are.
    sees_positions = models.BooleanField(default=False, db_default=False)

    class Meta:
        db_table = "surveys_membership"
        constraints = [models.UniqueConstraint(fields=["site", "user"], name="one_role_per_site")]

    def __str__(self) -> str:
        return f"{self.user} as {self.role}"


class Scope(models.TextChoices):
    LOCATE = "locate"
    READ = "read"
    SURVEY = "survey"
    ROBOT = "robot"
    TRACK = "track"


class ApiKey(models.Model):
    """Only a key's hash is stored, with its first characters so that people can tell keys apart."""

    site = models.ForeignKey(settings.SITE_MODEL, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=10, choices=Scope)
    prefix = models.CharField(max_length=16)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "surveys_apikey"

    def __str__(self) -> str:
        return f"key {self.name} ({self.prefix})" if self.name else f"key {self.prefix}"


class AuditEntry(models.Model):
    # Null in the installation's own trail, which records the deletion of sites and accounts.
    site = models.ForeignKey(settings.SITE_MODEL, models.CASCADE, null=True, related_name="audit_entries")
    at = models.DateTimeField(auto_now_add=True)
    # Text, so that an entry outlives the account or key that it names.
    actor = models.CharField(max_length=200)
    event = models.TextField()

    class Meta:
        db_table = "surveys_auditentry"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.event}"


class Invitation(models.Model):
    """A link that makes one person a member. Only its hash is stored, and using it deletes it."""

    site = models.ForeignKey(settings.SITE_MODEL, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    email = models.EmailField(blank=True)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"invitation {self.pk}{f' for {self.email}' if self.email else ''} as {self.role}"


class ResetRequest(models.Model):
    """Someone asked for a password link by mail. The link is made only as it is sent, so none is stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    asked_at = models.DateTimeField(auto_now_add=True)
    due = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"Password link for {self.user}"


class SentForm(models.Model):
    """A browser's latest form, with its encrypted answer. See `resending.py`."""

    browser = models.CharField(max_length=64, primary_key=True)
    digest = models.CharField(max_length=64)
    answer = models.BinaryField()
    sent_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Form sent at {self.sent_at}"


class Identity(models.Model):
    """Who an account is at the organisation's OpenID provider. Names and addresses can change hands; this cannot."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=255)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")]

    def __str__(self) -> str:
        return f"{self.user} at {self.issuer}"
