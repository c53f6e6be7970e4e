import numpy as np
import pytest

from guideline.engine import floor_surveys, geometry, propagation, replay, trials
from guideline.engine.brief import PlanInputs
from guideline.engine.floor_surveys import Surveys
from guideline.engine.goal import Goal
from guideline.engine.propagation import Channel, Disturbance
from guideline.engine.radios import group_sources
from localization.engine.locators import make_locator
from localization.engine.radio_map import build_map
from surveys import outlines
from surveys.scans import Scans

OUTLINE = geometry.rectangle(0, 0, 30, 12)
# The last point stands a hand's width from the first.
POINTS = np.concatenate([outlines.grid(OUTLINE, 6), [[3.1, 9]]])
RADIOS = 5
BRIEF = PlanInputs(OUTLINE.tolist(), surveyed=True, spacing_m=None)
LABELS = trials.simulated_labels(2 * RADIOS)


def survey(session, visit_db=3):
    """Each radio announces two sources."""
    rng = np.random.default_rng(session)
    levels = propagation.invariant_dbm(POINTS, geometry.even_grid(RADIOS, 30, 12), [], Channel(), 0)
    visit = np.repeat(levels + rng.normal(0, visit_db, levels.shape), 2, axis=1)
    scans = trials.as_scans(propagation.observe(visit, 20, Disturbance(noise_db=2), rng), POINTS)
    return scans.with_columns(session=session)


@pytest.fixture(scope="module")
def surveys():
    return Surveys(survey(0), Scans.concat([survey(number) for number in range(1, 6)])).bounded()


def test_sources_of_one_radio_are_one_access_point(surveys):
    assert sorted(group_sources(build_map(surveys.calibration))) == [LABELS[n : n + 2] for n in range(0, 10, 2)]


def test_the_users_groups_overrule_the_signals(surveys):
    known = {LABELS[0]: "Hall", LABELS[2]: "Hall", LABELS[4]: "East", LABELS[5]: "West"}
    groups = sorted(group_sources(build_map(surveys.calibration), known))
    assert groups == [LABELS[:4], [LABELS[4]], [LABELS[5]], LABELS[6:8], LABELS[8:]]


def test_fewer_access_points_locate_worse(surveys):
    found = floor_surveys.by_sources(BRIEF, surveys)
    fewest, *_, every = found["rows"]
    assert (found["access_points"], found["sources"]) == (5, 10)
    assert fewest["success"] < every["success"]
    assert fewest["low_m"] < fewest["mean_error_m"] < fewest["high_m"]
    assert fewest["mean_error_m"] > every["mean_error_m"]


def test_wider_spacing_is_judged_by_all_the_checks(surveys):
    (many, close), (few, wide) = (
        replay.wider_spacing(surveys.calibration, surveys.checks, metres, Goal(), "graded") for metres in (0, 10)
    )
    assert (many, few) == (11, 3)
    assert wide.success < close.success - 0.2
    assert wide.mean_error_m > close.mean_error_m + 2


def test_a_walk_is_thinned_by_the_positions_of_its_scans():
    walk = Scans.from_mappings([{"a": -50}] * 20, x=np.arange(20.0), y=0.0, point="one", walk="w", session=7)
    kept = replay.thinned(walk, 4)
    assert set(np.diff(kept.x)) == {4}
    assert (set(kept.point), set(kept.session)) == ({"one"}, {7})


def test_with_nothing_heard_the_centre_is_the_answer(surveys):
    found = replay.fewer_access_points(surveys.calibration, surveys.checks, [["gone"]], 1, Goal(), "graded")
    assert found.success == 0
    assert found.mean_error_m == pytest.approx(np.hypot(*(POINTS - POINTS.mean(axis=0)).T).mean())


def test_a_failure_is_replayed_on_the_unchanged_map(surveys):
    locator = make_locator(build_map(surveys.calibration))
    ((lost, further),) = replay.failure_costs(locator, surveys.checks, [LABELS[:2]], Goal(metres=2))
    without = surveys.checks.keep_sources([label not in LABELS[:2] for label in surveys.checks.sources])
    before, after = (trials.outcomes(locator, checks).error_m for checks in (surveys.checks, without))
    assert lost == pytest.approx(np.mean(before <= 2) - np.mean(after <= 2))
    assert further == pytest.approx(after.mean() - before.mean(), abs=1e-4)
    assert lost > 0


def test_two_points_at_one_spot_are_worth_merging():
    fingerprints = build_map(survey(0, 0.5))
    checks = Scans.concat([survey(number, 0.5) for number in range(1, 6)])
    worst = replay.confused_pairs(fingerprints, trials.outcomes(make_locator(fingerprints), checks))[0]
    assert (worst["points"], worst["merge"]) == (["0", "10"], True)


def test_long_surveys_are_sampled_evenly(surveys, monkeypatch):
    monkeypatch.setattr(floor_surveys, "MAX_CHECK_SCANS", 220)
    checks = surveys.bounded().checks
    assert len(checks) == 220
    assert np.ptp(np.bincount(checks.places()[1])) <= 2
