"""The one choice of scans for a map: what each rule makes of a site's sessions, now or as of an earlier date."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import dropwhile

from django.db.models import Count, Q

from localization import results
from localization.engine.fading import Ages
from localization.map_spec import NO_POINT, MapPart, MapSpec
from localization.models import Clearance, MapChoice, Rule
from surveys.exclusions import excluded_sources
from surveys.models import Point, Purpose, Session, Site
from surveys.retirement import Outdating, Shares

COVERAGE, VERDICT = "coverage", "verdict"
# Surveys this close in time belong to one visit to the building.
SAME_VISIT = timedelta(hours=1)


def current_choice(site: Site) -> MapChoice:
    return site.map_choices.last() or MapChoice(site=site)


def is_check(session: Session) -> bool:
    return session.purpose == Purpose.CHECK


def same_visit(first: Session, second: Session) -> bool:
    near = first.started_at - SAME_VISIT <= second.ended_at and second.started_at - SAME_VISIT <= first.ended_at
    return first.dated and second.dated and near


def in_order(sessions: Iterable[Session]) -> list[Session]:
    """Oldest first. A session with no dates follows all that were imported before it."""
    began, latest = {}, datetime.min.replace(tzinfo=UTC)
    for session in sorted(sessions, key=lambda session: session.pk):
        began[session] = session.started_at if session.dated else latest
        latest = max(latest, began[session])
    return sorted(began, key=began.__getitem__)


class MapRules:
    """A site's sessions and sources as they are now."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.choice = current_choice(site)
        self.sessions = in_order(site.sessions.in_use().defer("warnings"))
        self.calibrations = [session for session in self.sessions if not is_check(session)]
        self._coverage: dict[int, dict[int, int]] = {}
        self._outdating = Outdating(site, self.coverage)

    def current(self, before: Session | None = None) -> MapSpec | None:
        """What the site's rule gives. A check from before every chosen session gets the calibrations of its date."""
        spec = self.apply(self.choice.rule, self.choice.sessions, before)
        return spec or (self.apply(Rule.CALIBRATIONS, before=before) if before else None)

    def apply(self, rule: str, only: Iterable[int] | None = None, before: Session | None = None) -> MapSpec | None:
        """A rule on all sessions or `only` some. With `before`, as of that check."""
        available = self.available(before)
        if only is not None:
            chosen = set(only)
            available = [session for session in available if session.pk in chosen]
        elif rule == Rule.CALIBRATIONS:
            available = [session for session in available if not is_check(session)]
        return self.spec(rule, available, before)

    def busy(self, before: Session) -> MapSpec | None:
        """The busy calibrations, on a site that has both kinds."""
        if len({session.quiet for session in self.calibrations}) < 2:
            return None
        return self.apply(Rule.CALIBRATIONS, (each.pk for each in self.calibrations if not each.quiet), before)

    def spec(self, rule: str, sessions: Sequence[Session], before: Session | None = None) -> MapSpec | None:
        """`sessions` come oldest first. None where they have no scan to give."""
        # A check may join a map, but the spots that no calibration has surveyed do not become its points.
        surveyed = self.points_of(self._calibrations_for(before)) - {NO_POINT}
        if rule == Rule.LEARNING:
            shares = self._fading(sessions, surveyed)
        else:
            shares = self._replacing(rule, sessions, surveyed)
        shares = self._outdating.trim(shares)
        used = [session for session in sessions if shares.get(session)]
        parts = [self._part(session, shares[session]) for session in used]
        return MapSpec(parts, self.excluded_in(used), self.aliases(before)) if parts else None

    def corrected(self, spec: MapSpec) -> MapSpec | None:
        """The same parts, with every correction, exclusion and withdrawal since."""
        now = {session.pk: session for session in self.sessions}
        parts = [replace(part, revision=now[part.session].revision) for part in spec.parts if part.session in now]
        excluded = self.excluded_in([now[part.session] for part in parts])
        return replace(spec, parts=parts, excluded=excluded) if parts else None

    def available(self, before: Session | None) -> list[Session]:
        """The sessions that a map for that one may hold. Checks from before the first calibration never count."""
        calibrations = set(self._calibrations_for(before))
        found = (
            session
            for session in self.sessions
            if (before is None or session.precedes(before) if is_check(session) else session in calibrations)
        )
        return list(dropwhile(is_check, found))

    def _calibrations_for(self, check: Session | None) -> list[Session]:
        if check is None:
            return self.calibrations
        earlier = [session for session in self.calibrations if session.precedes(check)]
        if not is_check(check):
            return earlier
        # Where each room was checked just after its calibration, no calibration has ended before the check.
        if beside := [each for each in self.calibrations if each not in earlier and same_visit(each, check)]:
            lacking = self.coverage(check).keys() - self.points_of(earlier)
            earlier += [each for each in beside if not earlier or lacking & self.coverage(each).keys()]
        if not earlier and self.calibrations:
            # With no dates to go by, a check imported ahead of every calibration is judged on the first one.
            first = min(self.calibrations, key=lambda session: session.pk)
            return [
                each for each in self.calibrations if each.batch == first.batch and not (each.dated and check.dated)
            ]
        return earlier

    def _usable(self, session: Session, surveyed: set[int]) -> dict[int, int]:
        coverage = self.coverage(session)
        return {point: coverage[point] for point in coverage.keys() & surveyed} if is_check(session) else coverage

    def _fading(self, sessions: Sequence[Session], surveyed: set[int]) -> Shares:
        """Pools all, and keeps less of each visit the more later ones its point has had."""
        ages, shares, sound = Ages(), Shares(), set[int]()
        for survey in _surveys(sessions, lambda session: session.pk if is_check(session) else session.batch):
            if len(sound) >= len(surveyed) and all(map(is_check, survey)) and not any(map(ages.share, surveyed)):
                continue
            visits = Counter[int]()
            for session in survey:
                usable, doubted = self._usable(session, surveyed), self.held_out(session)
                trusted = {point: count for point, count in usable.items() if point not in doubted}
                shares[session] = {point: share for point in trusted if (share := ages.share(point))}
                visits.update(trusted)
            # Nothing says that later scans with no point cover the same ground as earlier ones.
            del visits[NO_POINT]
            ages.count(visits)
            sound.update(visits)
        # A doubted calibration is still better than no scans of a point at all.
        for session in sessions:
            if not is_check(session):
                shares[session] |= dict.fromkeys(self.held_out(session) & self.coverage(session).keys() - sound, 1.0)
        return shares

    def _replacing(self, rule: str, sessions: Sequence[Session], surveyed: set[int]) -> Shares:
        """Later surveys replace earlier ones at their points. The paper's rule also prefers quiet scans."""
        paper = rule == Rule.CALIBRATIONS
        quiet = self.points_of([session for session in sessions if session.quiet and paper]) - {NO_POINT}
        shares, replaced = Shares(), set[int]()
        for survey in _surveys(sessions, lambda session: session.batch if paper else session.pk):
            for session in survey:
                points = self._usable(session, surveyed).keys() - replaced - (set() if session.quiet else quiet)
                shares[session] = dict.fromkeys(points, 1.0)
            if rule != Rule.POOLED and not (paper and survey[-1].pooled):
                replaced.update(*(shares[session].keys() - {NO_POINT} for session in survey))
        return shares

    def _part(self, session: Session, shares: Mapping[int, float]) -> MapPart:
        faded = defaultdict(list)
        for point in sorted(shares):
            if shares[point] < 1:
                faded[shares[point]].append(point)
        without = sorted(self.coverage(session).keys() - shares.keys())
        return MapPart(session.pk, session.revision, without, sorted(faded.items()))

    def coverage(self, session: Session) -> dict[int, int]:
        """The session's scans in use, by point."""

        def count() -> list[tuple[int, int]]:
            scans = session.scans.filter(Q(point__removed=False) | Q(point=None, x__isnull=False), excluded=False)
            return [(point or NO_POINT, scans) for point, scans in scans.values_list("point").annotate(Count("pk"))]

        if session.pk not in self._coverage:
            key = results.key_of(session.revision, session.scan_count)
            known, pairs = self._stored_coverage.get(str(session.pk), ("", []))
            pairs = pairs if known == key else results.keep(self.site, COVERAGE, session.pk, key, count()).value
            self._coverage[session.pk] = dict(pairs)
        return self._coverage[session.pk]

    @cached_property
    def _stored_coverage(self) -> dict[str, tuple[str, list[tuple[int, int]]]]:
        stored = results.of_kind(COVERAGE).filter(site=self.site).values_list("subject", "key", "value")
        return {subject: (key, value) for subject, key, value in stored}

    def points_of(self, sessions: Iterable[Session]) -> set[int]:
        return set[int]().union(*map(self.coverage, sessions))

    @cached_property
    def _floor_of(self) -> dict[int, int]:
        return dict(Point.objects.filter(floor__site=self.site).values_list("pk", "floor"))

    def shares_a_floor(self, check: Session, spec: MapSpec) -> bool:
        """Otherwise the check says nothing about the map: distances between two floors' plans mean nothing."""

        def floors(session: Session) -> set[int | None]:
            if NO_POINT in self.coverage(session):
                return set(session.scans.filter(floor__isnull=False).values_list("floor", flat=True).distinct())
            return set(map(self._floor_of.get, self.coverage(session)))

        own, mapped = floors(check), set(spec.session_ids)
        return any(own & floors(session) for session in self.sessions if session.pk in mapped)

    @cached_property
    def doubted(self) -> dict[int, list[int]]:
        """By session, the points whose scans its last verdict doubts. The pipeline puts in each new verdict's."""
        stored = results.of_kind(VERDICT).filter(site=self.site).values_list("subject", "value__doubted")
        return {int(subject): points for subject, points in stored}

    @cached_property
    def _cleared(self) -> dict[int, list[int]]:
        return dict(Clearance.objects.filter(session__site=self.site).values_list("session", "points"))

    def held_out(self, session: Session) -> set[int]:
        return set(self.doubted.get(session.pk, ())).difference(self._cleared.get(session.pk, ()))

    @cached_property
    def excluded(self) -> dict[int, str]:
        return {source.number: source.label for source in excluded_sources(self.site)}

    def excluded_in(self, sessions: Sequence[Session]) -> list[str]:
        """Only the sources that these heard, so that excluding another outdates nothing."""
        heard = set[int]().union(*(session.source_numbers for session in sessions)) if self.excluded else set()
        return sorted(self.excluded[number] for number in heard & self.excluded.keys())

    @cached_property
    def _replacements(self) -> list[tuple[str, str, Session | None]]:
        sources = self.site.sources.select_related("replaces", "replacement_seen_in").filter(replaces__isnull=False)
        return [
            (source.label, source.replaces.label, source.replacement_seen_in)
            for source in sources.defer("replacement_seen_in__source_numbers", "replacement_seen_in__warnings")
            if source.replaces and source.number not in self.excluded
        ]

    def aliases(self, before: Session | None) -> dict[str, str]:
        """Each replacement with the first source of its chain. A check knows only those seen before it."""
        older = {new: old for new, old, seen in self._replacements if not (before and seen) or seen.precedes(before)}
        aliases = {}
        for new, old in older.items():
            for _ in older:
                old = older.get(old, old)
            if old not in older:
                aliases[new] = old
        return aliases


def _surveys(sessions: Sequence[Session], survey_of: Callable[[Session], object]) -> list[list[Session]]:
    """Sessions that count as one survey, such as calibrations imported together. The latest survey comes first."""
    surveys: dict[object, list[Session]] = {}
    for session in sessions:
        # Moving a survey to the end each time orders them by their last session.
        surveys[survey_of(session)] = [*surveys.pop(survey_of(session), []), session]
    return list(reversed(surveys.values()))
