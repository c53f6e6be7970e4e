"""Inviting people to a site, changing their role and removing them."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.accounts.keys import revoke_key
from invrss_site.accounts.models import ApiKey, Invitation, Membership, Role
from invrss_site.accounts.sites import Site, lock_site
from invrss_site.errors import Refusal

INVITATION_LIFE = timedelta(days=7)
SPENT = "This invitation has been used, was withdrawn or has expired. Ask an admin of the site for a new one."


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def find_invitation(token: str) -> Invitation | None:
    return open_invitations().select_related("site").filter(digest=_digest(token)).first()


@transaction.atomic
def invite(site: Site, role: str, email: str, admin: User) -> str:
    """The token of a new invitation."""
    now, token = timezone.now(), secrets.token_hex(20)
    site.invitations.filter(expires_at__lte=now).delete()
    invitation = site.invitations.create(
        role=role, email=email, digest=_digest(token), invited_by=admin, expires_at=now + INVITATION_LIFE
    )
    audit.record(site, admin, f"Created {invitation}")
    return token


@transaction.atomic
def withdraw(invitation: Invitation, admin: User) -> None:
    audit.record(invitation.site, admin, f"Withdrew {invitation}")
    invitation.delete()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """Make a member of the user, whose account is saved here if it is new."""
    # Of two people who use one link at once, only one deletes it.
    if not open_invitations().filter(pk=invitation.pk).delete()[0]:
        raise Refusal(SPENT)
    if user.pk is None:
        user.save()
    invitation.site.memberships.get_or_create(user=user, defaults={"role": invitation.role})
    audit.record(invitation.site, user, f"Joined by {invitation}")


@transaction.atomic
def set_role(membership: Membership, role: str, admin: User) -> None:
    if role != membership.role:
        _leave_role(membership, admin)
        Membership.objects.filter(pk=membership.pk).update(role=role)
        audit.record(membership.site, admin, f"Changed the role of {membership.user} from {membership.role} to {role}")


@transaction.atomic
def let_see_positions(membership: Membership, allowed: bool, admin: User) -> None:
    if Membership.objects.filter(pk=membership.pk, sees_positions=not allowed).update(sees_positions=allowed):
        did = "Allowed" if allowed else "No longer allowed"
        audit.record(membership.site, admin, f"{did} {membership.user} to see where devices are")


@transaction.atomic
def remove(membership: Membership, admin: User, revoking: Sequence[ApiKey] = ()) -> None:
    _leave_role(membership, admin)
    for key in revoking:
        revoke_key(key, admin)
    audit.record(membership.site, admin, f"Removed {membership.user}, who was {membership.role}")
    membership.delete()


def _leave_role(membership: Membership, admin: User) -> None:
    site = membership.site
    lock_site(site)
    if not admin.is_superuser and not site.memberships.filter(role=Role.ADMIN).exclude(pk=membership.pk).exists():
        raise Refusal(f"{membership.user} is this site's only admin. Make someone else an admin first.")
    # A former admin could otherwise come back through a link that they had kept.
    for invitation in site.invitations.filter(invited_by=membership.user):
        withdraw(invitation, admin)
