"""Fixed receivers say which devices they hear. A window of their reports becomes one scan for each device."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import Any

import orjson
from django.utils import timezone

from invrss_site.errors import InputError, Refusal
from invrss_site.web.refreshing import refresher
from invrss_site.web.throttle import Throttle
from localization.live.locating import locate
from localization.live.serving import NoMap
from localization.tracking.connections.models import FixedReceiver, Listening
from localization.tracking.connections.tags import survey_scan, tag_address
from localization.tracking.presence import key_of
from localization.tracking.store import shared
from localization.tracking.store.base import GATHERED_SECONDS
from surveys.api_scans import MAX_READINGS, are_levels
from surveys.formats.limits import MAX_LABEL_LENGTH
from surveys.labels import BLUETOOTH, beacon_label, source_kind
from surveys.models import Site
from surveys.models.sites import Tracking
from surveys.scans import STRONGEST_DBM, WEAKEST_DBM

# With the kind added, a name must still fit a source's or a device's label.
MAX_NAME_LENGTH = MAX_LABEL_LENGTH - 20
MAX_RECEIVERS, REPORTS_PER_MINUTE = MAX_READINGS // 2, 120_000
SHORTEST_WINDOW_S, LONGEST_WINDOW_S = 5, 120
# A window is this much longer than the slowest receiver's interval, so that a late report still falls in it.
SLACK = 1.2
COPY_SECONDS = 2
RECEIVER_KEPT = timedelta(days=30)

# A listed tag's id, or else the device's name.
Who = int | str


@dataclass(frozen=True)
class ListeningCopy:
    made: float
    tags: dict[str, int]
    lent: set[int]
    follow_unlisted: bool
    window_s: float


_copies: dict[int, ListeningCopy] = {}
# When this process last took a report for each site. Whichever process comes first closes the window.
_reported: dict[int, float] = {}
_reports = Throttle(60)


def report(site: Site, receiver: Any, heard: Any) -> int:
    """Take `{address: dBm}`, and say how many are followed. Nothing is kept of the others."""
    name = receiver.strip().lower() if isinstance(receiver, str) else ""
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise InputError(f"receiver: Send a name of at most {MAX_NAME_LENGTH} printable characters.")
    if not isinstance(heard, dict) or len(heard) > MAX_READINGS or (heard and not are_levels(heard.values())):
        raise InputError(
            f"heard: Send at most {MAX_READINGS:,} addresses, each with a level from {WEAKEST_DBM:g} to "
            f'{STRONGEST_DBM:g} dBm, as {{"ADDRESS": dBm}}.'
        )
    if _reports.wait(site.pk, REPORTS_PER_MINUTE):
        raise Refusal(f"A site's receivers may send {REPORTS_PER_MINUTE:,} reports a minute.")
    copy = _copy_of(site)
    followed = [
        (who, source_kind(address), level) for address, level in heard.items() if (who := _who(site, copy, address))
    ]
    shared().gather(site.pk, orjson.dumps([time.time(), name, site.tracking, followed]))
    _reported[site.pk] = time.monotonic()
    return len(followed)


def _who(site: Site, copy: ListeningCopy, given: str) -> Who | None:
    address, tracking = tag_address(given), site.tracking != Tracking.OFF
    if tag := copy.tags.get(address):
        return tag if tracking or tag in copy.lent else None
    if not (tracking and copy.follow_unlisted and 0 < len(address) <= MAX_NAME_LENGTH and address.isprintable()):
        return None
    # As FIND3 names it.
    name = f"{source_kind(given)}-{address}"
    return name if site.tracking == Tracking.ON else key_of(site.pk, name)


def _copy_of(site: Site) -> ListeningCopy:
    copy = _copies.get(site.pk)
    if copy is None or time.monotonic() - copy.made > COPY_SECONDS:
        copy = _copies[site.pk] = ListeningCopy(
            time.monotonic(),
            dict(site.tags.values_list("address", "pk")),
            set(site.tags.filter(scanner__code_expires_at__gt=timezone.now()).values_list("pk", flat=True)),
            Listening.objects.filter(site=site, follow_unlisted=True).exists(),
            window_of(site),
        )
    return copy


def drop_copy(site_id: int) -> None:
    _copies.pop(site_id, None)


def window_of(site: Site) -> float:
    if chosen := Listening.objects.filter(site=site).values_list("window_s", flat=True).first():
        return chosen
    now, paces = timezone.now(), site.fixed_receivers.values_list("interval_s", "heard_at")
    known = [(interval, (now - heard_at).total_seconds()) for interval, heard_at in paces if interval is not None]
    # One that has stopped is not waited for. Its last report is noted only when that window closes.
    running = [interval for interval, silence in known if silence < 3 * max(interval, SHORTEST_WINDOW_S)]
    slowest = max(running or [interval for interval, _ in known], default=0)
    return min(max(SLACK * slowest, SHORTEST_WINDOW_S), LONGEST_WINDOW_S)


@refresher
def close_windows() -> None:
    reported = dict(_reported)
    sites = Site.objects.in_bulk(list(reported))
    for pk, reported_at in reported.items():
        if pk not in sites or time.monotonic() - reported_at > GATHERED_SECONDS:
            del _reported[pk]
            drop_copy(pk)
        else:
            close_window(sites[pk], _copy_of(sites[pk]).window_s)


def close_window(site: Site, older_than_s: float) -> None:
    if not (reports := shared().take_gathered(site.pk, older_than_s)):
        return
    tags = site.tags.select_related("scanner").in_bulk()
    follow_unlisted = Listening.objects.filter(site=site, follow_unlisted=True).exists()
    times: dict[str, list[float]] = defaultdict(list)
    levels: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for at, receiver, tracking, followed in map(orjson.loads, reports):
        times[receiver].append(at)
        for who, kind, level in followed:
            # The list and the settings may have changed since the report came.
            if who in tags or (isinstance(who, str) and follow_unlisted and tracking == site.tracking):
                levels[tags[who].device if who in tags else who][_source(receiver, kind)].append(level)
    _note_receivers(site, times)
    scans = {device: {source: median(each) for source, each in heard.items()} for device, heard in levels.items()}
    middle = datetime.fromtimestamp(median(at for each in times.values() for at in each), UTC)
    for tag in tags.values():
        if tag.scanner and tag.device in scans:
            survey_scan(tag.scanner, scans[tag.device], middle)
    if site.tracking != Tracking.OFF:
        with suppress(NoMap):
            for device, scan in scans.items():
                locate(site, [scan], device=device, sender="receivers")


def _source(receiver: str, kind: str) -> str:
    """As FIND3 names it, so that its passive surveys can be imported."""
    return beacon_label(f"{receiver}-{kind}") if kind == BLUETOOTH else f"{receiver}-{kind}"


def _note_receivers(site: Site, times: dict[str, list[float]]) -> None:
    site.fixed_receivers.filter(heard_at__lt=timezone.now() - RECEIVER_KEPT).delete()
    known, noted = {each.name: each for each in site.fixed_receivers.all()}, []
    new = [name for name in times if name not in known][: max(0, MAX_RECEIVERS - len(known))]
    for name in (*(times.keys() & known.keys()), *new):
        before = known.get(name)
        moments = sorted([*times[name], before.heard_at.timestamp()] if before else times[name])
        # The longest gap, as reports may come in bursts. A longer one than any window was an outage.
        gaps = [later - earlier for earlier, later in pairwise(moments) if later - earlier <= LONGEST_WINDOW_S]
        interval = max(gaps, default=before.interval_s if before else None)
        heard_at = datetime.fromtimestamp(moments[-1], UTC)
        noted.append(FixedReceiver(site=site, name=name, heard_at=heard_at, interval_s=interval))
    FixedReceiver.objects.bulk_create(
        noted, update_conflicts=True, unique_fields=["site", "name"], update_fields=["heard_at", "interval_s"]
    )
