"""What was measured on a floor after a plan was carried out, in the measure of the plan's forecast."""

from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, QuerySet

from guideline.engine.brief import PlanInputs
from guideline.models import Acceptance
from invrss_site.accounts import audit
from invrss_site.accounts.sites import lock_site
from invrss_site.errors import InputError
from localization import results, scores
from localization.engine.counts import POINT, ZONE, Rows
from localization.engine.names import DEFAULT_METHOD
from localization.engine.positions import Positions
from localization.models import Pairing
from surveys.changes import site_changed
from surveys.models import Scan, Session
from surveys.places.stored import site_areas
from surveys.places.zones import ZoneMap

CHECKS_SHOWN = 5


@dataclass(frozen=True)
class Measurement:
    """One check, on the map that the site had just before it."""

    check: Session
    scans: int
    success: float
    mean_error_m: float | None
    share_at_points: float
    alongside: bool
    # How many of the plan's points that map had from the new survey, and how many retired ones it still held.
    surveyed_points: int
    retired_points: int


class PlanOutcome:
    def __init__(self, acceptance: Acceptance) -> None:
        self.acceptance, self.floor, self.forecast = acceptance, acceptance.floor, acceptance.forecast
        self.brief = PlanInputs.from_json(acceptance.brief)
        self.replaced_by = self.floor.acceptances.filter(pk__gt=acceptance.pk).first()
        self.needs_survey = bool(acceptance.hours)

    @cached_property
    def _on_floor(self) -> QuerySet[Session]:
        scans = Scan.objects.filter(session=OuterRef("pk"), floor=self.floor, excluded=False)
        return self.floor.site.sessions.in_use().filter(Exists(scans)).defer("source_numbers", "warnings")

    @cached_property
    def sessions(self) -> list[Session]:
        """Those since the plan, and before the next one."""
        found = self._on_floor
        if start := self.acceptance.counts_from:
            found = found.filter(ended_at__gte=start)
        if self.replaced_by:
            found = found.filter(ended_at__lt=self.replaced_by.counts_from or self.replaced_by.accepted_at)
        return list(found)

    @property
    def calibrations(self) -> list[Session]:
        return [session for session in self.sessions if session.purpose == "calibration"]

    @cached_property
    def backdated(self) -> list[Session]:
        """Uploaded since the plan and later than all before them, but dated before it was accepted."""
        if self.replaced_by or (start := self.acceptance.counts_from) is None:
            return []
        accepted_at = self.acceptance.accepted_at
        latest = self._on_floor.filter(created_at__lt=accepted_at).aggregate(end=Max("ended_at"))["end"]
        found = self._on_floor.filter(created_at__gte=accepted_at, ended_at__lt=start)
        return list(found.filter(started_at__gt=latest) if latest else found)

    @cached_property
    def measurements(self) -> list[Measurement]:
        """The latest first. A check on a map from before the new survey says nothing about the plan."""
        found: list[Measurement] = []
        for pairing in reversed(scores.pairings(self.floor.site)):
            if len(found) < CHECKS_SHOWN and pairing.session in self.sessions and (row := self._measure(pairing)):
                found.append(row)
        return found

    @cached_property
    def _retired(self) -> set[int]:
        retired = self.floor.points.filter(retired_at__isnull=False).values_list("pk", flat=True)
        return set(retired).difference(self.acceptance.points)

    def _measure(self, pairing: Pairing) -> Measurement | None:
        renewed = list(pairing.map.sessions.filter(pk__in=[each.pk for each in self.calibrations]))
        stored = results.find(self.floor.site, scores.POSITIONS, scores.subject_of(pairing, DEFAULT_METHOD))
        if stored is None or (self.needs_survey and not renewed):
            return None
        positions = Positions.join([stored.packed]).on(self.floor.pk)
        positions, met = self._judged(positions)
        if not len(positions):
            return None
        errors, visited = positions.measured().error_m, Scan.objects.filter(session__in=renewed, excluded=False)
        return Measurement(
            pairing.session,
            len(positions),
            float(met.mean()),
            float(errors.mean()) if len(errors) else None,
            float((positions.rows["mapped"] & (positions.rows["walked"] == 0)).mean()),
            pairing.alongside,
            len(set(visited.values_list("point", flat=True).distinct()).intersection(self.acceptance.points)),
            len(self._retired.intersection(pairing.map.point_ids)),
        )

    def _judged(self, positions: Positions) -> tuple[Positions, Rows]:
        """The scans that the plan's measure counts, and whether each met it. The site's own may be another."""
        if self.brief.measure == POINT:
            positions = positions.take(positions.rows["mapped"])
            return positions, positions.rows["named"] == positions.rows["point"]
        positions = positions.measured()
        if self.brief.measure != ZONE:
            return positions, positions.right_floor & (positions.error_m <= self.brief.target_m)
        zones = ZoneMap(site_areas(self.floor.site))
        true, found = (zones.zones_at(self.floor.name, *xy.T) for xy in (positions.xy, positions.found))
        return positions.take(true != ""), (positions.right_floor & (true == found))[true != ""]


@transaction.atomic
def count_backdated(acceptance: Acceptance, actor: object) -> None:
    """For work that was done before anyone pressed Accept, or scanned by a clock that was wrong."""
    lock_site(acceptance.floor.site)
    acceptance = Acceptance.objects.get(pk=acceptance.pk)
    floor, sessions = acceptance.floor, PlanOutcome(acceptance).backdated
    if not sessions:
        raise InputError("No survey is left that is dated before the plan was accepted.")
    start = min(session.started_at for session in sessions)
    floor.access_points.filter(new_since__gt=start).update(new_since=start)
    if "since" in floor.survey_plan:
        floor.survey_plan["since"] = start.isoformat()
        floor.save(update_fields=["survey_plan"])
    acceptance.counts_from = start
    acceptance.save(update_fields=["counts_from"])
    audit.record(floor.site, actor, f"Counted surveys from {start:%Y-%m-%d} towards the plan “{acceptance}”")
    site_changed(floor.site)
