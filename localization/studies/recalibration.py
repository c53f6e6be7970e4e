"""What a recalibration at a chosen date bought each method, and any two maps side by side."""

from collections.abc import Sequence

from invrss_site.errors import InputError
from localization.engine.counts import Cells, paired_gain
from localization.engine.names import METHODS
from localization.engine.studies.sampling import spread
from localization.map_spec import MapSpec
from localization.models import Basis, Pairing, Rule
from localization.results import Json, Progress
from localization.studies.store import study
from localization.studies.trials import ByMethod, Trials, described, follows, rates, scored_checks
from surveys.models import Purpose, Session, Site

FROZEN, RECALIBRATED, POOLED, FOLDED, BUSY = "frozen", "recalibrated", "pooled", "folded", "busy"

# On a site with a longer history, this many checks on each side of the date are taken, evenly spread.
MOST_CHECKS = 12
MOST_COMPARED_CHECKS = 24


def possible_dates(site: Site) -> list[Session]:
    """The sessions that could have been a recalibration: each has a calibration before it and a check after it."""
    calibrations = list(site.sessions.calibrations().defer("source_numbers", "warnings"))
    checks = [each.session for each in scored_checks(site)]
    if not calibrations or not checks:
        return []
    later = {each.batch: each for each in calibrations if each.batch != calibrations[0].batch}
    found = [
        each for each in (*later.values(), *checks) if calibrations[0].precedes(each) and each.precedes(checks[-1])
    ]
    for session in found:
        session.site = site
    return sorted(found, key=lambda session: (session.started_at, session.pk))


def default_date(dates: Sequence[Session]) -> Session:
    """The latest real recalibration, or else the check half way through."""
    checks = [each for each in dates if each.purpose == Purpose.CHECK]
    real = [each for each in dates if each.purpose != Purpose.CHECK and (not checks or checks[0].precedes(each))]
    return real[-1] if real else checks[(len(checks) - 1) // 2]


@study("Replaying a recalibration")
def replay_recalibration(site: Site, report: Progress, session: int) -> Json:
    trials = Trials(site)
    if (chosen := trials.sessions.get(session)) is None:
        raise InputError("That session has been withdrawn.")
    added = [chosen]
    if chosen.purpose == Purpose.CALIBRATION:
        added = [each for each in trials.rules.calibrations if each.batch == chosen.batch]
    frozen = trials.rules.apply(Rule.CALIBRATIONS, before=added[0])
    if frozen is None or not follows(added[0], trials.sessions_of(frozen)):
        raise InputError(f"No calibration comes before {chosen.name}.")
    maps = {FROZEN: frozen}
    # The paper recalibrates its baselines from one busy survey to the next.
    if (busy := trials.rules.busy(added[0])) and busy != frozen:
        maps[BUSY] = busy
    checks = [each.session for each in scored_checks(site)]
    checks = [check for check in checks if all(follows(check, trials.sessions_of(each)) for each in maps.values())]
    earlier = spread([check for check in checks if not follows(check, added)], MOST_CHECKS)
    later = spread([check for check in checks if follows(check, added)], MOST_CHECKS)

    plan: list[tuple[str, MapSpec, Session]] = [(name, maps[name], check) for name in maps for check in earlier + later]
    for name in (RECALIBRATED, POOLED):
        spec = trials.with_sessions(frozen, added, pooled=name == POOLED)
        plan += [(name, spec, check) for check in later]
    # Learning is shown as what happens with no recalibration.
    left_out = {each.pk for each in added if each.purpose == Purpose.CALIBRATION}
    for check in later:
        plan.append(
            (FOLDED, trials.rules.apply(Rule.LEARNING, trials.sessions.keys() - left_out, check) or frozen, check)
        )
    found: dict[str, dict[Session, ByMethod]] = {}
    for done, (name, spec, check) in enumerate(plan):
        report(done / len(plan), f"Scoring {check.name} on each map")
        found.setdefault(name, {})[check] = trials.cells(spec, check)

    pairs = {name: (FROZEN, name) for name in (RECALIBRATED, POOLED, FOLDED)} | {BUSY: (BUSY, RECALIBRATED)}
    return {
        "recalibration": described(chosen) | {"real": chosen.purpose != Purpose.CHECK, "quiet": chosen.quiet},
        "hours": sum(map(trials.hours, added)),
        "frozen_from": [each.name for each in trials.sessions_of(frozen)],
        "checks": _rates(found, earlier + later),
        "judged_on": len(later),
        "gains": {name: _gains(found[a], found[b], later) for name, (a, b) in pairs.items() if later and a in found},
    }


def default_pair(site: Site) -> tuple[int, int] | None:
    """The busy and the quiet calibration, on a site that has both."""
    pairings = Pairing.objects.filter(session__site=site)
    busy = pairings.filter(basis=Basis.BUSY).order_by("session__started_at").first()
    others = busy and pairings.filter(session=busy.session_id, basis=Basis.CALIBRATIONS).exclude(map=busy.map_id)
    quiet = others.first() if others else None
    return (busy.map_id, quiet.map_id) if busy and quiet else None


@study("Comparing two radio maps")
def compare_maps(site: Site, report: Progress, first: int, second: int) -> Json:
    """On the checks that came after every scan of both maps."""
    trials, maps = Trials(site), site.maps.in_bulk([first, second])
    specs = {}
    for name, pk in (("first", first), ("second", second)):
        if pk not in maps or not (spec := trials.rules.corrected(MapSpec.from_json(maps[pk].spec))):
            raise InputError("One of these maps has been removed, or all of its sessions have been withdrawn.")
        specs[name] = spec
    used = [session for spec in specs.values() for session in trials.sessions_of(spec)]
    samples = site.traffic_samples.filter(pk__in=[each.traffic for each in maps.values() if each.traffic])
    learned = list(samples.values_list("made_at", flat=True))
    later = [each.session for each in scored_checks(site) if follows(each.session, used)]
    checks = spread([each for each in later if all(at < each.started_at for at in learned)], MOST_COMPARED_CHECKS)
    found: dict[str, dict[Session, ByMethod]] = {name: {} for name in specs}
    for done, check in enumerate(checks):
        report(done / len(checks), f"Scoring {check.name} on both maps")
        for name, spec in specs.items():
            found[name][check] = trials.cells(spec, check)
    gains = _gains(found["first"], found["second"], checks)
    return {"first": first, "second": second, "checks": _rates(found, checks), "gains": gains}


def _rates(found: dict[str, dict[Session, ByMethod]], checks: Sequence[Session]) -> list[Json]:
    return [
        described(check) | {"maps": {name: rates(each[check]) for name, each in found.items() if check in each}}
        for check in checks
    ]


def _gains(before: dict[Session, ByMethod], after: dict[Session, ByMethod], checks: Sequence[Session]) -> Json:
    gains = {}
    for method in METHODS:
        totals = (Cells.join(side[check][method] for check in checks) for side in (before, after))
        if gain := paired_gain(*totals):
            gains[method] = gain
    return gains
