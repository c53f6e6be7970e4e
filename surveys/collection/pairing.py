"""Who a scanner is: the holder of a survey key, or of a short code from the survey sheet.

FIND3's scanners can only repeat what was typed into them, so a code is itself the credential. It is therefore tied to
one site, to the first device that uses it, and to a working day.
"""

import secrets
import time
from collections import defaultdict
from datetime import timedelta
from difflib import SequenceMatcher
from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework import exceptions
from rest_framework.request import Request

from invrss_site.accounts import audit
from invrss_site.accounts.access import SCOPE_ACTIONS, Action, visit_site
from invrss_site.accounts.api import admit_key
from invrss_site.accounts.keys import SHOWN_CHARACTERS
from invrss_site.accounts.models import ApiKey
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import Refusal
from invrss_site.web.addresses import client_address
from invrss_site.web.throttle import MAX_CALLERS, Throttle
from surveys.collection.models import Scanner
from surveys.models import Site
from surveys.models.sites import Tracking

# Lower case, as FIND3's app lower-cases what it sends, and with no letter that looks like a digit.
ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"
CODE_LENGTH = 8
UNUSED_FOR, PAIRED_FOR = timedelta(minutes=30), timedelta(hours=12)
CODES_AN_ADDRESS, GUESSING_SECONDS = 50, 600
POSTS_PER_MINUTE = 1200
MAX_SCANNERS = 500


class CodesTried:
    """Limits the different codes that an address may try. A scanner that keeps sending a wrong one uses up just one."""

    def __init__(self) -> None:
        self._ends = 0.0
        self._tried: dict[str, set[str]] = defaultdict(set)

    def allows(self, address: str, digest: str) -> bool:
        if time.monotonic() >= self._ends or len(self._tried) > MAX_CALLERS:
            self._ends, self._tried = time.monotonic() + GUESSING_SECONDS, defaultdict(set)
        tried = self._tried[address]
        if len(tried) < CODES_AN_ADDRESS:
            tried.add(digest)
        return digest in tried


_tried, _posts = CodesTried(), Throttle(60)


def _digest(code: str) -> str:
    # A code is short, so its hash is keyed: the database alone does not give it away.
    return salted_hmac("pairing code", "".join(filter(str.isalnum, code)), algorithm="sha256").hexdigest()


def new_code(site: Site, request: HttpRequest) -> tuple[Scanner, str]:
    code = "".join(secrets.choice(ALPHABET) for _ in range(CODE_LENGTH))
    user: Any = request.user
    scanner = _add(
        site,
        code_digest=_digest(code),
        code_expires_at=timezone.now() + UNUSED_FOR,
        paired_by=user,
        paired_from=client_address(request),
    )
    return scanner, f"{code[:4]}-{code[4:]}"


def unpair(scanner: Scanner, actor: object) -> None:
    if not scanner.key_id and not scanner.expired:
        Scanner.objects.filter(pk=scanner.pk).update(code_expires_at=timezone.now())
        if scanner.heard_at:
            audit.record(scanner.site, actor, f"Unpaired the scanner {scanner}")


def is_usable(scanner: Scanner) -> bool:
    return not scanner.expired and (scanner.key is None or Action.SURVEY in SCOPE_ACTIONS[scanner.key.scope])


def refuse(scanner: Scanner, cause: str) -> None:
    """Keep the cause for the pages, as FIND3's scanners show none."""
    Scanner.objects.filter(pk=scanner.pk).update(refusal=cause[:500], refused_at=timezone.now())


def is_key(secret: str) -> bool:
    """Otherwise it is meant as a code."""
    return secret.startswith("invrss") or len(secret) > 2 * CODE_LENGTH


def admit_scanner(request: Request, secret: str, device: str) -> Scanner:
    secret = secret.strip().lower()
    scanner = _by_key(request, secret, device) if is_key(secret) else _by_code(request, secret, device)
    Scanner.objects.filter(pk=scanner.pk).update(heard_at=timezone.now())
    return scanner


