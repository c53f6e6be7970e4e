"""Where a scanner's scan goes: to the survey that is tapping for it, to the point that it names, or on hold."""

from dataclasses import replace
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError, Refusal
from surveys.collection.held import hold
from surveys.collection.models import Scanner, TapSurvey
from surveys.collection.pairing import refuse
from surveys.collection.scanner.portable import WifiTool
from surveys.collection.scanner.tools import STUCK_AFTER, Heard, repeats
from surveys.collection.sessions import add_scanner_scan
from surveys.formats.notes import counted
from surveys.formats.spellings import folded, respelled
from surveys.formats.survey import Survey
from surveys.models import Point, Site
from surveys.scans import Scans

THROTTLED_PHONE = "On Android, switch off Wi-Fi scan throttling in the developer options."


@transaction.atomic
def take_scan(
    scanner: Scanner, heard: Heard, location: str, *, tool: WifiTool | None = None, own_time: datetime | None = None
) -> tuple[bool, str]:
    """Whether the scan is kept, and the answer to the scanner.

    `heard.time` is by the server's clock, as taps are. `own_time` is by the scanner's.
    """
    lock_site(scanner.site)
    survey = survey_at(scanner, heard.time)
    if not (survey or location):
        refuse(scanner, cause := "Not stored: the scan has no location, and no survey sheet is using this scanner.")
        return False, cause
    if not heard.levels:
        raise Refusal("Not stored: the scan has no Wi-Fi levels in dBm. On a phone, allow location access.")
    # Whoever counts scans as they come must not count copies. Elsewhere they are kept, and set aside later.
    if (survey or tool) and (complaint := _as_copy(scanner, heard, tool)):
        return False, complaint
    Scanner.objects.filter(pk=scanner.pk).update(scanned_at=timezone.now(), last_levels=heard.levels, repeats=0)
    if survey:
        hold(scanner, heard, location, survey)
        return True, f"Sent to the survey sheet: {counted(len(heard.levels), 'source')}."
    heard = replace(heard, time=own_time or heard.time)
    # A board has its location built in, and goes on sending it after a sheet has carried it elsewhere.
    if scanner.key and not scanner.tap_surveys.exists() and (place := _place(scanner.site, location)):
        time = heard.time.astimezone(UTC).replace(tzinfo=None)
        scans = Scans.from_mappings([heard.levels], time=time, floor=place[0], point=place[1], device=scanner.name)
        read = heard.survey
        stored = Survey(
            scans, read.format, ssids=read.ssids, frequencies=read.frequencies, approximate=read.approximate
        )
        session = add_scanner_scan(scanner.key, stored).session
        return True, f"Stored as scan {session.scan_count:,} of session {session.pk}."
    hold(scanner, heard, location)
    return True, "Kept until someone settles its floor and point on the site's Scanners page."


def survey_at(scanner: Scanner, time: datetime) -> TapSurvey | None:
    """A scanner that was out of range may bring a finished survey's scans, even under a new code."""
    own = Q(scanner=scanner)
    if scanner.paired_by_id:
        own |= Q(finished_at__isnull=False, surveyor=scanner.paired_by_id, scanner__name=scanner.name)
    under_way = Q(finished_at=None) | Q(finished_at__gte=time)
    return scanner.site.tap_surveys.filter(own, under_way, started_at__lte=time).order_by("pk").last()


def _as_copy(scanner: Scanner, heard: Heard, tool: WifiTool | None) -> str:
    """What to answer if the scan is a cached copy, and otherwise nothing."""
    scanner.refresh_from_db(fields=["last_levels", "repeats"])
    if not repeats(heard.levels, scanner.last_levels, always_fresh=tool.always_fresh if tool else True):
        return ""
    Scanner.objects.filter(pk=scanner.pk).update(repeats=scanner.repeats + 1)
    complaint = "Not stored: a cached copy of the last scan."
    if scanner.repeats + 1 >= STUCK_AFTER:
        refuse(scanner, complaint := f"{complaint} {tool.hint if tool else THROTTLED_PHONE}")
    return complaint


def _place(site: Site, location: str) -> tuple[str, str] | None:
    """The floor and point, if they are clear. Scanners have no field for the floor, so they may write `2/kitchen`."""
    points = Point.objects.filter(floor__site=site, removed=False).values_list("floor__name", "name", "former_names")
    wanted = folded(location)
    named = [(floor, name) for floor, name, _ in points if folded(name) == wanted]
    named = named or [(floor, name) for floor, name, former in points if wanted in map(folded, former)]
    if len(named) == 1:
        return named[0]
    floors = dict(site.floors.values_list("name", "former_names"))
    before, _, point = (part.strip() for part in location.partition("/"))
    for names in (floors, [old for former in floors.values() for old in former]) if before and point else ():
        try:
            if floor := respelled([before], names).get(before):
                return floor, point
        except InputError:
            return None
    return None if len(floors) > 1 and "" not in floors else ("", location)
