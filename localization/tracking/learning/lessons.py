"""Whether today's map takes in the site's traffic: only where that teaches it something, and checks show no harm.

The maps of checks' dates stay maps of surveys. So a step of learning outdates no score and no verdict.
"""

from collections.abc import Iterable
from dataclasses import replace

from django.db.models import QuerySet

from localization import results
from localization.engine.names import DEFAULT_METHOD
from localization.map_rules import MapRules, is_check
from localization.map_spec import MapSpec, TrafficPart
from localization.models import TrafficSample
from localization.results import Json
from localization.scores import Scorer, score_key
from localization.tracking.learning.keeping import LESSON, TRIAL, samples
from surveys.exclusions import fits_patterns
from surveys.models import Session

JUDGING_CHECKS = 3
# A check may be uploaded some days after it was made, and needs the sample from before it.
KEPT_SAMPLES = 7
# Traffic is held back when it adds more than this share to the checks' error.
MOST_HARM = 0.03


def usable_samples(rules: MapRules) -> QuerySet[TrafficSample]:
    """Latest first. Traffic from before a calibration would bring back what that survey has put right."""
    now, kept = {each.pk for each in rules.calibrations}, samples(rules.site)
    return kept.filter(pk__in=[each.pk for each in kept if now <= set(each.calibrations)])


def excluded_among(rules: MapRules, labels: Iterable[str]) -> list[str]:
    """A source that no survey has heard has no row to tick, but a pattern can fit it."""
    fits, listed = fits_patterns(rules.site), set(rules.excluded.values())
    return [label for label in labels if label in listed or fits(label, "")]


def part_of(rules: MapRules, sample: TrafficSample) -> TrafficPart:
    # The sample may have been dropped a moment ago.
    labels = TrafficSample.objects.filter(pk=sample.pk).values_list("sources", flat=True).first()
    return TrafficPart(sample.pk, excluded_among(rules, labels or ()))


def todays_spec(rules: MapRules, scorer: Scorer) -> MapSpec | None:
    """What the site's rule gives, with its traffic where that is to be served. The reasons are kept for the page."""
    site, spec = rules.site, rules.current()
    usable = list(usable_samples(rules)) if site.learn_from_traffic else []
    if spec is None or not usable:
        results.forget(site, LESSON, but=set())
        results.forget(site, TRIAL, but=set())
        return spec
    learned = replace(spec, traffic=part_of(rules, usable[0]))
    lesson = results.remembered(site, LESSON, "", learned.digest, lambda: _described(scorer, learned))

    dated = {
        check: sample
        for check in filter(is_check, rules.sessions)
        if (sample := next((each for each in usable if each.made_at < check.started_at), None))
    }
    judging = list(dated.items())[-JUDGING_CHECKS:]
    trials = [_trial(rules, scorer, check, sample) for check, sample in judging]
    results.forget(site, TRIAL, but={str(check.pk) for check, _ in judging})
    needed = [*samples(site)[:KEPT_SAMPLES], usable[0], *(sample for _, sample in judging)]
    site.traffic_samples.exclude(pk__in=[each.pk for each in needed]).only("pk").delete()
    # Whoever chose sessions, as by rolling back, wants those alone.
    return learned if lesson["learning"] and not harms(trials) and rules.choice.sessions is None else spec


def _described(scorer: Scorer, spec: MapSpec) -> Json:
    lesson, points = scorer.builder.lesson(spec), len(scorer.builder.built(spec.surveyed).point_ids)
    return {
        "outcome": lesson.outcome(points),
        "learning": lesson.learning,
        "sources": [each._asdict() for each in lesson.sources],
    }


def _trial(rules: MapRules, scorer: Scorer, check: Session, sample: TrafficSample) -> Json:
    """The same scans of a check on the map of its date, without and with the traffic from before it."""
    if (surveyed := rules.current(check)) is None or not rules.shares_a_floor(check, surveyed):
        return {}
    learned = replace(surveyed, traffic=part_of(rules, sample))

    def work() -> Json:
        scans = scorer.scans(check, learned)
        if not len(scans) or not scorer.builder.lesson(learned).learning:
            return {}
        maps = map(scorer.builder.built, (surveyed, learned))
        without, with_traffic = (scorer.cells(built, scans, DEFAULT_METHOD).total() for built in maps)
        if without.measured:
            errors = without.mean_error_m, with_traffic.mean_error_m
            return {"rooms": False, "scans": without.measured, "without": errors[0], "with": errors[1]}
        if without.scans:
            misses = [1 - each.correct / each.scans for each in (without, with_traffic)]
            return {"rooms": True, "scans": without.scans, "without": misses[0], "with": misses[1]}
        return {}

    key = results.key_of(learned.digest, score_key(rules.site, check))
    return dict(results.remembered(rules.site, TRIAL, check.pk, key, work))


def error_ratio(trials: Iterable[Json]) -> float | None:
    """The checks' error with traffic over that without. At a site of rooms, the error is the share in a wrong room."""
    tested = [each for each in trials if each]
    without, with_traffic = (sum(each[side] * each["scans"] for each in tested) for side in ("without", "with"))
    # One more metre, or wrong room, on each side keeps a faultless check from deciding by a hair.
    return (with_traffic + 1) / (without + 1) if tested else None


def harms(trials: Iterable[Json]) -> bool:
    return (error_ratio(trials) or 1) > 1 + MOST_HARM
