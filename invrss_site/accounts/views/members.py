"""A site's members and invitations, and the page that an invitation opens."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from invrss_site import mail
from invrss_site.accounts import membership, passwords
from invrss_site.accounts.access import Action, site_view, visible_sites
from invrss_site.accounts.forms import InvitationForm, NewAccountForm, RoleForm
from invrss_site.accounts.lockout import remember_browser
from invrss_site.accounts.models import Role
from invrss_site.accounts.sites import Site
from invrss_site.errors import Refusal
from invrss_site.web.addresses import absolute


def _members_page(request: Any, site: Site, form: InvitationForm, **shown: str) -> HttpResponse:
    resettable = passwords.resettable(request.user).filter(memberships__site=site)
    context = {
        "form": form,
        "members": site.memberships.select_related("user").order_by("user__username"),
        "invitations": membership.open_invitations().filter(site=site).select_related("invited_by"),
        "resettable": set(resettable.values_list("pk", flat=True)),
        "roles": Role.choices,
        "mail": settings.EMAIL_CONFIGURED,
    }
    return render(request, "accounts/members.html", context | shown)


@site_view(Action.ADMINISTER)
@never_cache
def members(request: Any, site: Site) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if not form.is_valid():
        return _members_page(request, site, form)
    role, email = form.cleaned_data["role"], form.cleaned_data["email"]
    link = absolute(request, reverse("join", args=[membership.invite(site, role, email, request.user)]))
    days = membership.INVITATION_LIFE.days
    delivery = f"Pass this link to {email or 'the new member'}."
    if email and settings.EMAIL_CONFIGURED:
        context = {"site": site, "admin": request.user, "role": role, "link": link, "days": days}
        body = render_to_string("accounts/mail/invitation.txt", context)
        sent = mail.send(email, f"Join {site.name} on InvRSS", body) == mail.Outcome.SENT
        delivery = f"This link was mailed to {email}." if sent else f"The mail could not be sent. {delivery}"
    about = f"{delivery} It lets one person join as {role}, and lasts {days} days."
    return _members_page(request, site, InvitationForm(), secret=link, about=about)


@site_view(Action.ADMINISTER)
@require_POST
def withdraw_invitation(request: Any, site: Site, invitation_id: int) -> HttpResponse:
    membership.withdraw(get_object_or_404(site.invitations, pk=invitation_id), request.user)
    messages.success(request, "The invitation's link no longer works.")
    return redirect("members", site.slug)


@site_view(Action.ADMINISTER)
@require_POST
def set_role(request: Any, site: Site, member_id: int) -> HttpResponse:
    member, form = get_object_or_404(site.memberships, pk=member_id), RoleForm(request.POST)
    try:
        if not form.is_valid():
            raise Refusal(f"Choose one of these roles: {', '.join(Role.values)}.")
        membership.set_role(member, form.cleaned_data["role"], request.user)
        messages.success(request, f"{member.user} is now {form.cleaned_data['role']}.")
    except Refusal as error:
        messages.error(request, str(error))
    return _back(request, site)


@site_view(Action.ADMINISTER)
@require_POST
def set_sees_positions(request: Any, site: Site, member_id: int) -> HttpResponse:
    member, allowed = get_object_or_404(site.memberships, pk=member_id), request.POST.get("allowed") == "yes"
    membership.let_see_positions(member, allowed, request.user)
    sees = allowed or member.role == Role.ADMIN
    messages.success(request, f"{member.user} {'sees' if sees else 'does not see'} where devices are.")
    return _back(request, site)


@site_view(Action.ADMINISTER)
def remove_member(request: Any, site: Site, member_id: int) -> HttpResponse:
    member = get_object_or_404(site.memberships, pk=member_id)
    keys = site.keys.filter(created_by=member.user, revoked_at=None).order_by("pk")
    if request.method != "POST":
        deletable = passwords.resettable(request.user).filter(pk=member.user_id).exists()
        return render(request, "accounts/remove_member.html", {"member": member, "keys": keys, "deletable": deletable})
    chosen = [key for key in keys if str(key.pk) in request.POST.getlist("revoke")]
    try:
        membership.remove(member, request.user, chosen)
        revoked = f" Revoked: {', '.join(map(str, chosen))}." if chosen else ""
        messages.success(request, f"{member.user} is no longer a member.{revoked}")
    except Refusal as error:
        messages.error(request, str(error))
    return _back(request, site)


def _back(request: Any, site: Site) -> HttpResponse:
    """Admins who have just given up their own role cannot return to the members page."""
    if request.user.is_superuser or site.memberships.filter(user=request.user, role=Role.ADMIN).exists():
        return redirect("members", site.slug)
    return redirect(settings.LOGIN_REDIRECT_URL)


@site_view(Action.ADMINISTER)
@require_POST
@never_cache
def password_link(request: Any, site: Site, member_id: int) -> HttpResponse:
    user = get_object_or_404(site.memberships, pk=member_id).user
    # Made before the check, so that a change of membership after the check voids it.
    link = absolute(request, passwords.reset_path(user))
    if not passwords.resettable(request.user).filter(pk=user.pk).exists():
        messages.error(request, f"Only the administrator of the whole installation can make a link for {user}.")
        return redirect("members", site.slug)
    passwords.record_on_own_sites(user, request.user, f"Made a password link for {user}")
    about = f"Pass this link to {user} alone. It sets a new password once, and lasts a day."
    return _members_page(request, site, InvitationForm(), secret=link, about=about)


@login_not_required
@never_cache
def join(request: Any, token: str) -> HttpResponse:
    invitation = membership.find_invitation(token)
    if invitation is None:
        context = {"title": "This link no longer works", "message": membership.SPENT}
        return render(request, "accounts/notice.html", context, status=404)
    site, form = invitation.site, None
    if not request.user.is_authenticated:
        form = NewAccountForm(request.POST or None, initial={"email": invitation.email})
        if form.is_valid():
            user = form.save(commit=False)
            membership.accept(invitation, user)
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return remember_browser(redirect(site), user)
    elif visible_sites(request.user).filter(pk=site.pk).exists():
        messages.info(request, "You have access to this site already, so the invitation is still unused.")
        return redirect(site)
    elif request.method == "POST":
        membership.accept(invitation, request.user)
        return redirect(site)
    return render(request, "accounts/join.html", {"invitation": invitation, "form": form, "token": token})
