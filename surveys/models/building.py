"""Floors and what stands on them. Positions are metres with y up, so replacing a plan moves nothing."""

from datetime import datetime
from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.urls import reverse

from surveys.models.sites import Site
from surveys.place_labels import floor_title
from surveys.places.earth import Georeference
from surveys.places.floor_facts import name_in_building

MAX_FORMER_NAMES = 20


def rename(place: "Floor | Point", name: str) -> None:
    """Set its name and remember the old one. The caller saves `name` and `former_names`."""
    known = dict.fromkeys([*place.former_names, place.name])
    place.former_names = [each for each in known if each and each != name][-MAX_FORMER_NAMES:]
    place.name = name


class Building(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="buildings")
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_building_per_name")]

    def __str__(self) -> str:
        return self.name


class Floor(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="floors")
    building = models.ForeignKey(Building, models.SET_NULL, null=True, blank=True, related_name="floors")
    # Empty where the files name no floor.
    name = models.CharField(max_length=100, blank=True)
    # Files that were written before a rename still use these.
    former_names = models.JSONField(default=list, blank=True)
    plan = models.FileField(upload_to="plans", blank=True)
    plan_width = models.PositiveIntegerField(null=True)
    plan_height = models.PositiveIntegerField(null=True)
    # Where the plan's edges lie, in metres. Null until its scale is set.
    left = models.FloatField(null=True)
    bottom = models.FloatField(null=True)
    right = models.FloatField(null=True)
    top = models.FloatField(null=True)
    # The fields of its Georeference. Null until it is placed on the Earth.
    earth = models.JSONField(null=True, blank=True)
    # [x1, y1, x2, y2, type, loss in dB] of each wall, from its plan file or an accepted plan.
    walls = models.JSONField(default=list, blank=True)
    # The corners that an accepted plan traced.
    outline = models.JSONField(default=list, blank=True)
    # What an accepted plan asks of the surveyors: `scans` at each of `points`, which are ids, or a walk along `route`.
    # With `since`, earlier scans do not count.
    survey_plan = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_floor_per_name")]

    def __str__(self) -> str:
        return floor_title(self.name)

    @property
    def extent(self) -> tuple[float, float, float, float] | None:
        """(left, bottom, right, top), where there is a plan with a scale."""
        if not self.plan or self.left is None or self.bottom is None or self.right is None or self.top is None:
            return None
        return self.left, self.bottom, self.right, self.top

    @property
    def short_name(self) -> str:
        """What answers call it, beside its building."""
        return name_in_building(self.name, str(self.building or ""))

    def holds(self, estimate: dict[str, Any]) -> bool:
        """Whether an answer's estimate is on this floor."""
        if building := estimate.get("building"):
            return (building, estimate["floor"] or "") == (str(self.building), self.short_name)
        return (estimate["floor"] or "") == self.name

    @property
    def resurvey_from(self) -> datetime | None:
        """Earlier scans do not count as done, since a plan has added access points or asked for a new survey."""
        asked = [datetime.fromisoformat(since)] if (since := self.survey_plan.get("since")) else []
        return max([*asked, *filter(None, self.access_points.values_list("new_since", flat=True))], default=None)

    @property
    def georeference(self) -> Georeference | None:
        return Georeference(**self.earth) if self.earth else None

    @property
    def plan_url(self) -> str:
        # The file's name changes with each plan, which lets browsers cache it.
        return f"{reverse('floor-plan', args=[self.site.slug, self.pk])}?v={str(self.plan.name).rpartition('/')[2]}"


@receiver(post_delete, sender=Floor)
def drop_empty_buildings(instance: Floor, **signal: Any) -> None:
    Building.objects.filter(site=instance.site_id, floors=None).delete()


class PointQuerySet(models.QuerySet["Point"]):
    def to_survey(self) -> "PointQuerySet":
        return self.filter(calibration=True, removed=False, retired_at=None)


class Point(models.Model):
    floor = models.ForeignKey(Floor, models.CASCADE, related_name="points")
    name = models.CharField(max_length=100)
    x = models.FloatField(null=True, blank=True)
    y = models.FloatField(null=True, blank=True)
    # False for a spot that only check scans have named.
    calibration = models.BooleanField(default=True)
    # A removed point keeps its scans, but maps and scores leave them out.
    removed = models.BooleanField(default=False)
    # Files that were written before a rename still use these.
    former_names = models.JSONField(default=list, blank=True)
    # A survey made it or gave its position, and no person has set one since. See `surveys.point_positions`.
    from_survey = models.BooleanField(default=False)
    # Removed by no person, but because the file that made it was read again in another way.
    superseded = models.BooleanField(default=False)
    # An accepted plan put it here.
    planned = models.BooleanField(default=False, db_default=False)
    # A retired point is surveyed no more, and is in maps until its successor is. See `surveys.retirement`.
    retired_at = models.DateTimeField(null=True, blank=True)
    successor = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    objects = PointQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["floor", "name"], name="one_point_per_name")]

    def __str__(self) -> str:
        return self.name


class Zone(models.Model):
    """A named area, such as a room."""

    floor = models.ForeignKey(Floor, models.CASCADE, related_name="zones")
    name = models.CharField(max_length=100)
    # The coordinates of a valid GeoJSON MultiPolygon, in metres.
    polygons = models.JSONField()
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["floor", "name"], name="one_zone_per_name")]

    def __str__(self) -> str:
        return self.name


class AccessPoint(models.Model):
    """A physical radio, which may send under several BSSIDs."""

    floor = models.ForeignKey(Floor, models.CASCADE, related_name="access_points")
    name = models.CharField(max_length=100)
    x = models.FloatField()
    y = models.FloatField()
    # An accepted plan asks for it, and nobody has said that it is installed.
    planned = models.BooleanField(default=False, db_default=False)
    # Where a plan asked for it: scans from before this moment cannot have heard it.
    new_since = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Source(models.Model):
    """A BSSID, or any other label that scans give a level for."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="sources")
    # Packed readings refer to this. It is unique within the site, and has gaps where sources were deleted.
    number = models.PositiveIntegerField()
    label = models.CharField(max_length=100)
    ssid = models.CharField(max_length=100, blank=True)
    frequency = models.PositiveIntegerField(null=True)
    access_point = models.ForeignKey(AccessPoint, models.SET_NULL, null=True, related_name="sources")
    excluded = models.BooleanField(default=False)
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="replaced_by")
    # The session that showed the replacement. Maps for that check or earlier ones must not know of it.
    replacement_seen_in = models.ForeignKey("Session", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["site", "number"], name="one_source_per_number"),
            models.UniqueConstraint(fields=["site", "label"], name="one_source_per_label"),
        ]

    def __str__(self) -> str:
        return self.label
