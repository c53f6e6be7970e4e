"""Following a device, on simulated scans of a corridor."""

from functools import cache
from itertools import pairwise

import numpy as np
import orjson
import pytest
from django.core.management import call_command
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.engine.locators import make_locator
from localization.engine.names import METHODS, Settings
from localization.engine.radio_map import build_map
from localization.engine.tracking import AFRESH_AFTER_S, follow, motion, recent
from localization.engine.tracking.chart import among_sources
from localization.engine.tracking.following import COASTING_S
from localization.engine.tracking.places import hold
from localization.engine.tracking.replaying import devices_in, follow_all
from localization.engine.tracking.rewriting import rewrite
from localization.engine.whereabouts import Whereabouts
from surveys.places.floor_facts import FloorFacts
from surveys.places.zones import Area, ZoneMap
from surveys.scans import Scans
from tests.corridor import POINTS, SOURCES, corridor

PLAIN = Whereabouts({}, ZoneMap())
STRANGER = {"06:00:00:00:00:01": -50}
NONSENSE = dict(zip(SOURCES, [-20, -95] * 6, strict=True))


def upstairs(scans):
    return scans.rename_sources({name: name.replace("02:", "0a:", 1) for name in SOURCES}).with_columns(floor="2")


def survey(kind):
    scans = corridor()
    named = {"rooms": True, "mixed": scans.x >= 15}.get(kind, False)
    scans = scans.with_columns(x=np.where(named, np.nan, scans.x), y=np.where(named, np.nan, scans.y))
    return Scans.concat([scans, upstairs(scans)])


@cache
def locator(kind="positions", method="graded"):
    return make_locator(build_map(survey(kind)), method)


def at(point, count, noise=1.5):
    scans = corridor("2024-03-02", points=[point], scans=count, noise=noise)
    return [scans.mapping(row) for row in range(count)]


def above(scans):
    return [{name.replace("02:", "0a:", 1): dbm for name, dbm in scan.items()} for scan in scans]


class Device:
    def __init__(self, own=None, whereabouts=PLAIN):
        self.locator, self.whereabouts, self.state = own or locator(), whereabouts, None

    def send(self, scans, seconds=3.0):
        answers = [self.locator.locate([scan]) for scan in scans]
        for scan, answer in zip(scans, answers, strict=True):
            self.state = follow(self.state, seconds, [scan], answer, self.locator, self.whereabouts)
        return answers


def alone(scans, own=None, whereabouts=PLAIN):
    return [whereabouts.describe((own or locator()).locate([scan])) for scan in scans]


def field(answers, name):
    return [answer["estimate"][name] for answer in answers if answer["estimate"]]


def changes(values):
    return sum(first != second for first, second in pairwise(values))


def test_a_first_scan_and_one_after_a_long_gap_get_their_own_answer():
    device, scans = Device(), at("Lab", 5)
    assert device.send(scans)[:1] == alone(scans[:1])
    assert device.send(at("Store", 1), AFRESH_AFTER_S + 1) == alone(at("Store", 1))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["positions", "rooms", "mixed"])
def test_a_device_that_reappears_is_found_within_three_scans(kind, method):
    device = Device(locator(kind, method))
    for scans, floor, point in (
        (at("Lobby", 40), "1", "Lobby"),
        (at("Store", 40), "1", "Store"),
        (above(at("Store", 40)), "2", "Store"),
        (at("Kitchen", 40), "1", "Kitchen"),
    ):
        third = device.send(scans)[2]["estimate"]
        assert (third["floor"], third["point"]) == (floor, point)
        assert third["x"] is None or abs(third["x"] - 5 * POINTS.index(point)) < 2.5


def test_a_still_device_stays_in_its_room():
    scans = at("Lab", 60, noise=1.5)
    between = [{name: (dbm + other.get(name, dbm)) / 2 for name, dbm in scan.items()} for scan in scans
               for other in at("Office", 1, noise=0)]  # fmt: skip
    single = changes(field(alone(between, locator("rooms")), "point"))
    assert single >= 10
    assert changes(field(Device(locator("rooms")).send(between), "point")) <= single / 3


