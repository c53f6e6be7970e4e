import json

import numpy as np
import pytest

from benchmarks import planner_cases, planner_fit
from guideline.engine import geometry
from guideline.engine.effort import Effort
from guideline.engine.forecasters import NewFloor
from guideline.engine.goal import Goal
from guideline.engine.layout import FloorLayout
from guideline.engine.whole_site import listed_site, storeys
from invrss_site.errors import InputError
from surveys import outlines
from surveys.formats.points import read_positions
from tests.installation import Installation
from tests.needs import shared_path

OUTLINE = geometry.rectangle(0, 0, 40, 20)
GRID, SIX = outlines.grid(OUTLINE, 2), geometry.even_grid(6, 40, 20).round(2)


def rows(spots, floor="1", more=""):
    return "".join(f"{floor},{x},{y}{more}\n" for x, y in spots)


HEAD = "floor,x,y\n"
POINTS, RADIOS = HEAD + rows(GRID), HEAD + rows(SIX)


@pytest.fixture
def site(tmp_path):
    def read(points=POINTS, radios=RADIOS):
        for name, text in (("points.csv", points), ("radios.csv", radios)):
            (tmp_path / name).write_text(text)
        return listed_site(read_positions(tmp_path / "points.csv"), read_positions(tmp_path / "radios.csv"))

    return read


def error_m(site):
    return site.forecast().mean_error_m


def test_the_command_agrees_with_the_planner(site, tmp_path):
    invrss = Installation(tmp_path).invrss
    site(POINTS + rows(GRID, "9"))
    files = "--points", tmp_path / "points.csv", "--access-points", tmp_path / "radios.csv"
    done = invrss("forecast", *files, "--json")
    found = json.loads(done.stdout)
    planned = NewFloor(FloorLayout(OUTLINE), Goal(), Effort(2)).forecast(SIX)
    assert found["by_floor"]["1"] == pytest.approx(planned.mean_error_m, rel=0.05)
    assert found["low_m"] < found["mean_error_m"] < found["high_m"]
    assert "No access point is listed on floor 9" in done.stderr
    assert f"{found['mean_error_m']:.1f} m" in invrss("forecast", *files).stdout


def test_access_points_are_heard_through_storeys_but_not_from_other_buildings(site):
    own, above, far = (error_m(site(radios=RADIOS + rows(SIX + 1, floor))) for floor in ("F1", "2", "5"))
    assert own < above < far < error_m(site())
    head = "building,floor,x,y\n"
    apart = site(head + rows(GRID, "North,1"), head + rows(SIX, "North,1") + rows(SIX, "South,1"))
    assert error_m(apart) == pytest.approx(error_m(site()))


def test_radios_at_one_spot_are_one_box(site):
    head = "floor,x,y,frequency\n" + rows(SIX, more=",2412")
    two_bands, two_names = (site(radios=head + rows(SIX, more=more)) for more in (",5180", ",2412"))
    assert error_m(site(radios=RADIOS + rows(SIX + 0.5))) < error_m(two_bands) < error_m(two_names) == error_m(site())
    listed_twice = "floor,x,y,bssid\n1,5,5,02:00:00:00:00:0A\n1,5,5,02-00-00-00-00-0a\n"
    assert site(radios=listed_twice).boxes["1"].tolist() == [[5, 5, 1]]


def test_repeats_are_scans_and_the_order_of_rows_is_nothing(site):
    repeated = site(HEAD + rows(np.random.default_rng(0).permutation(np.tile(GRID, (10, 1)))))
    assert (repeated.scans, error_m(repeated)) == (10, error_m(site()))


def test_people_on_the_points_are_found_better_than_people_between_them(site):
    assert site().forecast(at_points=True).mean_error_m < 0.8 * error_m(site())


def test_the_points_show_how_they_were_taken(site):
    rng = np.random.default_rng(0)
    crowd = np.concatenate([rng.normal(SIX[0], 1, (300, 2)), geometry.scatter(OUTLINE, 100, rng)]).round(2)
    walked = "floor,x,y,walk\n" + rows(GRID, more=",a")
    kinds = [site(points).kind for points in (POINTS, HEAD + rows(crowd), walked)]
    assert kinds == ["standing", "crowdsourced", "walked"]


def test_a_spreadsheets_table_of_one_floor_reads_the_same(site):
    radios = "\ufeffY (cm);X (cm);Name\r\n" + "".join(f"{100 * y:.0f},0;{100 * x:.0f},0;Hall\r\n" for x, y in SIX)
    assert error_m(site(radios=radios)) == pytest.approx(error_m(site()))


@pytest.mark.parametrize(
    ("points", "radios", "cause"),
    [
        (POINTS, HEAD, "no points"),
        (POINTS, "name\nHall\n", "must name the columns"),
        (POINTS, RADIOS + "1,,\n", "row 8"),
        (POINTS, HEAD + rows(SIX + 5000), "from one origin"),
        (POINTS + rows(GRID, "2"), "x,y\n5,5\n", "give the floor"),
        (HEAD + "1,2,2\n1,2,2\n", RADIOS, "two different points"),
    ],
    ids=range(6),
)
def test_unusable_tables_are_refused_with_the_cause(site, points, radios, cause):
    with pytest.raises(InputError, match=cause):
        site(points, radios)


def test_floors_are_stacked_by_their_names():
    assert storeys(["F2", "B1", "Ground", "1", "-2"]) == {"-2": -2, "B1": -1, "Ground": 0, "1": 1, "F2": 2}


@pytest.mark.parametrize("share", [1, 0.5, 0.25])
def test_a_real_building_left_out_of_the_fit_is_forecast_as_access_points_go(share):
    shared_path("data")
    real = planner_cases.building("hcxy")
    met = planner_cases.trial(real, planner_cases.some(real, share, 2))
    assert met.site.forecast(planner_fit.without("hcxy")).mean_error_m == pytest.approx(met.error_m.mean(), rel=0.3)
