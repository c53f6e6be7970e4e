from dataclasses import replace

import numpy as np
import orjson
import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import traffic as benchmark
from localization.engine.evaluating import self_test
from localization.engine.locators import make_locator
from localization.engine.radio_map import build_map
from localization.engine.traffic.learning import learn, learned_map
from localization.engine.traffic.sample import EMPTY, Sample, take_in
from surveys.formats.writing import write_table
from surveys.scans import Scans
from tests.corridor import POINTS, SOURCES, corridor
from tests.needs import shared_path
from tests.traffic import HOTSPOT, NEW, refitted, with_source

CALIBRATION = corridor()
SURVEYED = build_map(CALIBRATION)


def only_new(scans):
    return scans.keep_sources(np.isin(scans.sources, list(NEW.values())))


def success(fingerprints, checks):
    return np.mean(make_locator(fingerprints).locate_all(checks).first_candidate == checks.places()[1])


def test_new_sources_alone_tell_the_points_afterwards():
    lesson = learn(SURVEYED, [refitted("2024-04-01"), refitted("2024-04-02")])
    assert {(each.source, each.shift_db) for each in lesson.sources} == {(label, None) for label in NEW.values()}
    learned, checks = learned_map(CALIBRATION, SURVEYED, lesson), only_new(refitted("2024-04-09"))
    assert success(SURVEYED, checks) == 0 and success(learned, checks) > 0.9
    assert learned.places == SURVEYED.places
    assert self_test(learned)[1].error_m.tolist() == self_test(SURVEYED)[1].error_m.tolist()


def test_drifted_levels_are_followed():
    traffic = corridor("2024-04-01", scans=30)
    weaker = np.isin(traffic.sources, SOURCES[3::5])
    lesson = learn(SURVEYED, [replace(traffic, dbm=traffic.dbm - 7 * weaker[traffic.source].astype(np.float32))])
    assert {each.source for each in lesson.sources} == set(SOURCES[3::5])
    assert all(-8 < each.shift_db < -4 for each in lesson.sources)
    maps = SURVEYED, learned_map(CALIBRATION, SURVEYED, lesson)
    before, after = ({row.source: row.mean for row in each.statistics(1)}[SOURCES[3]] for each in maps)
    assert after < before - 4


def harmless():
    rng, changed = np.random.default_rng(0), refitted("2024-04-01", scans=200)
    return {
        "unchanged": corridor("2024-04-01", scans=50),
        "another phone": corridor("2024-04-01", scans=50, offset=-8),
        "parked": refitted("2024-04-01", points=["Lab"], scans=500),
        "half of the site": refitted("2024-04-01", points=POINTS[:3]),
        "elsewhere": changed.rename_sources({label: f"far {label}" for label in changed.sources}),
        "random": replace(changed, dbm=rng.integers(-90, -35, len(changed.dbm)).astype(np.float32)),
        "shuffled": replace(changed, dbm=changed.dbm[np.lexsort((rng.random(len(changed.dbm)), changed.scan))]),
        "replayed": Scans.concat([refitted("2024-04-01", scans=1)] * 100),
        "made-up source": with_source(corridor("2024-04-01", scans=50), HOTSPOT, rng.integers(-90, -40, 300)),
        "nothing": Scans.from_mappings([{}]),
    }


@pytest.mark.parametrize("kind", harmless())
def test_traffic_that_shows_no_change_of_the_whole_area_leaves_the_map_as_it_is(kind):
    assert learned_map(CALIBRATION, SURVEYED, learn(SURVEYED, [harmless()[kind]] * 2)) is SURVEYED


def test_a_flood_at_one_point_takes_only_that_points_room():
    before = take_in(EMPTY, Sample.of(refitted("2024-04-01")), SURVEYED)
    after = take_in(before, Sample.of(refitted("2024-04-02", points=["Lab"], scans=3000)), SURVEYED)
    assert np.bincount(after.spot).tolist() == [20, 20, 100, 20, 20, 20]


def test_a_sample_holds_no_hotspot_and_is_the_same_whoever_sent_it_in_whatever_order():
    traffic = with_source(refitted("2024-04-01"), HOTSPOT, np.where(np.arange(120) % 3, np.nan, -30))
    backwards = traffic.take(slice(None, None, -1)).with_columns(device="Ana", point="Lab", time="2030-01-01")
    first, second = (take_in(EMPTY, Sample.of(each), SURVEYED) for each in (traffic, backwards))
    assert bytes(first) == bytes(second) == bytes(Sample.from_bytes(bytes(first)))
    assert len(first) > 100 and HOTSPOT not in first.scans.sources


@given(st.lists(st.dictionaries(st.sampled_from([*SOURCES, "é", "ble:1"]), st.integers(-127, 0)), max_size=30))
def test_any_scans_can_be_stored_and_learned_from(scans):
    sample = Sample.of(Scans.from_mappings(scans, session=1)).thinned(5, 40)
    assert len(sample) <= 5 and len(sample.scans.dbm) <= 40
    assert Sample.from_bytes(bytes(sample)).scans.signatures().tolist() == sample.signature.tolist()
    assert learn(SURVEYED, [Scans.from_mappings(scans)] * 2).learning == 0


def test_the_aged_library_gains_and_bad_traffic_costs_it_nothing():
    shared_path("data", "cases.json")
    library = next(benchmark.buildings())
    assert library.before * library.ratio() <= 1.30
    bad = [benchmark.months(2, 4, 6, kind="between"), *benchmark.parked(library), *benchmark.nonsense(library)]
    assert max(*map(library.ratio, bad), *(part.ratio() for part in benchmark.outside(library))) <= 1.03


@pytest.fixture
def run(tmp_path, capsys):
    def command(name, **files):
        for flag, scans in files.items():
            (tmp_path / f"{flag}.csv").write_bytes(write_table(scans))
        flags = [f"--{flag}={tmp_path / flag}.csv" for flag in files]
        call_command(name, *flags, *["--json"] * (name == "evaluate"))
        out, err = capsys.readouterr()
        return list(map(orjson.loads, out.splitlines())), err

    return command


def test_locate_learns_first_and_ignores_labels(run):
    mislabelled, asked = refitted("2024-04-01").with_columns(point="Lab", x=99.0), only_new(refitted("2024-04-09"))
    answers, said = run("locate", calibration=CALIBRATION, learn=mislabelled, scans=asked)
    assert np.mean([each["candidates"][0]["point"] for each in answers] == asked.point) > 0.9
    assert "Learned 4 new sources" in said


def test_evaluate_scores_no_scan_that_it_learned_from(run):
    traffic = refitted("2024-04-01")
    check = Scans.concat([traffic, refitted("2024-04-09", scans=5)])
    (figures,), said = run("evaluate", calibration=CALIBRATION, learn=traffic, check=check)
    assert figures["scans"] == 30 and "120 check scans that were learned from" in said
