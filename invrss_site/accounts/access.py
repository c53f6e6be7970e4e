"""The access rule: who may do what on a site. Pages and the API both ask here."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils import timezone

from invrss_site.accounts.models import ApiKey, Role, Scope
from invrss_site.accounts.sites import Site


class Action(StrEnum):
    VIEW = auto()
    LOCATE = auto()
    SURVEY = auto()  # upload and correct sessions; edit floors, points and sources
    PLAN = auto()  # build and activate radio maps; run studies and scenarios
    ADMINISTER = auto()  # members, keys and settings
    SERVE = auto()  # claim and complete robot requests
    TRACK = auto()  # see, export and delete devices' positions


ROLE_ACTIONS: dict[str, frozenset[Action]] = {
    Role.VIEWER: frozenset({Action.VIEW, Action.LOCATE}),
    Role.SURVEYOR: frozenset({Action.VIEW, Action.LOCATE, Action.SURVEY}),
    Role.PLANNER: frozenset({Action.VIEW, Action.LOCATE, Action.SURVEY, Action.PLAN}),
    Role.ADMIN: frozenset(Action),
}
SCOPE_ACTIONS: dict[str, frozenset[Action]] = {
    Scope.LOCATE: frozenset({Action.LOCATE}),
    Scope.READ: frozenset({Action.VIEW}),
    Scope.SURVEY: frozenset({Action.SURVEY}),
    Scope.ROBOT: frozenset({Action.SERVE}),
    Scope.TRACK: frozenset({Action.TRACK}),
}

View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Visit:
    site: Site
    actions: frozenset[Action]


def visible_sites(user: Any) -> QuerySet[Site]:
    return Site.objects.all() if user.is_superuser else Site.objects.filter(memberships__user=user)


def may_create_sites(user: Any) -> bool:
    return bool(user.is_superuser)


def visit_site(user: Any, slug: str) -> Visit:
    """Outsiders get 404, so that they cannot learn which sites exist."""
    if user.is_superuser:
        return Visit(get_object_or_404(Site, slug=slug), ROLE_ACTIONS[Role.ADMIN])
    membership = get_object_or_404(user.memberships.select_related("site"), site__slug=slug)
    actions = ROLE_ACTIONS[membership.role]
    return Visit(membership.site, actions | {Action.TRACK} if membership.sees_positions else actions)


def authorise_key(key: ApiKey, slug: str, action: Action) -> Site:
    if key.site.slug != slug:
        raise Http404("This key belongs to no site of that name.")
    if action not in SCOPE_ACTIONS[key.scope]:
        needed = " or ".join(scope for scope, actions in SCOPE_ACTIONS.items() if action in actions)
        raise PermissionDenied(f"This call needs a key of scope {needed}; this key's scope is {key.scope}.")
    return key.site


def site_view(action: Action, *, post: Action | None = None) -> Callable[[View], View]:
    """Turn a URL's `slug` into the view's `site`, for members who may do `action` (or `post`, to change things)."""

    def decorate(view: View) -> View:
        @wraps(view)
        def authorised(request: HttpRequest, slug: str, **arguments: Any) -> HttpResponseBase:
            visit = request.visit = visit_site(request.user, slug)  # type: ignore[attr-defined]
            if (action if request.method in ("GET", "HEAD") else post or action) not in visit.actions:
                raise PermissionDenied
            with timezone.override(visit.site.zone):
                return view(request, visit.site, **arguments)

        return authorised

    return decorate