def _by_key(request: Request, secret: str, device: str) -> Scanner:
    try:
        key = admit_key(request, secret)
    except exceptions.AuthenticationFailed:
        if meant := _key_meant(secret):
            known = Scanner.objects.filter(key=meant, name=device).first()
            cause = "has been revoked" if meant.revoked_at else "was mistyped"
            refuse(known or _of_key(meant, ""), f"Its key {cause}. Nothing was stored.")
        raise
    if Action.SURVEY not in SCOPE_ACTIONS[key.scope]:
        cause = f"A scanner needs a key of scope survey; this key's scope is {key.scope}."
        if key.site.tracking == Tracking.OFF:
            cause += " Tracking is off at this site."
        # Not under the device's name, as it may be a person's phone that was meant to be tracked.
        refuse(_of_key(key, ""), cause)
        raise exceptions.AuthenticationFailed(cause)
    return _of_key(key, device)


def _key_meant(secret: str) -> ApiKey | None:
    """The key whose first characters these are, give or take one."""
    typed = SequenceMatcher(b=secret[: SHOWN_CHARACTERS + 1])

    def matches(prefix: str) -> int:
        typed.set_seq1(prefix)
        return sum(block.size for block in typed.get_matching_blocks())

    keys = ApiKey.objects.values_list("prefix", "pk")
    score, pk = max(((matches(prefix), pk) for prefix, pk in keys), default=(0, 0))
    return ApiKey.objects.filter(pk=pk).first() if score >= SHOWN_CHARACTERS - 1 else None


def _of_key(key: ApiKey, device: str) -> Scanner:
    own = Scanner.objects.filter(key=key, name=device).select_related("site", "key")
    if scanner := own.first():
        return scanner
    with transaction.atomic():
        lock_site(key.site)
        return own.first() or _add(key.site, key=key, name=device)


def _add(site: Site, **fields: Any) -> Scanner:
    if site.scanners.count() >= MAX_SCANNERS:
        idle = site.scanners.filter(held_scans=None, tap_surveys=None).order_by("pk").first()
        if idle is None:
            raise Refusal(f"This site has {MAX_SCANNERS} scanners with scans that wait. Settle those first.")
        idle.delete()
    return site.scanners.create(**fields)


def scanner_of_code(request: Request, code: str) -> Scanner:
    """The code may have expired. Asking pairs nothing."""
    address, digest, now = client_address(request), _digest(code), timezone.now()
    if not _tried.allows(address, digest) or _posts.wait((address, digest), POSTS_PER_MINUTE):
        raise exceptions.Throttled(None, "Too many codes or posts have come from this address. Wait ten minutes.")
    if (scanner := Scanner.objects.filter(code_digest=digest).select_related("site", "paired_by").first()) is None:
        slip = "A scanner on your network sent a wrong code. Check what you typed."
        Scanner.objects.filter(paired_from=address, code_expires_at__gt=now).update(refusal=slip, refused_at=now)
        raise exceptions.AuthenticationFailed("This is no survey key, and no code from a survey sheet.")
    return scanner


def _by_code(request: Request, code: str, device: str) -> Scanner:
    scanner, now = scanner_of_code(request, code), timezone.now()
    paired = Scanner.objects.filter(pk=scanner.pk)
    if scanner.expired or not _may_survey(scanner):
        cause = "The code is no longer valid. Get a new one on the survey sheet."
    elif paired.filter(heard_at=None).update(
        name=device, heard_at=now, paired_from="", code_expires_at=now + PAIRED_FOR
    ):
        scanner.name = device
        audit.record(scanner.site, scanner.paired_by, f"Paired the scanner {scanner}")
        return scanner
    elif paired.filter(name=device).exists():
        return scanner
    else:
        cause = "A device of another name tried this code. Each code is for one device."
    refuse(scanner, cause)
    raise exceptions.AuthenticationFailed(cause)


def _may_survey(scanner: Scanner) -> bool:
    """A code can do no more than the person who asked for it."""
    user = scanner.paired_by
    try:
        return bool(user and user.is_active and Action.SURVEY in visit_site(user, scanner.site.slug).actions)
    except Http404:
        return False
