"""The cheapest thing that brings one floor to the site's target, with no scenario."""

from dataclasses import asdict, replace
from typing import Any

from guideline import evidence, floor_briefs, plan_words
from guideline.engine import floor_surveys, plan
from guideline.engine.brief import PlanInputs
from guideline.engine.effort import STANDING, WALKED
from guideline.engine.progress import Progress, no_progress, within
from guideline.engine.survey_plans import NONE
from invrss_site.errors import InputError
from localization import results
from surveys.models import Floor

MEND = "mend"
NOTHING, SURVEY, ACCESS_POINTS, OUT_OF_REACH = "nothing", "survey", "access_points", "out_of_reach"
THIN, ROOMS = "thin", "rooms"

Json = dict[str, Any]


def mend(floor: Floor, progress: Progress = no_progress) -> Json:
    """Takes seconds, so call it in a job. It is kept until the floor, its scans or the prices change."""
    surveys = evidence.current(floor)
    brief = floor_briefs.with_fixtures(floor_briefs.for_floor(floor, surveyed=surveys is not None), floor)

    def work() -> Json:
        prices = {name: getattr(brief, name) for name in ("access_point_price", "hour_price")}
        empty = dict.fromkeys(("today", "after", "cost", "hours", "gained_m")) | {"added": 0, "tested": ""}
        try:
            found = _mend(replace(brief, added=[]), floor, surveys, progress)
        except InputError as error:
            found = {"kind": THIN, "sentence": f"This floor cannot be planned. {error}"}
        return {"goal": brief.goal_words, "target": brief.target, **prices, **empty, **found}

    return results.remembered(floor.site, MEND, floor.pk, results.key_of(asdict(brief), surveys), work)


def _mend(brief: PlanInputs, floor: Floor, surveys: Json | None, progress: Progress) -> Json:
    if surveys is None:
        return {"kind": THIN, "sentence": "Survey this floor first: it has no calibration."}
    brief.check()
    scans = evidence.load(floor, surveys)
    if brief.rooms:
        if not (today := floor_surveys.weaknesses(brief, scans, progress)):
            return {"kind": THIN, "sentence": "Check this floor first: take a few scans in each room on another day."}
        return {
            "kind": NOTHING if today["success"] >= brief.target else ROOMS,
            "sentence": plan_words.rooms(today, brief.target),
            "today": {"success": today["success"], "mean_error_m": None},
            "tested": "checks" if len(scans.checks) else "survey",
        }
    baseline = floor_surveys.baseline(brief, scans, within(progress, 0, 0.6))
    if "thin" in (today := plan.forecast(brief, baseline)):
        return {"kind": THIN, "sentence": plan_words.thin(today["thin"])}
    mixes = plan.mixes(brief, baseline, within(progress, 0.6, 1))
    best, walking = mixes["best"], mixes.get("short", {}).get(WALKED)
    kind = OUT_OF_REACH if not best["reached"] else ACCESS_POINTS if best["added"] else SURVEY
    kind = NOTHING if best["reached"] and best["survey"] == NONE else kind
    sentence = {
        NOTHING: "Nothing needs to be bought.",
        OUT_OF_REACH: f"The target is out of reach with up to {brief.most_added} new access points."
        + f" The nearest is {best['success']:.0%}, with {plan_words.work(best)}." * (best["survey"] != NONE),
    }.get(kind, f"It takes {plan_words.work(best)}.")
    if kind != NOTHING:
        sentence = plan_words.strayed(today) + sentence
    if walking and today["walked_before"] and best["survey"] == STANDING:
        sentence += f" Even a closer walk would reach only about {walking:.0%}."
    if today["tested"] == "survey":
        sentence += " That rests on the survey alone, so check the floor on another day first."
    return {
        "kind": kind,
        "sentence": sentence,
        "today": {name: today[name] for name in plan.FIGURES},
        "after": {name: best[name] for name in plan.FIGURES},
        "gained_m": max(today["mean_error_m"] - best["mean_error_m"], 0.0),
        "tested": today["tested"],
        "work": plan_words.work(best),
        **{name: best[name] for name in ("added", "survey", "hours", "cost")},
    }
