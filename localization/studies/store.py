"""A study of a site: its stored result, and the job that makes it when it is missing or outdated."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from django.db.models import Q

from invrss_site.jobs.models import Job
from invrss_site.jobs.registry import PROMPT, job
from invrss_site.jobs.running import Run
from invrss_site.jobs.services import enqueue
from localization import results
from localization.map_rules import current_choice
from localization.maps import active_map
from localization.models import Pairing
from localization.results import Json, Progress
from localization.scores import scoring_settings
from localization.target import site_target
from surveys.models import Site

# The pipeline's job in the first lane keeps two studies up to date. Those that start when opened run one at a time.
REVIEW_LANE, OPENED_LANE = "review", "studies"
MOST_WAITING = 8

Work = Callable[..., Json]
Depends = Callable[[Site], object]


@dataclass(frozen=True)
class Opened:
    """`result` may be an earlier one while `pending`. `stopped` is the study's job, if it failed or was cancelled."""

    result: Json | None
    pending: bool = False
    stopped: Job | None = None


def under_review(site: Site) -> bool:
    return Job.objects.filter(lane=f"{REVIEW_LANE}:{site.pk}", state__in=Job.ACTIVE).exists()


def _key(site: Site, reviewed: bool, *more: object) -> str:
    """Changes with anything that a study depends on."""
    described = ("pk", "revision", "name", "purpose", "quiet", "pooled", "batch", "started_at", "ended_at")
    marked = site.sources.filter(Q(excluded=True) | Q(replaces__isnull=False))
    pairings = Pairing.objects.filter(session__site=site).order_by("session_id", "basis")
    active = active_map(site)
    return results.key_of(
        list(site.sessions.in_use().values_list(*described)),
        list(marked.values_list("pk", "excluded", "replaces", "replacement_seen_in")),
        list(pairings.values_list("session", "basis", "map")),
        (active and active.pk, current_choice(site).pk),
        (site.excluded_patterns, site.target_success, site_target(site), scoring_settings(site)),
        list(site.dismissals.values_list("old", "new")) if reviewed else [],
        *more,
    )


def _subject(arguments: Json) -> str:
    return urlencode(sorted(arguments.items()))


class SiteStudy:
    def __init__(self, work: Work, title: str, reviewed: bool, depends: Depends | None) -> None:
        def handler(run: Run, **arguments: int) -> None:
            self.update(Site.objects.get(pk=run.site_id), run.report, **arguments)

        self.work, self.reviewed, self.depends = work, reviewed, depends
        self.name = handler.__name__ = work.__name__
        self.handler = job(title, lane=OPENED_LANE)(handler)

    def key(self, site: Site) -> str:
        return _key(site, self.reviewed, *([self.depends(site)] if self.depends else []))

    def last(self, site: Site) -> Json | None:
        """Up to date or not, in one query."""
        return results.last(site, self.name)

    def update(self, site: Site, progress: Progress, **arguments: int) -> None:
        key = self.key(site)
        results.remembered(site, self.name, _subject(arguments), key, lambda: self.work(site, progress, **arguments))

    def open(self, site: Site, **arguments: int) -> Opened:
        """The last result. Unless it is up to date, the study's job is queued, if the site has a survey."""
        found = results.find(site, self.name, _subject(arguments))
        result = found.value if found else None
        jobs, lane = Job.objects.filter(site_id=site.pk), f"{OPENED_LANE}:{site.pk}"
        own = Q(kind=self.name, arguments=arguments) | (Q(lane=f"{REVIEW_LANE}:{site.pk}") if self.reviewed else Q())
        if found and found.key == self.key(site):
            return Opened(result)
        if not site.sessions.in_use().exists():
            return Opened(None)
        active = jobs.filter(state__in=Job.ACTIVE)
        if active.filter(own | Q(priority__gte=PROMPT)).exists() or active.filter(lane=lane).count() >= MOST_WAITING:
            return Opened(result, pending=True)
        # A reload must not undo a cancel, or repeat a failure, until the site has changed again.
        last = jobs.filter(own | Q(priority__gte=PROMPT)).order_by("pk").last()
        if last and last.state in (Job.State.FAILED, Job.State.CANCELLED):
            return Opened(result, stopped=last)
        enqueue(self.handler, site_id=site.pk, **arguments)
        return Opened(result, pending=True)


def study(title: str, *, reviewed: bool = False, depends: Depends | None = None) -> Callable[[Work], SiteStudy]:
    """Declare `work(site, progress, **arguments)` as a study with that job title. The pipeline runs `reviewed` ones.

    `depends` gives whatever else than the surveys should outdate it.
    """
    return lambda work: SiteStudy(work, title, reviewed, depends)
