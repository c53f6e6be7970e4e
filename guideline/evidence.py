"""Which real surveys a scenario replays."""

from typing import Any

from django.db.models import Count, Q

from guideline.engine.floor_surveys import Surveys
from localization.map_spec import MapSpec
from localization.maps import active_map
from localization.models import Basis, Pairing, RadioMap
from surveys.models import Floor, Scan, Session
from surveys.scan_store import load_scans

LATEST_CHECKS = 5
# A map that learns has moved on with each check, so no more of them are replayed than it takes to have these scans.
ENOUGH_SCANS = 300

Json = dict[str, Any]


def current(floor: Floor) -> Json | None:
    """A map's spec and the floor's latest checks that it does not hold, as JSON. None where no map covers the floor."""
    if (radio_map := active_map(floor.site)) is None:
        return None
    here = Scan.objects.filter(Q(point__floor=floor, point__removed=False) | Q(point=None, floor=floor), excluded=False)
    scans = dict(here.values_list("session").annotate(Count("pk")).order_by())
    sessions = floor.site.sessions.filter(pk__in=scans, withdrawn=False).defer("source_numbers")
    spec, checks = _surveyed(radio_map), list(sessions.checks())
    mapped = [session for session in sessions if session.pk in _ids(spec)]
    if not mapped:
        return None
    calibration = max((each for each in mapped if each not in checks), key=lambda each: scans[each.pk], default=None)
    if calibration and floor.scenarios.filter(accepted_at__lt=calibration.created_at).exists():
        # Checks from before a plan was carried out say nothing about the floor since.
        checks = [check for check in checks if check.created_at > calibration.created_at]
    pairings = Pairing.objects.filter(session__in=checks, basis=Basis.CURRENT).select_related("map")
    before = {pairing.session_id: _surveyed(pairing.map) for pairing in pairings}

    latest = checks[-LATEST_CHECKS:]
    # A check that was folded into the map would be scored on its own scans.
    if any(check in mapped for check in latest):
        latest = [check for check in latest if check.pk in before]
        while sum(scans[check.pk] for check in latest[1:]) >= ENOUGH_SCANS:
            del latest[0]
        spec = before[latest[0].pk] if latest else spec
    latest = [check for check in latest if check.pk not in _ids(spec)]
    grouped = floor.site.sources.filter(access_point__isnull=False)
    found = _replay(spec, latest) | {"groups": dict(grouped.values_list("label", "access_point__name"))}
    first = next((each for each in checks if calibration and calibration.pk in _ids(before.get(each.pk))), None)
    return found | ({"when_new": _replay(before[first.pk], [first])} if first and [first] != latest else {})


def outdated(evidence: Json, latest: Json | None) -> bool:
    return latest is not None and any(evidence[key] != latest[key] for key in ("recipe", "checks", "groups"))


def withdrawn(evidence: Json) -> list[Session]:
    return list(Session.objects.filter(pk__in=session_ids(evidence), withdrawn=True).defer("source_numbers"))


def session_ids(evidence: Json) -> set[int]:
    own = {*_ids(evidence["recipe"]), *(pk for pk, _ in evidence["checks"])}
    return own | (session_ids(evidence["when_new"]) if "when_new" in evidence else set())


def corrected(evidence: Json) -> Json:
    """The same surveys as they now stand: with their corrections, and without those that were withdrawn."""
    sessions = Session.objects.filter(withdrawn=False).defer("source_numbers").in_bulk(session_ids(evidence))
    spec = evidence["recipe"]
    parts = [part | {"revision": each.revision} for part in spec["parts"] if (each := sessions.get(part["session"]))]
    found = evidence | _replay(
        spec | {"parts": parts}, [sessions[pk] for pk, _ in evidence["checks"] if pk in sessions]
    )
    return found | ({"when_new": corrected(found["when_new"])} if "when_new" in found else {})


def load(floor: Floor, evidence: Json) -> Surveys:
    spec = MapSpec.from_json(evidence["recipe"])
    checks = load_scans(list(Session.objects.filter(pk__in=[pk for pk, _ in evidence["checks"]])), floor=floor)
    when_new = load(floor, evidence["when_new"]) if "when_new" in evidence else None
    scans = (each.rename_sources(spec.aliases) for each in (spec.scans(floor), checks))
    return Surveys(next(scans), next(scans), evidence.get("groups", {}), when_new).bounded()


def _surveyed(radio_map: RadioMap) -> Json:
    """Without what it has learnt from live traffic, which changes daily."""
    return MapSpec.from_json(radio_map.spec).surveyed.to_json()


def _ids(spec: Json | None) -> set[int]:
    return {part["session"] for part in spec["parts"]} if spec else set()


def _replay(spec: Json, checks: list[Session]) -> Json:
    return {
        "recipe": spec,
        "checks": [[session.pk, session.revision] for session in checks],
        "dates": [checks[0].date.isoformat(), checks[-1].date.isoformat()] if checks else [],
    }
