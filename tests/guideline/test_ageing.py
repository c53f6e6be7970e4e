from dataclasses import replace

import numpy as np
import pytest

from guideline.engine import ageing, floor_surveys, geometry, propagation, trials
from guideline.engine.brief import PlanInputs
from guideline.engine.floor_surveys import Surveys
from guideline.engine.propagation import Channel, Disturbance
from localization.engine.radio_map import build_map
from surveys import outlines

OUTLINE = geometry.rectangle(0, 0, 24, 16)
POINTS = outlines.grid(OUTLINE, 3)
LEVELS = propagation.invariant_dbm(POINTS, geometry.even_grid(12, 24, 16), [], Channel(), 0)
BRIEF = PlanInputs(OUTLINE.tolist(), surveyed=True, spacing_m=None)


def survey(day, shift_db=0, missed=0):
    """Every other source is `shift_db` stronger and the rest as much weaker."""
    levels = LEVELS + shift_db * (-1) ** np.arange(LEVELS.shape[1])
    disturbance = Disturbance(noise_db=2, visit_db=2, missed=missed)
    scans = trials.as_scans(propagation.observe(levels, 10, disturbance, np.random.default_rng(day)), POINTS)
    return scans.with_columns(session=day, time=np.datetime64("2024-01-01", "ms") + np.timedelta64(day, "D"))


def error_m(checks, months):
    return floor_surveys.baseline(replace(BRIEF, months_ahead=months), Surveys(survey(0), checks)).today.error_m.mean()


@pytest.mark.parametrize(("shift_db", "missed"), [(0, 0), (3, 0), (0, 0.3)])
def test_the_change_of_whole_sources_is_measured_without_the_luck_of_visits(shift_db, missed):
    found = ageing.change(build_map(survey(0)), survey(30, shift_db, missed))
    assert found.level == pytest.approx(shift_db**2, abs=1)
    assert found.hearing == pytest.approx(missed**2, abs=0.015)


def test_a_changing_floor_is_forecast_to_get_worse_and_a_steady_one_is_not():
    changing, steady = survey(10, 3, 0.2), survey(10)
    assert error_m(changing, 0) < error_m(changing, 1) < error_m(changing, 12)
    assert error_m(steady, 12) == pytest.approx(error_m(steady, 0), abs=0.08)


def test_levels_spread_by_the_stated_power_of_time():
    check = survey(30, 3)
    added = np.nanvar(ageing.aged(survey(0), check, 6).matrix() - check.matrix())
    assert added == pytest.approx(9 * ((212 / 30) ** ageing.GROWTH - 1), rel=0.2)


def test_a_check_from_long_before_the_calibration_has_aged_enough():
    check = survey(0, 3)
    assert np.array_equal(ageing.aged(survey(300), check, 6).dbm, check.dbm)


def test_the_spacing_chart_starts_at_the_surveys_own_spacing_and_agrees_with_the_forecast():
    check = survey(10, 3)
    first = floor_surveys.by_spacing(BRIEF, Surveys(survey(0), check))["rows"][0]
    assert (first["spacing_m"], first["mean_error_m"]) == (
        3,
        pytest.approx(error_m(check, BRIEF.months_ahead), abs=0.01),
    )


def test_scans_without_times_are_replayed_as_they_are():
    undated = survey(10, 3).with_columns(time=np.datetime64("NaT", "ms"))
    found = floor_surveys.baseline(BRIEF, Surveys(survey(0), undated))
    assert (found.months_ahead, found.today.error_m.mean()) == (0, error_m(undated, 0))
