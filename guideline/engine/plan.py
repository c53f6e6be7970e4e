"""The parts of a plan that forecast. Each stands alone, so that workers can share them, and each returns JSON."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import shapely

from guideline.engine.brief import PlanInputs, spots
from guideline.engine.floor_surveys import Baseline, spacing_of
from guideline.engine.forecasters import Forecast
from guideline.engine.measured import FEWEST_SPOTS
from guideline.engine.placement import Placer, Pulse, mounting_spots, spread_out
from guideline.engine.progress import Progress, no_progress
from guideline.engine.search import Mix, Search
from guideline.engine.survey_plans import Choice, PlannedFloor, SurveyPlan, length_of

RUNGS = 10
FURTHER = 4
FIRST_SPOTS = 3 * FEWEST_SPOTS
FIGURES = ("success", "low", "high", "mean_error_m", "low_m", "high_m")

Json = dict[str, Any]


def mixes(brief: PlanInputs, baseline: Baseline | None, progress: Progress = no_progress) -> Json:
    """The `best` mix that the brief's choices allow, and the `ways` that others would give. Each has its spots."""
    floor = PlannedFloor(brief, baseline)
    if floor.thin:
        return {"best": None, "ways": []}
    search = Search(brief, floor.after, _pulse(progress))
    kinds = [brief.walked]
    if "walked" in brief.open_choices:
        # A phone that gives a scan in 30 seconds cannot be walked with, but a floor that was walked had a better one.
        kinds = [False] if brief.throttled and not floor.was_walked else [False, True]
    allowed = [survey for walked in kinds for survey in floor.options(walked, brief.open_choices)]
    allowed = sorted(allowed, key=lambda survey: survey.hours) or [
        floor.planned(Choice.of(brief)._replace(resurvey=True))
    ]
    keeps_places = "spacing_m" in brief.open_choices or brief.spacing_m is None
    as_it_is = None
    if keeps_places and (none := floor.no_survey):
        as_it_is = Mix(none, spots([]), none.floor.forecast().success, 0.0)
    if as_it_is and as_it_is.success >= brief.target:
        return {"best": _mix(as_it_is, brief), "ways": []}
    best = search.cheapest(allowed)
    if as_it_is and as_it_is.success >= best.success:
        best = as_it_is
    standing, walked = floor.options(False), floor.options(True)
    ways = [search.cheapest(surveys) for surveys in (standing, walked) if surveys]
    ways += [search.fewest(sorted(standing + walked, key=lambda survey: survey.hours))] if ways else []
    distinct = {(mix.survey.choice, len(mix.added)): mix for mix in ways if mix.success >= brief.target}
    listed = [_mix(mix, brief) for mix in sorted(distinct.values(), key=lambda mix: mix.order)]
    short = {mix.survey.kind: mix.success for mix in ways[:-1] if mix.success < brief.target}
    return {"best": _mix(best, brief), "ways": listed, "short": short}


def next_best(brief: PlanInputs, baseline: Baseline | None, progress: Progress = no_progress) -> Json:
    """The brief's added access points, followed by the one that helps most."""
    floor, added = PlannedFloor(brief, baseline), brief.counted(brief.added)
    if floor.thin:
        return {"added": brief.added}
    placer = Placer(floor.after, mounting_spots(floor.after), added, _pulse(progress))
    return {"added": [*brief.added, *placer.spots[placer.greedy(1)].tolist()]}


def forecast(brief: PlanInputs, baseline: Baseline | None, progress: Progress = no_progress) -> Json:
    """With every added access point and the brief's survey: overall, over the floor, and in each zone."""
    floor, added = PlannedFloor(brief, baseline), brief.counted(brief.added)
    if floor.thin:
        return _thin(floor)
    survey = floor.planned(Choice.of(brief))
    found, judged = survey.floor.forecast(added), survey.floor.spots
    points = survey.points if survey.names else brief.off_walls(survey.points)
    names = survey.names or [f"P{number + 1}" for number in range(len(points))]
    zones = []
    for name, corners in brief.zones:
        if (inside := shapely.intersects_xy(shapely.Polygon(corners), judged)).any():
            success, error_m = (float(each[inside].mean()) for each in (found.success_by_spot, found.error_by_spot))
            zones.append({"name": name, "success": success, "mean_error_m": error_m})
    cells = np.column_stack([judged, found.error_by_spot, found.success_by_spot]).round(2).tolist()
    measured = baseline.today if baseline and floor.today else None
    return {
        "added": len(added),
        **_figures(found),
        **_survey(survey),
        "points": [[name, x, y, None] for name, (x, y) in zip(names, points.round(2).tolist(), strict=True)],
        "route": survey.route,
        "field": {"cell_m": survey.floor.cell_m, "cells": cells},
        "zones": sorted(zones, key=lambda zone: zone["success"]),
        "months_ahead": baseline.months_ahead if baseline and survey.floor is floor.today else 0,
        "heard": baseline.access_points if baseline else None,
        "tested": ("checks" if measured.checked else "survey") if measured else "",
        "walked_before": floor.was_walked,
        "strayed": measured.strayed if measured else 0.0,
        "covered": floor.evidence.covered if floor.evidence else None,
    }


