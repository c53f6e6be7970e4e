"""Turns specs into radio maps during one job, building each only if its file cannot be read."""

from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from localization.engine.map_file import MapFileError
from localization.engine.radio_map import Fingerprints, build_map
from localization.engine.traffic.learning import Lesson, find_lesson, learned_map
from localization.map_files import delete_file, read_map, write_map
from localization.map_spec import MapSpec, point_ids
from localization.models import RadioMap
from surveys.models import Site

# A check is scored on up to three maps, and the next check on two of the same.
KEPT_IN_MEMORY = 3


@dataclass
class BuiltMap:
    fingerprints: Fingerprints
    # The Point of each of the map's points, or None where it has none.
    point_ids: list[int | None]
    from_file: bool = False


class MapBuilder:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._built: dict[str, BuiltMap] = {}
        self._lessons: dict[str, Lesson] = {}

    def built(self, spec: MapSpec) -> BuiltMap:
        """Raises `InputError` where every scan or every source has been excluded."""
        built = self._built.pop(spec.digest, None)
        while len(self._built) >= KEPT_IN_MEMORY:
            del self._built[next(iter(self._built))]
        self._built[spec.digest] = built = built or self._read(spec) or self._build(spec)
        return built

    def _read(self, spec: MapSpec) -> BuiltMap | None:
        if stored := self.site.maps.defer("spec").filter(digest=spec.digest).exclude(file="").first():
            with suppress(MapFileError):
                return BuiltMap(read_map(stored), stored.point_ids, from_file=True)
        return None

    def _build(self, spec: MapSpec) -> BuiltMap:
        if spec.traffic:
            fingerprints = learned_map(spec.scans(), self.built(spec.surveyed).fingerprints, self.lesson(spec))
        else:
            fingerprints = build_map(spec.scans(), aliases=spec.aliases)
        return BuiltMap(fingerprints, list(map(point_ids(self.site.pk).get, fingerprints.point_index)))

    def lesson(self, spec: MapSpec) -> Lesson:
        """What the spec's traffic adds to its surveys."""
        assert spec.traffic
        if spec.digest not in self._lessons:
            surveyed = self.built(spec.surveyed).fingerprints
            self._lessons = {spec.digest: find_lesson(surveyed, spec.traffic.load().scans)}
        return self._lessons[spec.digest]

    def row(self, spec: MapSpec, rule: str) -> RadioMap:
        if stored := self.site.maps.defer("spec", "point_ids").filter(digest=spec.digest).first():
            return stored
        sessions = self.site.sessions.filter(pk__in=spec.session_ids)
        described = self._described(spec) | sessions.aggregate(last_scan_at=Max("ended_at"))
        if spec.traffic:
            described["traffic"] = spec.traffic.sample
        with transaction.atomic():
            radio_map = self.site.maps.create(spec=spec.to_json(), digest=spec.digest, rule=rule, **described)
            radio_map.sessions.set(sessions)
        return radio_map

    def with_file(self, spec: MapSpec, rule: str) -> RadioMap:
        """The map's row, with a sound file."""
        radio_map, built = self.row(spec, rule), self.built(spec)
        if not built.from_file:
            damaged, name = radio_map.file.name, write_map(built.fingerprints)
            self.site.maps.filter(pk=radio_map.pk).update(file=name, **self._described(spec))
            radio_map.file, built.from_file = name, True
            if damaged:
                delete_file(damaged)
        return radio_map

    def _described(self, spec: MapSpec) -> dict[str, object]:
        built = self.built(spec)
        return {
            "point_ids": built.point_ids,
            "point_count": len(built.point_ids),
            "source_count": len(built.fingerprints.sources),
            "scan_count": int(built.fingerprints.scan_counts.sum()),
        }
