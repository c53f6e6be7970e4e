from django.db import models

from surveys.models import Floor, Site


class Device(models.Model):
    """A name that has positions. It goes with the last of them."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="devices")
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_device_per_name")]

    def __str__(self) -> str:
        return self.name


class Position(models.Model):
    # Every index slows recording, and the one below serves for the device.
    device = models.ForeignKey(Device, models.CASCADE, related_name="positions", db_index=False)
    time = models.DateTimeField()
    floor = models.ForeignKey(Floor, models.CASCADE, related_name="+", db_index=False)
    zone = models.CharField(max_length=100, blank=True)
    point = models.CharField(max_length=100, blank=True)
    x = models.FloatField(null=True)
    y = models.FloatField(null=True)
    radius_m = models.FloatField(null=True)
    # The chance of its zone or, outside any, of its point.
    confidence = models.FloatField(null=True)
    # It only repeats an earlier position of a device that stood still, and is dropped after an hour.
    repeat = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["device", "time"], name="positions_by_device"),
            models.Index(fields=["time"], condition=models.Q(repeat=True), name="repeated_positions"),
        ]

    def __str__(self) -> str:
        return f"{self.device} at {self.time}"


class ZoneHour(models.Model):
    """What happened in a zone during one hour. It names no device."""

    floor = models.ForeignKey(Floor, models.CASCADE, related_name="zone_hours", db_index=False)
    hour = models.DateTimeField()
    zone = models.CharField(max_length=100)
    entries = models.PositiveIntegerField(default=0)
    # The stays that ended in this hour, and their whole length.
    stays = models.PositiveIntegerField(default=0)
    dwell_s = models.FloatField(default=0)
    # The most devices that were there at once.
    peak = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["floor", "hour", "zone"], name="one_row_per_zone_hour")]

    def __str__(self) -> str:
        return f"{self.zone} at {self.hour}"


class Recording(models.Model):
    """How far a site's feed has been stored. Whoever stores or deletes positions locks this row first."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="+")
    cursor = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Recording of {self.site}"