def steps(brief: PlanInputs, baseline: Baseline | None, progress: Progress = no_progress) -> Json:
    """What each added access point gains, what a few more would, and how few of those that are there would do."""
    floor, added = PlannedFloor(brief, baseline), brief.counted(brief.added)
    if floor.thin:
        return {"steps": []}
    pulse, choice = _pulse(progress), Choice.of(brief)
    survey, bare = (floor.planned(choice._replace(resurvey=again)) for again in (True, brief.resurvey))
    placer = Placer(survey.floor, added, spots([]), pulse)
    errors = [placer.error(list(range(number))) for number in range(len(added) + 1)]
    further = Placer(survey.floor, mounting_spots(survey.floor), added, pulse)
    every = np.concatenate([added, further.spots[further.greedy(max(len(added) // 4, FURTHER))]])

    def step(number: int) -> Json:
        pulse()
        taken = survey if number else bare
        return {"added": number, "hours": taken.hours, **_figures(taken.floor.forecast(every[:number]))}

    rungs = np.unique(np.round(np.linspace(0, 1, RUNGS + 1) ** 1.5 * len(added)).astype(int)).tolist()
    return {
        "steps": list(map(step, rungs)),
        "beyond": list(map(step, sorted({(len(added) + len(every)) // 2, len(every)} - {len(added)}))),
        "errors_m": errors,
        "enough": None if baseline or len(added) else _enough_of_existing(brief, pulse),
    }


PARTS: dict[str, Callable[..., Json]] = {part.__name__: part for part in (mixes, next_best, forecast, steps)}


def _enough_of_existing(brief: PlanInputs, pulse: Pulse) -> list[list[float]] | None:
    """The fewest of the drawn access points that meet the target, if that is fewer than all."""
    there, floor = brief.building.existing, PlannedFloor(replace(brief, existing=[])).planned(Choice.of(brief)).floor
    placer = Placer(floor, there, spots([]), pulse, apart=False)

    def enough(number: int) -> bool:
        return floor.forecast(there[placer.greedy(number)]).success >= brief.target

    fewest = bisect_left(range(len(there)), True, key=enough)
    return there[placer.greedy(fewest)].tolist() if fewest < len(there) else None


def _thin(floor: PlannedFloor) -> Json:
    """What the scans lack, and spots spread over the floor at which to begin."""
    evidence, judged = floor.evidence, floor.after.spots
    if evidence and floor.thin == "survey":
        judged = np.concatenate([judged, evidence.unsurveyed])
    first = spread_out(judged, FIRST_SPOTS).round(2).tolist()
    counts = ("surveyed_spots", "tested_spots", "tested_scans")
    return {
        "thin": {"lacks": floor.thin, **{name: getattr(evidence, name, 0) for name in counts}},
        "points": [[f"Scan here ({number})", x, y, None] for number, (x, y) in enumerate(first, 1)],
    }


def _figures(found: Forecast) -> Json:
    return {name: getattr(found, name) for name in FIGURES}


def _survey(survey: SurveyPlan) -> Json:
    return {
        "survey": survey.kind,
        "as_before": survey.choice.spacing_m is None,
        "spacing_m": survey.choice.spacing_m or spacing_of(survey.points),
        "scans": survey.choice.scans,
        "stops": len(survey.points),
        "route_m": length_of(survey.route),
        "hours": survey.hours,
    }


def _mix(mix: Mix, brief: PlanInputs) -> Json:
    return {
        "added": len(mix.added),
        **_figures(mix.survey.floor.forecast(mix.added)),
        **_survey(mix.survey),
        "cost": mix.cost,
        "reached": mix.success >= brief.target,
        "brief": {"added": mix.added.tolist(), **mix.survey.choice._asdict()},
    }


def _pulse(progress: Progress) -> Pulse:
    """Nobody knows beforehand how many steps a search will take."""
    done = count()
    return lambda: progress(1 - 0.998 ** next(done))
