"""A site and its settings."""

from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from invrss_site.web.slots import slot_url

SHARE = [MinValueValidator(0), MaxValueValidator(1)]


class Measure(models.TextChoices):
    """What counts as a success."""

    AUTO = "auto", "Whichever fits the checks"
    DISTANCE = "distance", "Within the target distance, on the right floor"
    ZONE = "zone", "In the right zone"
    POINT = "point", "At the right point, or in the right named room"


class Tracking(models.TextChoices):
    OFF = "off", "Off: nothing is kept of a device"
    ON = "on", "On: follow devices, and keep their positions"
    COUNTS = "counts", "Counts only: follow devices, and keep only how many were in each zone"


class Site(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    simulated = models.BooleanField(default=False)
    measure = models.CharField(max_length=10, choices=Measure, default=Measure.AUTO, db_default=Measure.AUTO)
    target_success = models.FloatField(default=0.9, validators=SHARE)
    target_m = models.FloatField(default=5.0, validators=[MinValueValidator(0.1), MaxValueValidator(1000)])
    rescan_below = models.FloatField(null=True, blank=True, validators=SHARE)
    margin_db = models.FloatField(default=3.0, validators=[MinValueValidator(0.1), MaxValueValidator(30)])
    margin_deviations = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(0.1), MaxValueValidator(10)]
    )
    tracking = models.CharField(max_length=10, choices=Tracking, default=Tracking.OFF, db_default=Tracking.OFF)
    keep_positions_days = models.PositiveIntegerField(
        default=7, db_default=7, validators=[MinValueValidator(1), MaxValueValidator(366)]
    )
    silent_after_s = models.PositiveIntegerField(
        default=300, db_default=300, validators=[MinValueValidator(5), MaxValueValidator(12 * 3600)]
    )
    learn_from_traffic = models.BooleanField(default=False, db_default=False)
    # One wildcard pattern a line, matched against BSSIDs and SSIDs.
    excluded_patterns = models.TextField(blank=True, max_length=10_000)
    # [latitude, longitude] of 0,0, fixed by the first file that gave degrees.
    origin = models.JSONField(null=True, blank=True)
    # The reading options that a surveyor last confirmed, by table layout.
    corrections = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return slot_url("home of a site", self.slug)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)