def test_a_device_on_a_border_keeps_its_zone_and_its_position_lies_in_it():
    scans = at("Lab", 80)
    border = float(np.median(field(Device().send(scans), "x"))) + 1e-4
    boxes = {"West": (-9, border), "East": (border, 40)}
    zones = ZoneMap(Area("1", name, [[[(a, -9), (b, -9), (b, 9), (a, 9)]]]) for name, (a, b) in boxes.items())
    sides = [x < border for x in field(Device().send(scans), "x")]
    answers = Device(whereabouts=Whereabouts({}, zones)).send(scans)
    assert changes(field(answers, "zone")) <= changes(sides) / 3
    assert field(answers, "zone") == ["West" if x < border else "East" for x in field(answers, "x")]


def test_one_doubtful_scan_does_not_change_the_floor():
    device = Device(whereabouts=Whereabouts({floor: FloorFacts() for floor in "12"}, ZoneMap()))
    # Each floor hears the other faintly, so the scans are alike.
    calibration = corridor()
    louder = Scans.from_matrix(calibration.matrix() + np.tile([2, -2], 6), SOURCES, **calibration.columns)
    device.locator = make_locator(build_map(Scans.concat([calibration, louder.with_columns(floor="2")])))
    scans = at("Lab", 11, noise=0.5)
    scans[8] = {name: dbm + (2, -2)[SOURCES.index(name) % 2] for name, dbm in scans[8].items()}
    assert changes(field(alone(scans, device.locator), "floor")) == 2
    answers = device.send(scans)
    assert set(field(answers, "floor")) == {"1"}
    assert answers[8]["status"] == "rescan"


def test_scans_that_fit_nowhere_get_a_doubted_position_for_a_while():
    device = Device()
    device.send(at("Lab", 5))
    assert alone([NONSENSE])[0]["reason"] == "poor_fit"
    assert [each["status"] for each in device.send([NONSENSE] * 2, COASTING_S * 0.6)] == ["rescan", "unknown"]


def test_a_scan_of_strangers_is_unknown_and_leaves_the_track():
    first, second, scans = Device(), Device(), at("Lab", 6, noise=3)
    first.send(scans[:5]), second.send(scans[:5])
    assert first.send([STRANGER], 1.0) == alone([STRANGER])
    assert first.send(scans[5:], 2.0) == second.send(scans[5:], 3.0)


def test_a_new_map_keeps_the_track_and_a_renamed_floor_starts_afresh():
    device, scans = Device(), at("Lab", 9)
    device.send(scans[:7])
    renumbered = Scans.concat([corridor(points=["Store"]).rename_sources({SOURCES[-1]: "00:aa"}), survey("positions")])
    device.locator = make_locator(build_map(renumbered))
    assert device.send(scans[7:8])[0]["estimate"]["x"] == pytest.approx(10, abs=1)
    device.locator = make_locator(build_map(corridor(floor="Ground")))
    assert device.send(scans[8:]) == alone(scans[8:], device.locator)


def test_a_sites_least_confidence_applies_to_tracked_answers():
    strict = make_locator(locator().fingerprints, settings=Settings(rescan_below=0.9999))
    assert {answer["status"] for answer in Device(strict).send(at("Lab", 5))} == {"rescan"}


def test_the_state_stays_small_whatever_is_heard():
    random, labels = np.random.default_rng(0), [f"ble:{number}" for number in range(900)]
    scans = Scans.from_matrix(random.integers(-90, -40, (8, 900)) * 1.0, labels, x=np.arange(8.0), y=0.0)
    device = Device(make_locator(build_map(scans), "radar"))
    device.send([scans.mapping(row) for row in range(8)])
    assert len(device.state) < 2000


@cache
def pool():
    noisy = [scan for point in POINTS for scan in at(point, 2, noise=5)]
    return [*noisy, *above(noisy[::3]), noisy[0] | above(noisy)[7], STRANGER, NONSENSE, {}, {SOURCES[3]: -60}]


