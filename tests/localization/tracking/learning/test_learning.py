import numpy as np
import pytest
from django.utils import timezone

from invrss_site.jobs.services import enqueue
from localization import map_choices, scores
from localization.engine.traffic.sample import Sample
from localization.live import serving
from localization.live.models import SourceCount
from localization.map_builder import MapBuilder
from localization.map_files import read_map
from localization.map_spec import MapSpec
from localization.maps import active_map
from localization.models import TrafficSample, WaitingTraffic
from localization.tracking.learning import gathering, lessons, steps, waiting
from surveys import deleting
from surveys.editor import corrections
from surveys.exclusions import set_patterns
from tests.corridor import POINTS, corridor
from tests.localization.tracking.helpers import API, configure
from tests.surveying import run_jobs, settle, upload
from tests.traffic import NEW, refitted

PAGE, NEW_ONES = "/sites/office/maps/traffic", set(NEW.values())


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(serving, "RECHECK_SECONDS", 0)
    monkeypatch.setattr(gathering, "_held", {})
    monkeypatch.setattr(gathering, "HELD_SECONDS", 3600)


@pytest.fixture
def send(site, keyed):
    client = keyed("locate")

    def post(scans):
        bodies = ({"scans": [scans.mapping(at)], "device": "Zq phone"} for at in range(len(scans)))
        answers = [client.post(f"{API}/locate", body, "application/json").json() for body in bodies]
        gathering.hand_on(site.pk)
        return answers

    return post


def look():
    enqueue(steps.find_waiting_traffic)
    run_jobs(kind__in=["find_waiting_traffic", "learn_from_traffic", "refresh_site"])


def step(site, scans):
    """A day's traffic, by a shorter way than over HTTP."""
    waiting.add(site.pk, list(map(scans.mapping, range(len(scans)))), scans.places()[1])
    enqueue(steps.learn_from_traffic, site_id=site.pk)
    run_jobs(kind__in=["learn_from_traffic", "refresh_site"])


def known(site):
    return NEW_ONES & set(read_map(active_map(site)).sources)


@pytest.fixture
def learning(site, frozen):
    upload(site, corridor())
    configure(site, learn_from_traffic="true")
    return site


@pytest.fixture
def learned(learning):
    step(learning, refitted("2024-04-01"))
    assert known(learning) == NEW_ONES
    return learning


def test_nothing_is_kept_by_default(site, send, owner):
    upload(site, corridor())
    send(refitted("2024-04-01", scans=2))
    assert not WaitingTraffic.objects.exists()
    assert "does not learn from live scans" in owner.get(PAGE).text


def test_live_scans_teach_the_map_new_sources(learning, send, owner, keyed):
    assert "Nothing has been learned yet" in owner.get(PAGE).text
    send(refitted("2024-04-01", scans=12))
    look()
    asked = refitted("2024-04-09", scans=1)
    answers = send(asked.keep_sources(np.isin(asked.sources, list(NEW_ONES))))
    assert [each["candidates"][0]["point"] for each in answers] == POINTS
    page = owner.get(PAGE).text
    assert "Learned 4 new sources" in page and all(label in page for label in NEW_ONES)
    assert "learned from traffic" in owner.get("/sites/office/maps").text
    assert [each["learned_from_traffic"] for each in keyed("read").get(f"{API}/maps").json()["results"]] == [0, 1]


def test_a_flood_is_bounded_and_handed_on_by_itself(learning, monkeypatch, django_assert_num_queries):
    timers, flood = [], refitted("2024-04-01", points=["Lab"], scans=200)
    monkeypatch.setattr(gathering, "HELD_SECONDS", 0)
    monkeypatch.setattr(gathering.threading.Timer, "start", lambda timer: timers.append(timer))
    with django_assert_num_queries(0):
        for at in range(len(flood)):
            gathering.gather(learning, [flood.mapping(at)], {"estimate": {"floor": "1", "point": "Lab"}})
    (timer,) = timers
    timer.run()
    assert WaitingTraffic.objects.get().scan_count == gathering.SCANS_A_POINT
    waiting.add(learning.pk, list(map(flood.mapping, range(200))), [1] * 200)
    assert WaitingTraffic.objects.get().scan_count <= gathering.SCANS_A_POINT + waiting.MOST_SCANS_A_POINT


def test_a_process_that_is_overtaken_keeps_both_batches(learning, monkeypatch):
    scans, join = refitted("2024-04-01"), Sample.from_bytes

    def overtaken(packed):
        monkeypatch.setattr(Sample, "from_bytes", join)
        waiting.add(learning.pk, [scans.mapping(0)], [0])
        return join(packed)

    monkeypatch.setattr(Sample, "from_bytes", overtaken)
    waiting.add(learning.pk, [scans.mapping(1)], [0])
    assert WaitingTraffic.objects.get().scan_count == 2


def test_a_step_comes_once_a_day_and_old_traffic_expires(learned, send):
    send(refitted("2024-04-02", scans=12))
    look()
    assert learned.traffic_samples.count() == 1
    learned.traffic_samples.update(made_at=timezone.now() - steps.STEP_EVERY)
    look()
    assert learned.traffic_samples.count() == 2
    learned.traffic_samples.update(made_at=timezone.now() - steps.EXPIRES_AFTER)
    look()
    assert not learned.traffic_samples.exists() and not known(learned)


