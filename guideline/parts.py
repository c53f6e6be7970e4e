"""Keeps the parts of a study or scenario in step with what is asked, and tells a page how far they are."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from guideline.models import Part, Scenario, Study
from invrss_site.jobs import services
from invrss_site.jobs.models import Job
from invrss_site.jobs.registry import Handler
from invrss_site.jobs.running import Run
from localization import results
from localization.models import Result
from surveys.models import Site

PART = "simulation"


class Request(NamedTuple):
    handler: Handler
    inputs: dict[str, Any]


def ask(owner: Study | Scenario, wanted: Mapping[str, Request], site_id: int | None = None) -> None:
    """Queue each wanted slot that is neither done nor under way, and drop the other slots. Call it in a transaction."""
    present = {part.slot: part for part in _parts(owner)}
    for slot, part in present.items():
        if slot not in wanted:
            _stop(part)
            part.delete()
    for slot, (handler, inputs) in wanted.items():
        part = present.get(slot) or owner.parts.create(slot=slot, inputs=inputs)
        if part.inputs == inputs and (part.fresh or under_way(part)):
            continue
        _stop(part)
        job = services.enqueue(handler, site_id=site_id, part_id=part.pk)
        Part.objects.filter(pk=part.pk).update(inputs=inputs, job=job)


def held_by(run: Run, part_id: int) -> QuerySet[Part]:
    """Empty once the part is gone, or has passed to a newer job."""
    return Part.objects.filter(pk=part_id, job=run.job)


def finish(part: Part, site: Site | None, value: results.Json, packed: bytes = b"") -> None:
    """Store what the part's job found, unless the part has gone or passed to a newer job."""
    with transaction.atomic():
        result = results.keep(site, PART, f"{part.pk} {part.job_id}", results.key_of(part.inputs), value, packed)
        Part.objects.filter(pk=part.pk, job=part.job_id).update(result=result)
        forget_unused(site)


def forget_unused(site: Site | None) -> None:
    Result.objects.filter(site=site, kind=PART, parts=None).only("pk").delete()


def cancel(owner: Study | Scenario) -> None:
    for part in owner.parts.select_related("job"):
        _stop(part)


def _parts(owner: Study | Scenario) -> QuerySet[Part]:
    return owner.parts.select_related("job", "result").defer("result__packed")


def _stop(part: Part) -> None:
    if part.job:
        services.cancel(part.job)


def under_way(part: Part) -> bool:
    return bool(part.job and part.job.active and not part.job.cancel_requested)


class Work:
    """The parts as they are now."""

    def __init__(self, owner: Study | Scenario) -> None:
        self.parts = {part.slot: part for part in _parts(owner)}
        self.results = {slot: part.result.value for slot, part in self.parts.items() if part.result is not None}
        self.unfinished = [part for part in self.parts.values() if not part.fresh]
        self.jobs = [part.job for part in self.unfinished if part.job]
        self.running = any(map(under_way, self.unfinished))
        self.error = next((job.error for job in self.jobs if job.state == Job.State.FAILED), "")

    def fresh(self, slot: str) -> Any:
        return self.results.get(slot) if slot in self.parts and self.parts[slot].fresh else None

    @property
    def overall(self) -> Job:
        """An unsaved job that stands for all of them in a progress bar."""
        first = max(self.jobs, key=lambda job: job.state == Job.State.RUNNING)
        done = len(self.parts) - len(self.unfinished) + sum(job.progress for job in self.jobs)
        return Job(title=first.title, state=first.state, progress=done / len(self.parts))
