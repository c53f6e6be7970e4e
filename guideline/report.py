"""What a scenario's finished parts add up to, for its page and for comparisons."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from guideline import floor_briefs, parts, plan_words, scenarios
from guideline.engine.brief import DRAWN
from guideline.engine.effort import STANDING, WALKED
from guideline.engine.floor_surveys import REPLAYS
from guideline.engine.survey_plans import NONE
from guideline.models import Scenario
from localization.engine.counts import DISTANCE
from localization.results import key_of

# A smaller gain would read as 0.00 m.
LEAST_GAIN_M = 0.005

Json = dict[str, Any]


class Report:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.brief, self.work = scenario, scenarios.brief_of(scenario), parts.Work(scenario)
        self.searching = any(parts.under_way(part) for part in self.work.unfinished if part.slot in scenarios.SEARCHES)
        self.replay = {slot: self.work.fresh(slot) for slot in REPLAYS}

    @cached_property
    def thin(self) -> str:
        """What to survey first, where the floor's scans are too few for a forecast."""
        found = self.work.fresh("forecast") or {}
        return plan_words.thin(found["thin"]) if "thin" in found else ""

    @cached_property
    def forecast(self) -> Json | None:
        """The forecast for the plan as it is drawn now, with its costs."""
        if (found := self.work.fresh("forecast")) is None or self.thin:
            return None
        if self.brief.former:
            found = self._former(found, len(found["points"])) | {"route": [], "route_m": 0}
        return self._costed(found) | {"reached": found["success"] >= self.brief.target, "work": plan_words.work(found)}

    @cached_property
    def points(self) -> list[list[Any]]:
        """Name, x, y and success. They stay on the plan while a change is being worked out."""
        return list(self.work.results.get("forecast", {}).get("points", []))

    @cached_property
    def curve(self) -> list[Json]:
        """Forecasts with the first so many of the added access points, and `beyond` them with more."""
        found = self.work.fresh("steps") or {}
        rows = [row | {"beyond": key == "beyond"} for key in ("steps", "beyond") for row in found.get(key, [])]
        return [self._costed(self._former(row, found["points"]) if self.brief.former else row) for row in rows]

    @cached_property
    def ways(self) -> list[Json]:
        """Other mixes of access points and survey that meet the target."""
        if self.brief.former:
            curves = (
                found for slot in self.work.parts if slot.startswith("wider") and (found := self.work.fresh(slot))
            )
            rows = [
                self._former(step | {"spacing_m": curve["spacing_m"]}, curve["points"])
                for curve in curves
                for step in [step for step in curve["steps"] if step["success"] >= self.brief.target][:1]
            ]
        else:
            own = {name: getattr(self.brief, name) for name in ("added", "walked", "spacing_m")}
            found = (self.work.fresh("mixes") or {}).get("ways", [])
            rows = [way | {"key": key_of(way)} for way in found if way["brief"] | own != way["brief"]]
        return [self._costed(row) | {"words": plan_words.survey(row)} for row in rows]

    @property
    def walking_reaches(self) -> float | None:
        """About the best success of any walked survey, where none meets the target."""
        found: float | None = (self.work.fresh("mixes") or {}).get("short", {}).get(WALKED)
        return found

    @property
    def gains(self) -> list[Json]:
        """What each added access point brings after those before it. `gain` is None where none shows."""
        if not self.curve:
            return []
        if self.brief.former:
            counts, rates = ([row[key] for row in self.curve] for key in ("added", "success"))
            after = np.interp(range(len(self.brief.added) + 1), counts, rates).tolist()
            gains = [(now - was if now > was else None, now) for was, now in pairwise(after)]
        else:
            errors = pairwise(self.work.results["steps"]["errors_m"])
            gains = [(was - now if was - now >= LEAST_GAIN_M else None, now) for was, now in errors]
        inside = self.brief.inside(self.brief.added) | self.brief.former
        numbered = [(number, *spot) for number, spot in enumerate(self.brief.added, 1) if inside[number - 1]]
        columns = ("number", "x", "y", "gain", "after")
        return [dict(zip(columns, spot + gain, strict=True)) for spot, gain in zip(numbered, gains, strict=True)]

    @property
    def enough(self) -> list[list[float]] | None:
        """The fewest of the drawn access points that would do, where that is fewer than all."""
        return (self.work.fresh("steps") or {}).get("enough")

    @property
    def outside(self) -> int:
        """The access points that are not counted, as they lie outside the outline."""
        drawn = self.brief.added + self.brief.existing
        return 0 if self.brief.former or not drawn else int((~self.brief.inside(drawn)).sum())

    @property
    def strayed(self) -> str:
        return plan_words.strayed(self.forecast or {})

    @property
    def rooms_advice(self) -> str:
        today = self.replay["weaknesses"]
        return plan_words.rooms(today, self.brief.target) if self.brief.rooms and today else ""

    @property
    def editor(self) -> Json:
        """What the plan on the page draws."""
        last, pairs = self.work.results.get("forecast", {}), (self.replay["weaknesses"] or {}).get("pairs", [])
        return {
            "revision": self.scenario.revision,
            "searching": self.searching,
            "drawing": {name: getattr(self.brief, name) for name in DRAWN},
            "points": self.points,
            "route": last.get("route", []),
            "field": last.get("field"),
            "error_scale_m": self.error_scale_m,
            "pairs": [pair for pair in pairs if pair["line"]],
        }

    @property
    def error_scale_m(self) -> float:
        """The mean error at the bad end of the plan's colours. It follows the target, so a drag does not shift it."""
        return self.brief.target_m if self.brief.measure == DISTANCE else 5.0

    @property
    def signature(self) -> str:
        """Changes whenever there is something new to show."""
        return f"{self.scenario.revision}-{len(self.work.parts)}-{len(self.work.unfinished)}"

    @property
    def short_only_by_ageing(self) -> bool:
        today = self.replay["weaknesses"]
        if not (today and self.curve and self.brief.months_ahead) or self.brief.spacing_m:
            return False
        return bool(self.curve[0]["success"] < self.brief.target <= today["success"])

    @property
    def untraced(self) -> bool:
        """The outline is still the picture's edge, so points may lie outside the building."""
        everywhere = self.brief.whole_floor or not self.brief.surveyed
        return everywhere and self.brief.outline == floor_briefs.picture_edge(self.scenario.floor)

    def _costed(self, found: Json) -> Json:
        last = self.work.results.get("forecast", {})
        simulated = bool(found["added"] or found["hours"]) or not self.brief.surveyed
        if self.brief.former and not simulated:
            basis = "replayed checks with simulated ageing" if last.get("months_ahead") else "replayed checks"
        elif tested := last.get("tested"):
            basis = f"{'simulated' if simulated else 'estimated'} from the floor’s {tested}"
            basis += ", with simulated ageing" * bool(last["months_ahead"])
        else:
            basis = "simulated"
        return found | {"cost": self.brief.cost(found["added"], found["hours"]), "simulated": simulated, "basis": basis}

    def _former(self, found: Json, points: int) -> Json:
        """A result of an earlier release, which knew no metres, and surveyed a floor again only for access points."""
        surveying = found["added"] or not self.brief.surveyed
        return found | {
            **dict.fromkeys(("mean_error_m", "low_m", "high_m")),
            "survey": STANDING if surveying else NONE,
            "as_before": False,
            "stops": points,
            "scans": self.brief.scans,
            "hours": self.brief.standing_hours(points, self.brief.scans) if surveying else 0.0,
        }
