"""All that the live map shows at one moment. An earlier position would be a history, which is audited."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from hashlib import blake2s

import orjson

from invrss_site.web.figures import Json
from localization.tracking import reading
from localization.tracking.floors import FloorFinder
from localization.tracking.models import ZoneHour
from localization.tracking.pages import words
from localization.tracking.pages.finding import Sighting, matching, sightings
from localization.tracking.pages.grounds import floor_choices, ground
from localization.tracking.presence import Presence
from localization.tracking.recording import kept_since
from surveys.models import Floor, Site
from surveys.models.sites import Tracking

MOST_DRAWN = 10_000
MOST_FOUND = 8


def snapshot(site: Site, asked: Mapping[str, str]) -> Json:
    """`asked` may have `floor`, `device`, a search `q`, and the floor `shown` so far with its ground's `version`."""
    finder = FloorFinder(site)
    if site.tracking == Tracking.OFF or not finder.floors:
        return {"tracking": site.tracking}
    reading.catch_up(site)
    on_floor: dict[Floor, list[Presence]] = defaultdict(list)
    for presence in reading.present(site):
        if presence.zone and (found := finder.named(*presence.zone[:2])):
            on_floor[found].append(presence)
    live = {presence.device for each in on_floor.values() for presence in each}
    # For a moment after the change to counts, the store may still have names.
    name, search = (asked.get(each, "").strip() if site.tracking == Tracking.ON else "" for each in ("device", "q"))
    chosen = next(iter(sightings(site, [name])), None) if name else None

    floors = {str(floor.pk): floor for floor in finder.floors}
    wishes = asked.get("floor"), chosen and str(chosen.position.floor_id), asked.get("shown")
    busiest = max(finder.floors, key=lambda floor: len(on_floor[floor]))
    floor = next((floors[wish] for wish in wishes if wish and wish in floors), busiest)
    drawn = ground(floor)
    version = blake2s(orjson.dumps(drawn), digest_size=8).hexdigest()
    rooms = list(floor.points.filter(x=None, calibration=True, removed=False).values_list("name", flat=True))
    counts = Counter(presence.zone[-1] or "" for presence in on_floor[floor] if presence.zone)
    return {
        "tracking": site.tracking,
        "sentence": _sentence(floor, on_floor, counts),
        "ever": bool(live) or site.devices.exists() or ZoneHour.objects.filter(floor__site=site).exists(),
        "floors": [
            choice | {"count": len(on_floor[each])}
            for choice, each in zip(floor_choices(finder.floors), finder.floors, strict=True)
        ],
        "floor": floor.pk,
        "version": version,
        "ground": None if version == asked.get("version") else drawn,
        "zoned": bool(drawn["zones"] or rooms),
        # Pairs, as a zone may be called anything, and a script's objects have names of their own.
        "counts": list((dict.fromkeys(rooms, 0) | counts).items()),
        "devices": _dots(site, floor, on_floor[floor]),
        **_chosen(name, chosen, live),
        **_found(site, search, live),
    }


def _sentence(floor: Floor, on_floor: Mapping[Floor, list[Presence]], counts: Counter[str]) -> str:
    here, total = len(on_floor[floor]), sum(map(len, on_floor.values()))
    said = f"{words.devices_are(total)} on the site now"
    if total and len(on_floor) > 1:
        share = "none" if not here else f"{here:,}" if here < total else "all"
        said += f", on {floor}" if here == total == 1 else f", {share} on {floor}"
    if zone := max(sorted(filter(None, counts)), key=lambda zone: counts[zone], default=None):
        said += f". The fullest zone here is {zone}, with {counts[zone]:,}"
    return f"{said}." + f" The map draws {MOST_DRAWN:,} of them; search finds any." * (here > MOST_DRAWN)


def _dots(site: Site, floor: Floor, present: list[Presence]) -> list[tuple[object, ...]]:
    names = sorted(presence.device for presence in present if presence.device)[:MOST_DRAWN]
    last = reading.last_positions(site.devices.filter(name__in=names))
    found = last.filter(time__gt=kept_since(site)).values_list("floor", "device__name", "x", "y", "radius_m", "zone")
    return [row[1:] for row in found if row[0] == floor.pk]


def _chosen(name: str, chosen: Sighting | None, live: Collection[str | None]) -> Json:
    if chosen is None:
        return {"chosen": None, "about": "The site holds no position of the device that you chose." * bool(name)}
    last, silent = chosen.position, name not in live
    within = f", within {last.radius_m:.1f} m" if last.radius_m else ""
    state = "is silent. Last heard" if silent else "was heard"
    return {
        "chosen": {"name": name, "floor": last.floor_id, "silent": silent}
        | {"x": last.x, "y": last.y, "radius": last.radius_m, "zone": last.zone},
        "about": f"“{name}” {state} on {words.moment(last.time)}: {chosen.place}{within}.",
    }


def _found(site: Site, search: str, live: Collection[str | None]) -> Json:
    if not search:
        return {"found": None}
    names = list(matching(site, search).values_list("name", flat=True)[: MOST_FOUND + 1])
    return {
        "found": [
            {"name": each.name, "place": each.place + ", silent" * (each.name not in live)}
            for each in sightings(site, names[:MOST_FOUND])
        ],
        "more": len(names) > MOST_FOUND,
    }
