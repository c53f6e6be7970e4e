"""What follows a change to a site, in order. Every step redoes only what the change has outdated.

    refresh_site   each session, oldest first: the map of its date → its scores → its verdict
                   then today's map, with what traffic adds → the summary → the alert on success
    review_site    source health → advice → the alert on silent sources → the next action

Sessions go in order of time because each map depends on the verdicts before it: doubted scans stay out.
"""

from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction

from invrss_site.errors import InputError
from invrss_site.jobs.registry import PROMPT, job
from invrss_site.jobs.running import Run, prompt_work
from invrss_site.jobs.services import enqueue
from localization import maps, refinement, results, scores
from localization.dashboards import alerts
from localization.dashboards.actions import store_next_action
from localization.dashboards.status import SiteStatus
from localization.dashboards.summaries import summarise
from localization.engine.names import DEFAULT_METHOD, METHODS
from localization.live import counts
from localization.map_rules import COVERAGE, VERDICT, MapRules, is_check, same_visit
from localization.map_spec import MapSpec
from localization.models import Basis, Pairing, RadioMap, Rule
from localization.scores import Scorer
from localization.source_changes import SOURCE_CHANGES
from localization.studies import store
from localization.studies.advice import advise_recalibration
from localization.studies.findings import silent_sources
from localization.studies.sources import watch_sources
from localization.tracking.learning import lessons
from localization.verdicts.judging import Judge
from surveys.models import Session, Site

# With more sessions than this, a correction reaches today's map before the whole history has been gone through again.
LONG_HISTORY = 10
# Scores that no check is paired with are trials, which the next study may ask for again.
SPARE_SCORES = 100


@job("Updating the radio map and scores", priority=PROMPT, lane="maps")
def refresh_site(run: Run) -> None:
    site = Site.objects.get(pk=run.site_id)
    rules, scorer = MapRules(site), Scorer(site)
    judge, sessions = Judge(rules, scorer), rules.sessions
    if len(sessions) > LONG_HISTORY and all(session.pk in rules.doubted for session in sessions):
        run.report(0, "Building the radio map")
        _activate(rules, scorer)

    pairings: list[Pairing] = []
    for done, session in enumerate(sessions):
        run.report(0.85 * done / len(sessions), f"Scoring and judging {session.name}")
        paired = list(_pair(rules, scorer, session)) if is_check(session) else []
        # The verdict comes before the other methods' scores, as its surveyor is waiting.
        rules.doubted[session.pk] = judge.judge(session, paired[0][1] if paired else None)
        for pairing, spec in paired:
            run.report(0.85 * (done + 0.5) / len(sessions), "")
            scorer.scores(session, spec, positions=pairing.basis == Basis.CURRENT)
            pairings.append(pairing)

    run.report(0.85, "Building the radio map")
    needed = _keep_calibration_maps(rules, scorer, pairings)
    refinement.refine(_activate(rules, scorer), pairings, scorer)
    run.report(0.95, "Adding up the weeks")
    # Pages switch to the new pairings only now that all of their scores exist.
    with transaction.atomic():
        Pairing.objects.filter(session__site=site).delete()
        Pairing.objects.bulk_create(pairings)
    summarise(rules)
    _tidy(rules, pairings, needed)

    status = SiteStatus(site)
    alerts.follow_success(status)
    store_next_action(status)
    alerts.queue_due_mail(site)
    enqueue(review_site, site_id=site.pk)


@job("Reviewing sources and recalibration", lane=store.REVIEW_LANE)
def review_site(run: Run) -> None:
    site = Site.objects.get(pk=run.site_id)
    watch_sources.update(site, lambda share, step: run.report(0.3 * share, step))
    _follow_sources(site)
    advise_recalibration.update(site, lambda share, step: run.report(0.3 + 0.7 * share, step))
    store_next_action(SiteStatus(site))


@job("Looking for silent sources in live traffic", every=timedelta(minutes=15))
def alert_on_live_traffic(run: Run) -> None:
    """Nothing is uploaded when a source goes silent in use, so nothing else would notice."""
    sites = list(Site.objects.filter(maps__activated_at__isnull=False).distinct())
    for done, site in enumerate(sites):
        run.report(done / len(sites))
        if not (prompt_work(site.pk).exists() or store.under_review(site)):
            _follow_sources(site)
            store_next_action(SiteStatus(site))


def _follow_sources(site: Site) -> None:
    alerts.follow_sources(site, silent_sources(site))
    alerts.queue_due_mail(site)


def _pair(rules: MapRules, scorer: Scorer, check: Session) -> Iterator[tuple[Pairing, MapSpec]]:
    """The maps that a check is scored on, that of the site's rule first. Without that one, it has none."""
    for basis, rule, spec in (
        (Basis.CURRENT, rules.choice.rule, rules.current(check)),
        (Basis.CALIBRATIONS, Rule.CALIBRATIONS, rules.apply(Rule.CALIBRATIONS, before=check)),
        (Basis.BUSY, Rule.CALIBRATIONS, rules.busy(check)),
    ):
        try:
            radio_map = scorer.builder.row(spec, rule) if spec and rules.shares_a_floor(check, spec) else None
        except InputError:
            # Every source has been excluded.
            radio_map = None
        if spec and radio_map:
            alongside = any(same_visit(each, check) for each in rules.calibrations if each.pk in spec.session_ids)
            yield Pairing(session=check, basis=basis, map=radio_map, alongside=alongside), spec
        elif basis == Basis.CURRENT:
            return


def _activate(rules: MapRules, scorer: Scorer) -> RadioMap | None:
    try:
        spec = lessons.todays_spec(rules, scorer)
        radio_map = scorer.builder.with_file(spec, rules.choice.rule) if spec else None
    except InputError:
        radio_map = None
    if radio_map and radio_map.traffic and (last := maps.active_map(rules.site)):
        counts.carry_over(last.pk, radio_map.pk)
    maps.activate(rules.site, radio_map, rules.choice)
    return radio_map


def _keep_calibration_maps(rules: MapRules, scorer: Scorer, pairings: list[Pairing]) -> set[int]:
    """The next check will be scored on the same calibrations as the last, so their maps keep a file."""
    last = [each.map for each in pairings if each.session == pairings[-1].session and each.basis != Basis.CURRENT]
    return {
        (each if each.file else scorer.builder.with_file(MapSpec.from_json(each.spec), each.rule)).pk for each in last
    }


def _tidy(rules: MapRules, pairings: list[Pairing], needed: set[int]) -> None:
    maps.remove_unneeded(rules.site, needed)
    paired = {scores.subject_of(each, method) for each in pairings for method in METHODS}
    results.forget(rules.site, scores.SCORE, but=paired, spare=SPARE_SCORES)
    shown = {scores.subject_of(each, DEFAULT_METHOD) for each in pairings if each.basis == Basis.CURRENT}
    results.forget(rules.site, scores.POSITIONS, but=shown)
    for kind in (COVERAGE, VERDICT, SOURCE_CHANGES):
        results.forget(rules.site, kind, but={str(session.pk) for session in rules.sessions})