ROWS = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(0, 20), st.sampled_from([0, 0.2, 3, 3, 3, 25, 500])), max_size=25
)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(ROWS, st.sampled_from(["positions", "rooms", "mixed"]), st.sampled_from(["graded", "graded", *METHODS]))
def test_answers_hang_together_and_use_no_later_scan_or_other_device(rows, kind, method):
    time = np.datetime64("2024-03-02", "ms") + np.cumsum([1e3 * row[2] for row in rows]).astype("timedelta64[ms]")
    scans = Scans.from_mappings([pool()[row[1]] for row in rows], device=[row[0] for row in rows], time=time)

    def answered(which):
        return follow_all(scans.take(which), devices_in(scans.take(which)), locator(kind, method), PLAIN)

    answers, half = answered(slice(None)), len(rows) // 2
    assert answered(slice(half)) == answers[:half]
    assert answered(scans.device == "a") == [each for each, row in zip(answers, rows, strict=True) if row[0] == "a"]
    for answer in answers:
        assert orjson.loads(orjson.dumps(answer)) == answer
        candidates, estimate = answer["candidates"], answer["estimate"]
        assert bool(estimate) == (answer["reason"] in (None, "low_confidence"))
        assert len({(each["floor"], each["point"]) for each in candidates}) == len(candidates) <= 5
        if estimate:
            assert (estimate["floor"], estimate["point"]) == (candidates[0]["floor"], candidates[0]["point"])
            assert (estimate["x"] is None) == (candidates[0]["x"] is None)
            assert (estimate["radius_m"] is None) == (estimate["x"] is None or method != "graded")
            assert estimate["radius_m"] != 0
            assert answer["confidence"] == candidates[0]["confidence"]
        if method == "graded":
            confidences = [each["confidence"] for each in candidates]
            assert confidences == sorted(confidences, reverse=True)
            assert 0 <= sum(confidences) <= 1.001


def test_rows_are_grouped_by_device_and_walk_and_ordered_by_time():
    def grouped(count, **columns):
        devices = devices_in(Scans.from_mappings([STRANGER] * count, **columns))
        return [(rows, gaps[1:].tolist()) for rows, gaps in devices]

    times = [f"2024-03-02T09:00:{second}" if second else "NaT" for second in ("", "20", "", "10", "20")]
    assert grouped(3) == [([0, 1, 2], [3, 3])]
    assert grouped(5, time=times) == [([3, 0, 1, 4, 2], [7, 3, 0, 3])]
    assert grouped(4, device=["a", "", "b", "a"]) == [([0, 3], [3]), ([2], [])]
    assert grouped(3, device="a", walk=["1", "1", "2"]) == [([0, 1], [3]), ([2], [])]


def test_the_command_answers_in_the_files_order(tmp_path, capsys):
    def table(name, head, rows):
        lines = [",".join([*head, *SOURCES])]
        lines += [",".join([*map(str, row), *(str(scan.get(each, "")) for each in SOURCES)]) for *row, scan in rows]
        (tmp_path / name).write_text("\n".join(lines))
        return str(tmp_path / name)

    scans, sent = corridor(), at("Lab", 5, noise=3)
    calibration = table("a.csv", ["x", "y"], [(scans.x[row], 0, scans.mapping(row)) for row in range(len(scans))])
    rows = [(f"2024-03-02T09:00:0{2 * row}", "cart" if row else "", scan) for row, scan in enumerate(sent)]

    def located(rows):
        call_command(
            "locate", "--track", "--calibration", calibration, "--scans", table("b.csv", ["time", "device"], rows)
        )
        return [orjson.loads(line) for line in capsys.readouterr().out.splitlines()]

    answers = located(rows)
    assert [each["tracked"] for each in answers] == [False, True, True, True, True]
    assert located(rows[::-1]) == answers[::-1]


def test_each_step_is_compiled_once_and_kept_on_disk():
    """Another type of argument would make a live call wait for the compiler."""
    steps = recent.remember, recent.joined, among_sources, hold, motion.notice, motion.move, rewrite
    for kind in "positions", "rooms", "mixed":
        strict = make_locator(locator(kind).fingerprints, settings=Settings(rescan_below=1))
        for own in strict, locator(kind, "radar"):
            Device(own).send([*at("Lab", 4), *pool()], 3)
    assert [len(step.signatures) for step in steps] == [1] * len(steps)
    assert all(step.stats.cache_path for step in steps)


def test_a_walker_that_outruns_its_errors_is_not_held_back():
    scans = [scan for point in (*POINTS, *POINTS[-2::-1]) for scan in at(point, 1)]
    assert field(Device().send(scans), "x") == pytest.approx(field(alone(scans), "x"), abs=0.05)


def test_tracking_claims_no_more_of_a_point_than_the_scan_did():
    scans = at("Lab", 30, noise=5)
    assert all(a["confidence"] <= b["confidence"] for a, b in zip(Device().send(scans), alone(scans), strict=True))
