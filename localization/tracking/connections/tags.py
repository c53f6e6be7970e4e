"""The addresses that a site's fixed receivers follow."""

import re
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError, Refusal
from localization.tracking.connections.models import Tag
from surveys.collection.intake import take_scan
from surveys.collection.models import Scanner
from surveys.collection.pairing import PAIRED_FOR, refuse, unpair
from surveys.collection.scanner.tools import Heard
from surveys.formats import limits
from surveys.formats.notes import counted
from surveys.formats.survey import Survey
from surveys.labels import MAC, beacon_label
from surveys.models import Site
from surveys.scans import Scans

MAX_TAGS = 10_000
_LINE = re.compile(r"""["']?([^\s,;"']+)["']?[\s,;]*(.*)""")


def tag_address(text: str) -> str:
    """One spelling, whether it is heard by Wi-Fi or by Bluetooth. FIND3 puts the kind before an address."""
    return beacon_label(re.sub(r"(?i)^(wifi|bluetooth)-", "", text.strip())).partition(":")[2]


def read_tags(text: str) -> dict[str, str]:
    """Each line's address, with the device's name that follows it."""
    listed: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if found := _LINE.match(line.strip("\ufeff \t")):
            address, where = tag_address(found[1]), f"Line {number}"
            # A heading, or the columns the wrong way round.
            if not re.fullmatch(MAC, address) and (address.isalpha() or re.search(MAC, found[2])):
                raise InputError(f"{where} must begin with an address, such as 02:00:00:00:00:01, and then the name.")
            device = limits.checked_label(" ".join(found[2].strip("\"',;\t ").split()) or address, where)
            if listed.setdefault(limits.checked_label(address, where), device) != device:
                raise InputError(f"{where} gives {address} a second name.")
    return listed


@transaction.atomic
def list_tags(site: Site, listed: dict[str, str], actor: object) -> str:
    """An address that is listed already takes the new name."""
    lock_site(site)
    tags = (Tag(site=site, address=address, device=device) for address, device in listed.items())
    Tag.objects.bulk_create(tags, update_conflicts=True, unique_fields=["site", "address"], update_fields=["device"])
    limits.check(site.tags.count(), MAX_TAGS, "tags", str(site))
    # Without names, which would outlast the devices there.
    audit.record(site, actor, event := f"Listed {counted(len(listed), 'tag')} for the fixed receivers")
    return f"{event}."


@transaction.atomic
def unlist(tag: Tag, actor: object) -> None:
    if tag.scanner:
        unpair(tag.scanner, actor)
    if Tag.objects.filter(pk=tag.pk).delete()[0]:
        audit.record(tag.site, actor, "Took a tag off the fixed receivers’ list")


@transaction.atomic
def lend(tag: Tag, user: User) -> None:
    """Makes the tag a scanner that the survey sheets offer, for as long as a paired one."""
    lock_site(tag.site)
    tag.refresh_from_db()
    now = timezone.now()
    tag.scanner = scanner = tag.scanner or tag.site.scanners.create()
    scanner.name, scanner.paired_by, scanner.heard_at, scanner.code_expires_at = tag.device, user, now, now + PAIRED_FOR
    scanner.save()
    tag.save()
    audit.record(tag.site, user, "Lent a tag to the survey sheets")


def survey_scan(scanner: Scanner, levels: dict[str, float], time: datetime) -> None:
    """Passes a lent tag's scan to the survey that is tapping for it, if there is one."""
    if scanner.expired:
        return
    Scanner.objects.filter(pk=scanner.pk).update(heard_at=timezone.now())
    if scanner.tap_surveys.filter(finished_at=None).exists():
        try:
            take_scan(scanner, Heard(time, levels, Survey(Scans.from_mappings([levels]), "fixed receivers")), "")
        except Refusal as error:
            refuse(scanner, str(error))


def forget_tags(site: Site, device: str | None, expired: bool, **signal: Any) -> None:
    """The list is a setting. A device leaves it only when someone deletes that device."""
    if device is not None and not expired:
        site.tags.filter(device=device).delete()
