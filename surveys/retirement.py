"""Retiring points, and the scans that a plan outdates.

A retired point leaves the surveyors' lists at once. Its scans go on answering until its successor, the nearest point
that stays, has been calibrated again, so a new plan never leaves a hole in the map. Past checks keep their scores.
"""

from collections.abc import Callable, Collection
from functools import cached_property

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from scipy.spatial import KDTree

from surveys.models import AccessPoint, Floor, Point, Purpose, Scan, Session, Site

Shares = dict[Session, dict[int, float]]


def set_retired(floor: Floor, ids: Collection[int], retired: bool) -> None:
    """The caller then calls `appoint_successors` and `site_changed`."""
    chosen = floor.points.filter(pk__in=ids, retired_at__isnull=retired)
    chosen.update(retired_at=timezone.now() if retired else None, successor=None)


def still_answering(floor: Floor) -> list[Point]:
    """The retired points whose successor has not been calibrated since."""
    calibrated = Scan.objects.filter(
        point=OuterRef("successor"),
        session__purpose=Purpose.CALIBRATION,
        session__withdrawn=False,
        session__created_at__gt=OuterRef("retired_at"),
    )
    return list(floor.points.filter(~Exists(calibrated), retired_at__isnull=False, x__isnull=False))


def appoint_successors(floor: Floor) -> None:
    """Call it when points have come or gone."""
    waiting = still_answering(floor)
    if waiting and (staying := list(floor.points.to_survey().filter(x__isnull=False).values_list("pk", "x", "y"))):
        nearest = KDTree([each[1:] for each in staying]).query([(point.x, point.y) for point in waiting])[1]
        for point, row in zip(waiting, nearest, strict=True):
            point.successor_id = staying[row][0]
        Point.objects.bulk_update(waiting, ["successor"], batch_size=500)


class Outdating:
    """Which of a site's scans a newer calibration has made obsolete, under a plan that was accepted."""

    def __init__(self, site: Site, points_in: Callable[[Session], Collection[int]]) -> None:
        self.site, self.points_in = site, points_in

    @cached_property
    def _points(self) -> list[Point]:
        changed = Exists(AccessPoint.objects.filter(floor=OuterRef("floor"), new_since__isnull=False))
        points = Point.objects.filter(changed | Q(successor__isnull=False), floor__site=self.site)
        return list(points.only("floor", "retired_at", "successor"))

    @cached_property
    def _installations(self) -> list[AccessPoint]:
        return list(AccessPoint.objects.filter(floor__site=self.site, new_since__isnull=False))

    def trim(self, shares: Shares) -> Shares:
        """`shares` gives the points that a map would take from each session."""
        if not self._points:
            return shares
        calibrations = [session for session in shares if session.purpose == Purpose.CALIBRATION]
        outdated = {session: set[int]() for session in shares}
        for retired_at in {point.retired_at for point in self._points if point.retired_at}:
            anew = set[int]().union(*(self.points_in(each) for each in calibrations if each.created_at > retired_at))
            retired = (point for point in self._points if point.retired_at == retired_at)
            gone = {point.pk for point in retired if point.successor_id in anew and point.pk not in anew}
            for points in outdated.values():
                points |= gone
        # Pooled with newer scans, those that could not hear an access point would make it seem to come and go.
        for floor, since in {(each.floor_id, each.new_since) for each in self._installations if each.new_since}:
            anew = set[int]().union(*(shares[each] for each in calibrations if each.ended_at >= since))
            anew &= {point.pk for point in self._points if point.floor_id == floor}
            for session in shares:
                if session.ended_at < since:
                    outdated[session] |= anew
        return {each: {pk: shares[each][pk] for pk in shares[each].keys() - outdated[each]} for each in shares}