def test_steps_leave_history_alone_and_keep_little(learned):
    upload(learned, refitted("2024-04-20"), purpose="check")
    active_map(learned).source_counts.create(source="gone", vanished=True)
    scored = list(learned.results.filter(kind__in=[scores.SCORE, "verdict"]).values_list("pk", "made_at"))
    for day in range(2, lessons.KEPT_SAMPLES + 3):
        step(learned, refitted(f"2024-04-{day:02}"))
    assert list(learned.results.filter(kind__in=[scores.SCORE, "verdict"]).values_list("pk", "made_at")) == scored
    assert learned.traffic_samples.count() == lessons.KEPT_SAMPLES
    assert learned.maps.exclude(traffic=None).count() == 3
    assert SourceCount.objects.get(map=active_map(learned), vanished=True).source == "gone"


def test_a_map_is_built_again_the_same(learned):
    radio_map = active_map(learned)
    stored = read_map(radio_map)
    learned.maps.update(file="")
    again = MapBuilder(learned).built(MapSpec.from_json(radio_map.spec)).fingerprints
    assert np.array_equal(again.graded.entries, stored.graded.entries)


def test_a_later_check_shows_the_gain_without_the_scans_that_were_learned(learned, owner):
    learned.traffic_samples.update(made_at="2024-05-01T00:00Z")
    upload(learned, refitted("2024-04-20"), purpose="check")
    assert owner.get(PAGE).context["trials"] == []
    later = refitted("2024-05-02", noise=4)
    upload(learned, later.keep_sources(np.isin(later.sources, list(NEW_ONES))), purpose="check")
    replay = refitted("2024-04-01").with_columns(time=refitted("2024-05-03").time)
    upload(learned, replay, purpose="check")
    response = owner.get(PAGE)
    (trial,) = response.context["trials"]
    assert trial["with"] < trial["without"] / 3 and "lower</strong> with traffic" in response.text


def test_what_harms_the_checks_is_held_back_until_that_check_is_withdrawn(learned, owner):
    learned.traffic_samples.update(made_at="2024-05-01T00:00Z")
    # The new sources have since swapped places.
    swapped = dict(zip(NEW.values(), reversed(NEW.values()), strict=True))
    check = upload(learned, refitted("2024-05-02", noise=4).rename_sources(swapped), purpose="check")
    assert not known(learned) and "held back" in owner.get(PAGE).text
    corrections.set_withdrawn(check, True, "test")
    settle()
    assert known(learned)


def test_a_recalibration_starts_it_again_and_withdrawing_that_brings_it_back(learned, owner):
    session = upload(learned, corridor("2024-05-01"))
    assert not known(learned) and "since the latest calibration" in owner.get(PAGE).text
    corrections.set_withdrawn(session, True, "test")
    settle()
    assert known(learned)


def test_points_and_exclusions_are_followed(learned):
    points = learned.floors.get().points
    points.filter(name="Lab").update(name="Studio", x=11)
    points.filter(name="Store").update(removed=True)
    learned.sessions.update(revision=9)
    left_out = min(NEW_ONES)
    set_patterns(learned, f"*{left_out[-5:]}", "test")
    settle()
    fingerprints = read_map(active_map(learned))
    assert ("Studio", "1", 11, 0) in fingerprints.places and not {"Lab", "Store"} & set(fingerprints.point)
    assert known(learned) == NEW_ONES - {left_out}


def test_chosen_sessions_take_no_traffic(learned, owner):
    map_choices.roll_back(learned.maps.get(number=1), "test")
    settle()
    assert not known(learned) and "not in use" in owner.get(PAGE).text


def test_a_planner_drops_it_once(learned, owner, teammate):
    shown = learned.traffic_samples.get().pk
    assert teammate.post(PAGE, {"drop": shown}).status_code == 403
    assert "learned more since" in owner.post(PAGE, {"drop": shown - 1}, follow=True).text
    assert "Dropped." in owner.post(PAGE, {"drop": shown}, follow=True).text
    assert active_map(learned)
    assert "nothing has changed" in owner.post(PAGE, {"drop": shown}, follow=True).text
    assert "Only 0 scans are waiting" in owner.post(PAGE, follow=True).text
    settle()
    assert not known(learned) and not learned.maps.exclude(traffic=None).exists()


@pytest.mark.parametrize("way", ["turning it off", "deleting a session", "deleting the site"])
def test_all_of_it_goes(learned, way):
    check, scan = upload(learned, corridor("2024-03-08"), purpose="check"), refitted("2024-04-02").mapping(0)
    waiting.add(learned.pk, [scan], [0])
    if way == "deleting a session":
        deleting.delete_session(check, "test")
    else:
        configure(learned, learn_from_traffic="false") if "off" in way else deleting.delete_site(learned, "test")
        # A process may still hold scans from before.
        waiting.add(learned.pk, [scan], [0])
    settle()
    assert not TrafficSample.objects.exists() and not WaitingTraffic.objects.exists()
    assert not learned.maps.exclude(traffic=None).exists() and not learned.results.filter(kind__contains="traffic")
    assert way == "deleting the site" or not known(learned)
