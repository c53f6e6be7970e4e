"""A simulated hall of 24 m by 12 m, with scenarios and surveys for it."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np

from guideline import scenarios
from guideline.engine.brief import PlanInputs
from surveys.scans import Scans
from tests.surveying import run_jobs

OUTLINE = [[0, 0], [24, 0], [24, 12], [0, 12]]
WALL = [12, 0, 12, 5, "brick"]
EXISTING, ADDED = [[1, 1], [23, 11], [12, 11]], [[1, 11], [23, 1]]
GRID = [(x, y) for x in np.arange(1.5, 24, 3) for y in np.arange(1.5, 12, 3)]
BETWEEN = np.random.default_rng(0).uniform((1, 1), (23, 11), (40, 2)).round(1)


def last_week():
    return datetime.now(UTC) - timedelta(7)


def scans_of(spots, days, radios=EXISTING, *, scans=10, names=None, **more):
    """Taken so many `days` after the plans were accepted, which also seeds the noise."""
    xy, start = np.repeat(spots, scans, axis=0), last_week().replace(tzinfo=None) + timedelta(days)
    distance = np.hypot(np.linalg.norm(xy[:, None] - np.array(radios), axis=2), 2)
    noise = np.random.default_rng(abs(days)).normal(0, 2.5, distance.shape)
    return Scans.from_matrix(
        np.rint(-35 - 30 * np.log10(distance) + noise),
        [f"02:00:00:00:{number:02x}:01" for number in range(len(radios))],
        time=np.datetime64(start, "ms") + np.arange(len(xy)) * np.timedelta64(5, "s"),
        point=np.repeat(names, scans) if names else "",
        floor="1",
        x=xy[:, 0],
        y=xy[:, 1],
        **more,
    )


def survey_of(floor, days, radios=EXISTING + ADDED, scans=10, most=None):
    """At the points that the sheet asks for."""
    points = list(floor.points.to_survey().order_by("x")[:most])
    return scans_of([(p.x, p.y) for p in points], days, radios, scans=scans, names=[p.name for p in points])


def draw(floor, name="Draft", **drawn):
    """A scenario with its forecast. On a floor with scans it starts from them."""
    floor.refresh_from_db()
    surveyed = floor.site.sessions.calibrations().exists()
    brief = PlanInputs(OUTLINE, surveyed=surveyed, spacing_m=6, scans=12, most_added=0)
    scenario = scenarios.create(floor, name, brief)
    scenarios.change(scenario, **({"added": []} | drawn))
    run_jobs()
    scenario.refresh_from_db()
    scenario.floor = floor
    return scenario


def words(response):
    return " ".join(re.sub(r"<script.*?</script>|<[^>]+>", "", response.text, flags=re.S).split())


def hidden(response):
    return dict(re.findall(r'type="hidden" name="(scenario|floor|plan)" value="(\w+)"', response.text))


def confirm(client, address):
    """Open a preview, and press its button."""
    return client.post(address, hidden(client.get(address)), follow=True)


def accept(client, scenario):
    assert "Accepted. " in confirm(client, f"{scenario.get_absolute_url()}/accept").text
    scenario.floor.refresh_from_db()


def undo(client, floor):
    assert "is undone" in confirm(client, f"{page_of(floor)}/installation/undo").text


def page_of(floor):
    return f"/sites/{floor.site.slug}/floors/{floor.pk}"


def contents(floor):
    floor.refresh_from_db()
    walls = sorted(floor.walls)
    return [walls, floor.outline, floor.survey_plan, *map(list, (floor.points.values(), floor.access_points.values()))]
