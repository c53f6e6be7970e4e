from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.urls import reverse

from invrss_site.errors import InputError
from invrss_site.jobs.models import Job
from localization.models import Result
from localization.results import key_of
from surveys.models import Floor


class Study(models.Model):
    """One run of the paper's guideline. It is seeded and holds no site's data, so everyone shares it."""

    digest = models.CharField(max_length=64, unique=True)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Study {self.pk}"


class Scenario(models.Model):
    """One plan for a floor."""

    floor = models.ForeignKey(Floor, models.CASCADE, related_name="scenarios")
    name = models.CharField(max_length=100)
    # A `guideline.engine.brief.PlanInputs`.
    brief = models.JSONField()
    # The calibration and checks that it replays, from `guideline.evidence.current`. Null where all is simulated.
    evidence = models.JSONField(null=True)
    # Rises with each change, so that a page which is out of date cannot overwrite a newer drawing.
    revision = models.PositiveIntegerField(default=0)
    # The last suggestion missed the target, and nothing has changed since.
    out_of_reach = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now=True)
    # It cannot be changed while it has an `Acceptance`, even one that a later plan has replaced.
    accepted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-updated_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("scenario", args=[self.floor.site.slug, self.pk])


class Acceptance(models.Model):
    """A scenario as it was put on its floor, which outlasts the scenario. A floor's latest is the one in force."""

    floor = models.ForeignKey(Floor, models.CASCADE, related_name="acceptances")
    scenario = models.ForeignKey(Scenario, models.SET_NULL, null=True, related_name="acceptances")
    name = models.CharField(max_length=100)
    accepted_at = models.DateTimeField()
    # Surveys from then on measure it. Null where the floor had none before.
    counts_from = models.DateTimeField(null=True)
    # The scenario's own, and the figures of its forecast. That is null once the scans that it replayed are deleted.
    brief = models.JSONField()
    evidence = models.JSONField(null=True)
    forecast = models.JSONField(null=True)
    hours = models.FloatField()
    # [x, y, id] of each access point to install, and the ids of the points to survey.
    spots = models.JSONField()
    points = models.JSONField()
    # What it changed, for `guideline.accepting.applying.Reversal`.
    undo = models.JSONField()
    # False for one from a release that put only points on the floor. Its spots have no ids.
    complete = models.BooleanField(default=True)
    # The floor's scale has been corrected since.
    rescaled = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Part(models.Model):
    """One job's share of a study or a scenario."""

    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="parts")
    scenario = models.ForeignKey(Scenario, models.CASCADE, null=True, related_name="parts")
    slot = models.CharField(max_length=50)
    inputs = models.JSONField()
    # Until the part is `fresh`, its result is that of earlier inputs, if there were any.
    result = models.ForeignKey(Result, models.SET_NULL, null=True, related_name="parts")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "slot"], name="one_part_per_study_slot"),
            models.UniqueConstraint(fields=["scenario", "slot"], name="one_part_per_scenario_slot"),
        ]

    def __str__(self) -> str:
        return self.slot

    @cached_property
    def fresh(self) -> bool:
        return self.result is not None and self.result.key == key_of(self.inputs)


@receiver(pre_delete, sender=Floor)
def keep_scenarios(instance: Floor, origin: object, **signal: Any) -> None:
    """Surveyors delete floors, and scenarios are planners' work. They go unasked only with their whole site."""
    if isinstance(origin, Floor) and (names := ", ".join(f"“{each}”" for each in instance.scenarios.all())):
        raise InputError(f"{instance} has scenarios in the planner: {names}. A planner must delete them first.")
