"""A plan in the words of those who pay for it."""

from collections.abc import Mapping
from typing import Any

from guideline.engine.effort import WALKED
from guideline.engine.measured import FEWEST_SCANS, FEWEST_SPOTS
from guideline.engine.plan import FIRST_SPOTS
from guideline.engine.survey_plans import NONE
from surveys.formats.notes import counted

MANY_STRAYED = 0.15


def survey(found: Mapping[str, Any]) -> str:
    if found["survey"] == NONE:
        return "no new survey"
    if found["survey"] == WALKED:
        where = "the same ways as before" if found["as_before"] else f"lines {found['spacing_m']:g} m apart"
        return f"a survey walked along {where}"
    if found["as_before"]:
        return f"a new survey of the same {counted(found['stops'], 'point') if found['stops'] else 'places'}"
    return f"a survey of {counted(found['stops'], 'point')} {found['spacing_m']:g} m apart"


def work(found: Mapping[str, Any]) -> str:
    """All that has to be bought and done."""
    if not found["added"]:
        return "nothing new" if found["survey"] == NONE else f"{survey(found)} and no new access points"
    return f"{counted(found['added'], 'new access point')} and {survey(found)}"


def thin(found: Mapping[str, Any]) -> str:
    """Why nothing can be forecast, and what to do about it."""
    if found["lacks"] == "survey":
        spots = found["surveyed_spots"]
        has = f"covers only {counted(spots, 'spot')}" if spots else "has no scans with a position"
        return (
            f"Survey this floor first: its calibration {has}, too little for a forecast. "
            f"Scan at about {FIRST_SPOTS} spots all over it, and check them on another day."
        )
    scans, spots = counted(found["tested_scans"], "scan"), counted(found["tested_spots"], "spot")
    few = found["tested_scans"] < FEWEST_SCANS or found["tested_spots"] < FEWEST_SPOTS
    why = f"{scans} at {spots} cannot carry a forecast" if few else "its checks keep to one corner of the survey"
    return (
        f"Check this floor first: {why}. "
        f"Take a few scans at each of about {FIRST_SPOTS} spots all over it, and upload them as a check."
    )


def strayed(found: Mapping[str, Any]) -> str:
    share = found.get("strayed", 0)
    return f"{share:.0%} of the check scans were taken where nobody has surveyed. " * (share >= MANY_STRAYED)


def rooms(found: Mapping[str, Any], target: float) -> str:
    """What would help a floor of named rooms."""
    if found["success"] >= target:
        return "Nothing needs to be bought."
    if found["tested_places"] < found["places"] / 2:
        return f"Only {found['tested_places']} of {found['places']} rooms were checked. Check the others first."
    if not found["pairs"]:
        return "The mistakes are spread over many rooms. Survey them all again, moving about in each."
    first, second = found["pairs"][0]["points"]
    return (
        f"“{first}” and “{second}” are taken for each other. "
        "Merge them if the difference does not matter, or put an access point in one and survey both again."
    )
