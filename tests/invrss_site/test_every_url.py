"""Walks every URL as every kind of caller, with other sites' ids, and with values that no database takes."""

import copy
import uuid
from dataclasses import dataclass
from itertools import islice
from urllib.parse import quote, quote_plus

import pytest
from django.db import connection, transaction
from django.http import QueryDict
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from invrss_site.accounts import api
from invrss_site.accounts.keys import create_key, revoke_key
from invrss_site.accounts.models import Role, Scope
from surveys.models import Site
from tests.invrss_site import who_may as who
from tests.invrss_site.furnishing import furnish

METHODS = ("GET", "POST", "DELETE")
# Enough for a view that checks its form first to go on to its object.
FORM = {"role": "admin", "action": "discard", "claim": "a" * 32}
HOSTILE = ["\0", "-1", str(2**63), "9" * 5000, "1e999", "nan", "²", "9999-12-31", "0001-01-01"]


@dataclass(frozen=True)
class Url:
    name: str
    parameters: frozenset

    def path(self, values):
        return reverse(self.name, kwargs={name: values[name] for name in self.parameters})

    def allowed(self, method):
        rule = who.WHO_MAY[self.name]
        return rule[method != "GET"] if isinstance(rule, tuple) else rule


def every_url(patterns=None, parameters=frozenset()):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        named = parameters | set(each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            yield from every_url(each.url_patterns, named)
        else:
            yield Url(each.name or str(each.pattern), named)


def known_urls():
    return [url for url in every_url() if url.name in who.WHO_MAY]


def attempt(client, method, path):
    """The response, with the statements that changed rows as its `writes`. All changes are undone."""
    writes, cookies = [], copy.deepcopy(client.cookies)

    def watch(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if sql.startswith("INSERT") or (sql.startswith(("UPDATE", "DELETE")) and context["cursor"].rowcount):
            writes.append(sql[:60])
        return result

    client.raise_request_exception = False
    with transaction.atomic(), connection.execute_wrapper(watch):
        if method != "POST":
            response = client.generic(method, path)
        else:
            response = client.post(path, FORM, "application/json") if "/api/" in path else client.post(path, FORM)
        endless = response.get("Content-Type") == "text/event-stream"
        response.body = b"".join(islice(response, 1 if endless else None))
        transaction.set_rollback(True)
    response.writes, client.cookies = writes, cookies
    return response


def outcome(response):
    to_sign_in = response.status_code == 302 and response.url.startswith("/login?next=")
    return "sign in" if to_sign_in else response.status_code


@pytest.fixture
def values(site):
    return furnish(site)


@pytest.fixture
def callers(site, member, keyed, outsider, django_user_model):
    root = Client()
    root.force_login(django_user_model.objects.create_superuser("root"))
    revoked = Client(headers={"Authorization": f"Bearer {create_key(site, 'read', 'test')}"})
    revoke_key(site.keys.last(), "test")
    found = {
        **{role: member(role) for role in Role.values},
        **{f"{scope} key": keyed(scope) for scope in Scope.values},
        who.ROOT: root,
        who.OUTSIDER: outsider,
        who.NOBODY: Client(),
        who.FOREIGN_KEY: keyed("read", Site.objects.get(slug="elsewhere")),
        who.REVOKED_KEY: revoked,
    }
    assert set(found) == who.EVERYONE
    return found


def refusal(caller, url, path):
    """How the caller must be turned away."""
    if url.name == "metrics":
        return 401
    if path.startswith("/api/v1/"):
        return 403 if caller in who.SITE_KEYS else 404 if caller == who.FOREIGN_KEY else 401
    if caller not in who.SIGNED_IN:
        return "sign in"
    return 404 if caller == who.OUTSIDER and "slug" in url.parameters else 403


def test_the_table_names_every_url_and_no_other():
    assert {url.name for url in every_url()} == set(who.WHO_MAY), "tests/invrss_site/who_may.py is out of date"


def test_every_url_admits_those_in_the_table_and_nobody_else(values, callers, monkeypatch):
    # A revoked key is tried on every address, which would otherwise be paused as guessing.
    monkeypatch.setattr(api, "FAILED_KEYS_PER_MINUTE", 10_000)
    faults = []
    for url in known_urls():
        path = url.path(values)
        for method in METHODS:
            for caller, client in callers.items():
                response = attempt(client, method, path)
                if caller in url.allowed(method):
                    sound = outcome(response) not in ("sign in", 401, 403, 404, 500)
                else:
                    sound = outcome(response) in (refusal(caller, url, path), 405) and not response.writes
                if not sound:
                    faults.append(f"{method} {url.name} as {caller}: {outcome(response)} {response.writes}")
    assert not faults, "\n".join(faults)


def mightiest(callers, url, method):
    allowed = url.allowed(method)
    return callers[who.ADMIN if who.ADMIN in allowed else min(allowed, default=who.NOBODY)]


def test_another_sites_id_is_treated_as_one_that_does_not_exist(values, callers):
    foreign = furnish(Site.objects.get(slug="elsewhere"), "Secret") | {"slug": "office"}
    unused = dict.fromkeys(foreign, 10**6) | {"slug": "office", "batch": uuid.uuid4()}
    faults = []
    for url in known_urls():
        if url.parameters > {"slug"}:
            for method in METHODS:
                client = mightiest(callers, url, method)
                found, absent = (attempt(client, method, url.path(ids)) for ids in (foreign, unused))
                if found.status_code != absent.status_code or found.writes or b"Secret" in found.body:
                    faults.append(f"{method} {url.name}: {found.status_code} {found.writes}")
    ids = {name.removesuffix("_id"): value for name, value in foreign.items()}
    ids |= {"first": ids["map"], "second": ids["map"], "file": ids["upload"]}
    for url, client, name in query_parameters(values, callers):
        if name not in ids:
            continue
        body = attempt(client, "GET", f"{url.path(values)}?{name}={ids[name]}").body
        # A device is asked for by its name, which a page may repeat whether or not it exists.
        sent = foreign["device"] if name == "device" else ""
        for spelling in (sent, quote(sent), quote_plus(sent)):
            body = body.replace(spelling.encode(), b"")
        if b"Secret" in body:
            faults.append(f"GET {url.name}?{name}")
    assert not faults, "\n".join(faults)


def query_parameters(values, callers):
    """Each name that each URL looks for in its query, found by watching it look."""
    found, asked = [], set()

    def watching(look):
        return lambda query, name, *more: (asked.add(name), look(query, name, *more))[1]

    with pytest.MonkeyPatch.context() as patch:
        for method in ("__getitem__", "__contains__", "getlist"):
            patch.setattr(QueryDict, method, watching(getattr(QueryDict, method)))
        for url in known_urls():
            client = mightiest(callers, url, "GET")
            asked.clear()
            attempt(client, "GET", f"{url.path(values)}?unread=1")
            found += [(url, client, name) for name in sorted(asked - {"unread"})]
    assert {("audit", "q"), ("api-accuracy", "map")} <= {(url.name, name) for url, _, name in found}
    return found


@pytest.mark.faults
def test_no_path_or_query_gives_a_500(values, callers):
    tries = [
        (client, "GET", f"{url.path(values)}?{name}={quote(value)}")
        for url, client, name in query_parameters(values, callers)
        for value in HOSTILE
    ]
    for url in known_urls():
        for name in url.parameters - {"batch"}:
            marked = url.path(values | {name: 987654321})
            for method in ("GET", "POST"):
                client = mightiest(callers, url, method)
                tries += [(client, method, marked.replace("987654321", quote(value))) for value in HOSTILE[:4]]
    answers = ((method, path, attempt(client, method, path)) for client, method, path in tries)
    faults = [
        f"{method} {path[:120]}: {got.exc_info[1]!r:.200}" for method, path, got in answers if got.status_code >= 500
    ]
    assert not faults, "\n".join(faults)
