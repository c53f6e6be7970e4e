"""API keys: made once, stored as hashes, and checked without a query per request."""

import hashlib
import secrets
import time

from django.contrib.auth.models import User
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.accounts.models import ApiKey
from invrss_site.accounts.sites import Site
from invrss_site.web import refreshing

# A revoked key stops working in every process within this time.
CACHE_SECONDS = 2
SHOWN_CHARACTERS = 12

_cache: dict[str, tuple[float, ApiKey]] = {}


def _digest(secret: str) -> str:
    # Keys are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def create_key(site: Site, scope: str, actor: object, name: str = "") -> str:
    # Lower case only, because FIND3 scanners lower-case what they send.
    secret = f"invrss{secrets.token_hex(20)}"
    maker = actor if isinstance(actor, User) else None
    key = site.keys.create(
        scope=scope, name=name, prefix=secret[:SHOWN_CHARACTERS], digest=_digest(secret), created_by=maker
    )
    audit.record(site, actor, f"Created {key} with scope {scope}")
    return secret


@transaction.atomic
def revoke_key(key: ApiKey, actor: object) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(key.site, actor, f"Revoked {key}")
    _cache.pop(key.digest, None)


def find_key(secret: str) -> ApiKey | None:
    """The live key with that secret, with its site as it was at most `CACHE_SECONDS` ago."""
    digest, now = _digest(secret), time.monotonic()
    checked_at, key = _cache.get(digest, (0.0, None))
    if key and (refreshing.running or now - checked_at < CACHE_SECONDS):
        return key
    try:
        key = ApiKey.objects.select_related("site").filter(digest=digest, revoked_at=None).first()
    except (DatabaseError, InterfaceError):
        # No key can be revoked while the database is down, so one that was good stays good.
        if key is None:
            raise
        connection.close()
    if key:
        _cache[digest] = (now, key)
    else:
        _cache.pop(digest, None)
    return key


def renewed(key: ApiKey) -> ApiKey | None:
    """The key and its site as they are now. None once it has been revoked."""
    if refreshing.running:
        return _cache.get(key.digest, (0.0, None))[1]
    return ApiKey.objects.select_related("site").filter(pk=key.pk, revoked_at=None).first()


@refreshing.refresher
def refresh_keys() -> None:
    if digests := list(_cache):
        live = ApiKey.objects.select_related("site").filter(revoked_at=None).in_bulk(digests, field_name="digest")
        for digest in digests:
            if digest in live and digest in _cache:
                _cache[digest] = (time.monotonic(), live[digest])
            else:
                _cache.pop(digest, None)
