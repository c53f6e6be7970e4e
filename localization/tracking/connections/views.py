"""The settings pages for webhooks, MQTT and fixed receivers."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from invrss_site.accounts import audit
from invrss_site.accounts.access import Action, site_view
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from localization.tracking.connections import forms, receivers, tags
from localization.tracking.connections.models import Listening, MqttLink, Webhook
from localization.tracking.connections.mqtt import links
from localization.tracking.connections.mqtt.broker import broker_at
from localization.tracking.connections.webhooks import queue
from surveys.models import Site

MESSAGES_SHOWN, TAGS_A_PAGE = 8, 100


def _sent(request: HttpRequest, action: str) -> Any:
    """The fields, if they come from this one of the page's forms."""
    return request.POST if action in request.POST else None


def _pressed(request: HttpRequest, action: str, rows: Any) -> Any:
    """The row whose button was pressed, if it still exists."""
    number = request.POST.get(action, "")[:18]
    row = rows.filter(pk=number).first() if number.isdecimal() else None
    if number and not row:
        messages.info(request, "That has been removed already.")
    return row


def _saved(request: HttpRequest, site: Site, form: Any, subject: str) -> bool:
    if not form.is_valid():
        return False
    changes = form.changes()
    with transaction.atomic():
        lock_site(site)
        form.Meta.model.objects.update_or_create(site=site, defaults=form.cleaned_data)
        if changes:
            audit.record(site, request.user, f"Changed {subject}: {'; '.join(changes)}")
    messages.success(request, "Saved." if changes else "Nothing was changed.")
    return True


@site_view(Action.ADMINISTER)
@never_cache
def webhooks(request: HttpRequest, site: Site) -> HttpResponse:
    form, shown = forms.WebhookForm(_sent(request, "add")), {}
    if form.is_valid():
        try:
            added = queue.add_webhook(site, form.cleaned_data["url"], form.cleaned_data["types"], request.user)
            shown = {"secret": added.secret, "about": f"Messages to {added} are signed with this secret."}
            form = forms.WebhookForm()
        except InputError as error:
            form.add_error(None, str(error))
    elif request.method == "POST" and not form.is_bound:
        if webhook := _pressed(request, "test", site.webhooks):
            queue.queue_test(webhook, request.user)
        elif webhook := _pressed(request, "remove", site.webhooks):
            queue.remove_webhook(webhook, request.user)
            messages.success(request, f"The webhook to {webhook} is removed.")
        return redirect("webhooks", site.slug)
    listed = [_with_messages(each) for each in site.webhooks.all()]
    context = {
        "form": form,
        "webhooks": listed,
        "failing": sum(bool(each["webhook"].failures) for each in listed),
        "testing": any(each["testing"] for each in listed),
        "allowed": bool(settings.WEBHOOK_HOSTS),
    }
    return render(request, "connections/webhooks.html", context | shown)


def _with_messages(webhook: Webhook) -> dict[str, Any]:
    waiting = webhook.messages.filter(state=queue.WAITING)
    return {
        "webhook": webhook,
        "waiting": waiting.count(),
        "testing": waiting.filter(type=queue.TEST).exists(),
        "tried": webhook.messages.exclude(tried_at=None).order_by(F("tried_at").desc())[:MESSAGES_SHOWN],
    }


@site_view(Action.ADMINISTER)
@never_cache
def mqtt(request: HttpRequest, site: Site) -> HttpResponse:
    if not settings.MQTT_URL:
        return render(request, "connections/mqtt.html")
    form, shown = forms.MqttForm(_sent(request, "save"), instance=links.link_of(site)), {}
    saved = _saved(request, site, form, "MQTT")
    link = links.link_of(site)
    if "new-secret" in request.POST or (saved and link.accept == MqttLink.Accept.SIGNED and not link.secret):
        shown = {"secret": links.replace_secret(site, request.user), "about": "Senders sign with this secret."}
        form = forms.MqttForm(instance=(link := links.link_of(site)))
    elif saved:
        return redirect("mqtt", site.slug)
    context = {"form": form, "link": link, "state": links.state_of(link)}
    start = f"{broker_at(settings.MQTT_URL).prefix}/{site.slug}"
    return render(request, "connections/mqtt.html", context | shown | {"start": start})


@site_view(Action.ADMINISTER)
def fixed_receivers(request: HttpRequest, site: Site) -> HttpResponse:
    listening = Listening.objects.filter(site=site).first() or Listening(site=site)
    context: dict[str, Any] = {"everyone": listening.follow_unlisted, "window": receivers.window_of(site)}
    form, adding = (
        forms.ListeningForm(_sent(request, "save"), instance=listening),
        forms.TagsForm(_sent(request, "add")),
    )
    if request.method == "POST":
        _saved(request, site, form, "the fixed receivers")
        _change_tags(request, site, adding)
        receivers.drop_copy(site.pk)
        if not (form.errors or adding.errors):
            return redirect(request.get_full_path())
    search = request.GET.get("q", "").strip()
    found = site.tags.filter(Q(device__icontains=search) | Q(address__icontains=search)).select_related("scanner")
    context |= {
        "form": form,
        "adding": adding,
        "search": search,
        "listed": site.tags.count(),
        "page": Paginator(found, TAGS_A_PAGE).get_page(request.GET.get("page")),
        "receivers": list(site.fixed_receivers.all()),
        "floors": site.floors.all(),
    }
    return render(request, "connections/receivers.html", context)


def _change_tags(request: HttpRequest, site: Site, adding: forms.TagsForm) -> None:
    user: Any = request.user
    if adding.is_valid():
        try:
            messages.success(request, tags.list_tags(site, adding.cleaned_data["tags"], user))
        except InputError as error:
            adding.add_error("tags", str(error))
    elif tag := _pressed(request, "unlist", site.tags):
        tags.unlist(tag, user)
        messages.success(request, f"{tag} is off the list. Its stored positions stay until they expire.")
    elif tag := _pressed(request, "lend", site.tags):
        tags.lend(tag, user)
        messages.success(request, f"For 12 hours the survey sheets offer {tag} as a scanner. Carry it to the points.")
