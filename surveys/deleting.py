"""Deleting a session, a device's scans or a whole site for good, and saying first what would go."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

import numpy as np
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, RestrictedError, Sum
from django.dispatch import Signal
from django.utils.module_loading import autodiscover_modules

from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.erasing import erasing
from invrss_site.errors import InputError
from invrss_site.jobs.models import Job
from invrss_site.jobs.pausing import paused
from surveys.changes import site_changed
from surveys.formats.notes import counted
from surveys.models import Floor, Point, Scan, Session, Site, Upload
from surveys.point_positions import settle_points
from surveys.scan_store import READING

# Apps answer these in their own `deleting.py`.
# Sent with `site`, `device` (or "") and `sessions`, which is None for the whole site.
# Receivers return lines on what else would go.
listing = Signal()
# Sent in the transaction, while the `sessions` that lost scans still exist, with `site`, `actor`, `device` (or ""),
# the labels of the `sources` that go, and `redact`, which takes the deleted names out of a text.
scans_deleting = Signal()

GONE = "(deleted)"
_IDS_PER_QUERY = 10_000


def goes_with_site(site: Site) -> list[str]:
    scans = site.sessions.aggregate(all=Sum("scan_count", default=0))["all"]
    points = Point.objects.filter(floor__site=site).count()
    return [
        f"{counted(site.sessions.count(), 'session')} with {counted(scans, 'scan')}",
        counted(site.uploads.count(), "uploaded file"),
        f"{counted(site.floors.count(), 'floor')}, {counted(points, 'point')} and every plan",
        *_listed_by_others(site, None),
        f"{counted(site.keys.filter(revoked_at=None).count(), 'API key')} in use",
        "Its members' roles. Their accounts stay",
        "Its settings and its audit trail",
    ]


def goes_with_session(session: Session) -> list[str]:
    return _goes_with_scans(session.site, session.scans.all(), [session])


def goes_with_device(site: Site, device: str) -> list[str]:
    scans = _of_device(site, device)
    return [
        *_goes_with_scans(site, scans, _sessions_of(scans), device),
        "Its scanner, if it has one, with the scans that wait there",
    ]


def _goes_with_scans(site: Site, scans: QuerySet[Scan], sessions: Sequence[Session], device: str = "") -> list[str]:
    files = sorted(set(_originals(site, sessions).values_list("file_name", flat=True)))
    points = len(_own_points(scans))
    return [
        f"{counted(scans.count(), 'scan')} of {', '.join(f'“{each}”' for each in sessions) or 'no session'}",
        *(f"The uploaded file {name}" for name in files),
        *([f"{counted(points, 'point')} that only these scans had"] if points else []),
        "The sources that no other scan has heard",
        *_listed_by_others(site, sessions, device),
    ]


def _listed_by_others(site: Site, sessions: Sequence[Session] | None, device: str = "") -> list[str]:
    autodiscover_modules("deleting")
    return [
        line for _, lines in listing.send(Site, site=site, sessions=sessions, device=device) for line in lines or ()
    ]


def delete_site(site: Site, actor: object) -> str:
    event = f"Deleted the site {site.slug}"
    with paused(site.pk), erasing() as erasure:
        lock_site(site)
        # First, so that deleting the points need not fetch the scans that refer to them.
        Scan.objects.filter(session__site=site).delete()
        if Site.objects.filter(pk=site.pk).delete()[0]:
            audit.record(None, actor, event)
        Job.objects.filter(site_id=site.pk).delete()
    return erasure.said(event)


def delete_session(session: Session, actor: object) -> str:
    event = f"Deleted session {session.pk} with {counted(session.scan_count, 'scan')}"
    with paused(session.site_id), erasing() as erasure:
        lock_site(session.site)
        if sessions := list(Session.objects.filter(pk=session.pk)):
            _delete_scans(session.site, session.scans.all(), sessions, "", actor)
            audit.record(session.site, actor, event)
    return erasure.said(event)


def delete_device(site: Site, device: str, actor: object) -> str:
    """Sessions keep their other devices' scans, but not their original files, which hold this one's too."""
    with paused(site.pk), erasing() as erasure:
        lock_site(site)
        scans = _of_device(site, device)
        event = f"Deleted {counted(scans.count(), 'scan')} of one device"
        _delete_scans(site, scans, _sessions_of(scans), device, actor)
        audit.record(site, actor, event)
    return erasure.said(event)


def _of_device(site: Site, device: str) -> QuerySet[Scan]:
    if not device:
        raise InputError("Name the device.")
    return Scan.objects.filter(session__site=site, device=device)


def _sessions_of(scans: QuerySet[Scan]) -> list[Session]:
    return list(Session.objects.filter(pk__in=scans.values("session")))


def _originals(site: Site, sessions: Sequence[Session]) -> QuerySet[Upload]:
    """With the drafts that were made from them to be read again."""
    own = site.uploads.filter(session__in=sessions)
    return own | site.uploads.filter(session=None, checksum__in=own.exclude(checksum="").values("checksum"))


def _own_points(scans: QuerySet[Scan]) -> list[int]:
    """Points that people set stay, and so do those that other scans were taken at."""
    others = Scan.objects.exclude(pk__in=scans.values("pk"))
    used = Exists(others.filter(point=OuterRef("pk"))) | Exists(others.filter(surveyed_point=OuterRef("pk")))
    visited = Q(pk__in=scans.values("point")) | Q(pk__in=scans.values("surveyed_point"))
    return list(Point.objects.filter(visited, ~used, from_survey=True).values_list("pk", flat=True))


def _delete_scans(site: Site, scans: QuerySet[Scan], sessions: Sequence[Session], device: str, actor: object) -> None:
    points, floors = _own_points(scans), list(site.floors.filter(pk__in=scans.values("floor")))
    heard = {number for session in sessions for number in session.source_numbers}
    scans.delete()
    emptied = [session for session in sessions if not _recount(session)]
    for numbers in site.sessions.values_list("source_numbers", flat=True):
        heard.difference_update(numbers)
    sources = {each.pk: each.label for each in site.sources.filter(access_point=None) if each.number in heard}
    originals = _originals(site, sessions)
    names = {device, *originals.values_list("file_name", flat=True), *sources.values()}
    redact = _redact_trail(site, emptied, names)
    autodiscover_modules("deleting")
    scans_deleting.send(
        Scan, site=site, sessions=sessions, actor=actor, device=device, sources=set(sources.values()), redact=redact
    )

    originals.delete()
    site.sessions.filter(pk__in=[session.pk for session in emptied]).delete()
    for rows, ids in ((site.sources.all(), list(sources)), (Point.objects.all(), points)):
        for start in range(0, len(ids), _IDS_PER_QUERY):
            rows.filter(pk__in=ids[start : start + _IDS_PER_QUERY]).delete()
    for floor in floors:
        _delete_if_bare(floor)
    if not site.floors.exists():
        Site.objects.filter(pk=site.pk).update(origin=None)
    jobs = Job.objects.filter(site_id=site.pk)
    jobs.exclude(step="").update(step="")
    for pk, error in jobs.exclude(error="").values_list("pk", "error"):
        jobs.filter(pk=pk).update(error=redact(error))
    settle_points(site)
    site_changed(site)


def _delete_if_bare(floor: Floor) -> None:
    """A floor stays if it has a plan, or if anything else would go with it."""
    with suppress(InputError, RestrictedError), transaction.atomic():
        if not floor.plan and floor.delete()[0] > 1:
            transaction.set_rollback(True)


def _recount(session: Session) -> int:
    packed = list(session.scans.values_list("readings", flat=True))
    readings = np.frombuffer(b"".join(packed), READING)
    Session.objects.filter(pk=session.pk).update(
        scan_count=len(packed),
        reading_count=len(readings),
        source_numbers=np.unique(readings["source"]).tolist(),
        warnings=[],
        revision=F("revision") + 1,
    )
    return len(packed)


def _redact_trail(site: Site, sessions: Sequence[Session], names: Collection[str]) -> Callable[[str], str]:
    """Entries keep who acted and when. Gives the function that took the names out of them."""
    quoted = {f"“{session}”" for session in sessions}
    for session in sessions:
        about = site.audit_entries.filter(event__regex=rf"session {session.pk}([^0-9]|$)")
        # Among these are its former names.
        quoted.update(re.findall("“[^”]+”", " ".join(about.values_list("event", flat=True))))
        about.update(event=f"Added or changed session {session.pk}, which has been deleted")
    longest_first = sorted({*quoted, *names} - {""}, key=len, reverse=True)
    # Whole names only, or a source called "1" would go from every number.
    pattern = re.compile(rf"(?<![\w:])({'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![\w:])")

    def redact(text: str) -> str:
        return pattern.sub(lambda found: found[0] if found[0].isdecimal() else GONE, text)

    for entry in site.audit_entries.all():
        if (event := redact(entry.event)) != entry.event:
            site.audit_entries.filter(pk=entry.pk).update(event=event)
    return redact
