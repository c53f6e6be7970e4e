from django.db import models

from surveys.models import Session, Site


class Rule(models.TextChoices):
    """How sessions become a radio map. `localization.map_rules` applies them."""

    LEARNING = "learning", "Learn from checks"
    CALIBRATIONS = "calibrations", "Calibrations only"
    POOLED = "pooled", "All their scans pooled"
    LATEST = "latest", "The latest session at each point"


class MapChoice(models.Model):
    """What a person chose. A site follows its latest choice, and learns from checks until it has one."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="map_choices")
    rule = models.CharField(max_length=12, choices=Rule, default=Rule.LEARNING)
    # The ids of the only sessions that count. Null for all of them, those to come included.
    sessions = models.JSONField(null=True)
    chosen_by = models.CharField(max_length=200)
    chosen_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        if self.sessions is None:
            return self.get_rule_display()
        return f"{len(self.sessions)} chosen session{'s' * (len(self.sessions) != 1)}"


class Clearance(models.Model):
    """Someone vouches for a session's scans at points where its verdict doubts them."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="clearance")
    points = models.JSONField()
    cleared_by = models.CharField(max_length=200)

    def __str__(self) -> str:
        return f"{self.session}, cleared by {self.cleared_by}"


class WaitingTraffic(models.Model):
    """Live scans that have yet to be learned from. They share one row, as rows would tell the order of their coming."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="+")
    # Counts the writes, so that web processes can merge their scans in without holding a lock.
    revision = models.PositiveIntegerField(default=0)
    scan_count = models.PositiveIntegerField(default=0)
    # A `localization.engine.traffic.sample.Sample`.
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.scan_count} waiting scans"


class TrafficSample(models.Model):
    """What a site kept of its traffic after one step of learning. It never changes, and names no point."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="traffic_samples")
    made_at = models.DateTimeField(auto_now_add=True)
    # The ids of the site's calibrations then. A later one makes the sample out of date.
    calibrations = models.JSONField()
    scan_count = models.PositiveIntegerField()
    sources = models.JSONField()
    packed = models.BinaryField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Traffic sample {self.pk}"


class RadioMap(models.Model):
    """What a rule made of a site's sessions. It can always be built again from its `spec`."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="maps")
    sessions = models.ManyToManyField(Session, related_name="maps")
    # A `localization.map_spec.MapSpec` and its hash. Equal specs give equal maps, so each is built once.
    spec = models.JSONField()
    digest = models.CharField(max_length=64)
    rule = models.CharField(max_length=12, choices=Rule, default=Rule.CALIBRATIONS)
    # The id of the TrafficSample that it learned from. It outlives a dropped sample until another map answers.
    traffic = models.PositiveBigIntegerField(null=True)
    # Versions count within the site. A map that was built only to score a check has no number.
    number = models.PositiveIntegerField(null=True)
    reason = models.TextField(blank=True)
    # Empty unless the map answers, lately did, or is about to be needed again.
    file = models.FileField(upload_to="maps", blank=True)
    # The Point of each of the file's points, in its order.
    point_ids = models.JSONField()
    point_count = models.PositiveIntegerField()
    source_count = models.PositiveIntegerField()
    scan_count = models.PositiveIntegerField()
    last_scan_at = models.DateTimeField()
    # Corrections to confidence and radius, learnt from checks. They serve live answers and never scores.
    refinement = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    # When it last began to answer.
    activated_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["site", "digest"], name="one_map_per_recipe"),
            models.UniqueConstraint(fields=["site", "number"], name="one_map_per_number"),
        ]

    def __str__(self) -> str:
        if self.number:
            return f"Map {self.number}"
        day = self.last_scan_at.astimezone(self.site.zone)
        kind = "Calibrations" if self.rule == Rule.CALIBRATIONS else "Surveys"
        return f"{kind} up to {day.day} {day:%b %Y}"


class Basis(models.TextChoices):
    """The maps that each check is scored on. The last two make Figure 8 of the paper."""

    CURRENT = "current", "what the site's rule gave just before it"
    CALIBRATIONS = "calibrations", "the calibrations alone"
    BUSY = "busy", "the busy calibrations, on a site that has quiet ones too"


class Pairing(models.Model):
    """The map that a check is scored on."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="pairings")
    basis = models.CharField(max_length=12, choices=Basis)
    map = models.ForeignKey(RadioMap, models.CASCADE, related_name="pairings")
    # The check shares a visit with one of the map's calibrations, which flatters its score.
    alongside = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "basis"], name="one_map_per_basis")]

    def __str__(self) -> str:
        return f"{self.session} on {self.map}"


class Result(models.Model):
    """Anything that was worked out and could be again. Only `localization.results` reads and writes it."""

    # Null for a simulation that holds no site's data.
    site = models.ForeignKey(Site, models.CASCADE, null=True, related_name="results")
    kind = models.CharField(max_length=30)
    # What it is about, such as a session. By this, a page finds the last result while a newer one is on its way.
    subject = models.CharField(max_length=120, blank=True)
    # A hash of all that it was worked out from, and the `results.VERSION` that did so.
    key = models.CharField(max_length=64)
    version = models.PositiveSmallIntegerField()
    made_at = models.DateTimeField(auto_now=True)
    value = models.JSONField()
    # The largest column comes last, so that SQLite reads the others without walking through it.
    packed = models.BinaryField(default=bytes)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "kind", "subject"], name="one_result_per_subject")]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"
