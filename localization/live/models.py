from django.db import models

from localization.models import RadioMap


class SourceCount(models.Model):
    """How often live scans heard or missed a source. See `engine.vanished.SourceCounts`."""

    map = models.ForeignKey(RadioMap, models.CASCADE, related_name="source_counts")
    source = models.CharField(max_length=100)
    heard = models.PositiveIntegerField(default=0)
    silent = models.JSONField(default=list)
    vanished = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["map", "source"], name="one_count_per_source")]

    def __str__(self) -> str:
        return self.source
