import time
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from invrss_site.errors import InputError
from localization.tracking import reading
from localization.tracking.connections import receivers, tags
from localization.tracking.connections.models import Listening
from localization.tracking.forgetting import expire, forget
from localization.tracking.models import Position
from localization.tracking.store import shared
from tests.corridor import POINTS, corridor
from tests.localization.tracking.helpers import API, configure
from tests.surveying import settle, upload
from tests.surveys.collection.test_tapping import Surveyor

PAGE, TAG, STRANGER = "/sites/office/receivers", "02:00:00:00:01:01", "02:00:00:00:01:02"
NAMES = [f"pi{number}" for number in range(12)]


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(receivers, "COPY_SECONDS", 0)
    monkeypatch.setattr(receivers, "_reported", {})


@pytest.fixture
def hear(site, keyed):
    """Each receiver reports the addresses at a point, and the window closes."""
    client, hours = keyed("locate"), iter(range(1000))

    def at(point, *addresses, close=True):
        day = np.datetime64("2024-04-01T00") + next(hours)
        scans = corridor(str(day), points=[point], scans=1)
        for source, level in scans.mapping(0).items():
            body = {"receiver": NAMES[int(source[-2:], 16) - 1], "heard": dict.fromkeys(addresses, level)}
            answer = client.post(f"{API}/locate/reports", body, "application/json").json()
        if close:
            receivers.close_window(site, 0)
        return answer["followed"]

    return at


@pytest.fixture
def calibrated(site):
    scans = corridor()
    rows = [
        {f"{NAMES[int(source[-2:], 16) - 1]}-wifi": level for source, level in scans.mapping(row).items()}
        for row in range(len(scans))
    ]
    upload(site, type(scans).from_mappings(rows, point=scans.point, floor="1", time=scans.time))
    configure(site, tracking="on")
    tags.list_tags(site, {TAG: "Wheelchair"}, "test")
    return site


def places(site):
    return {each["device"]: each["point"] for each in reading.devices(site)}


def test_a_tag_is_carried_to_the_points_and_then_followed(site, owner, hear):
    floor = site.floors.create(name="1")
    owner.post(PAGE, {"add": "", "tags": "02-00-00-00-01-01\tWheelchair"})
    assert hear("Lobby", f"ble:{TAG}") == 0, "tracking is off"
    for _ in range(2):
        owner.post(PAGE, {"lend": site.tags.get().pk})
    [offered] = owner.get(f"/sites/office/floors/{floor.pk}/sheet").context["scanners"]
    me = Surveyor(owner, floor).pair(scanner=offered.pk)
    for name in ("Lobby", "Lab", "Store"):
        me.tap(point=floor.points.create(name=name, x=5 * POINTS.index(name), y=0).pk, wanted=5)
        for _ in range(5):
            hear(name, f"ble:{TAG}", f"ble:{STRANGER}")
    scans = me.finish()
    assert list(scans.point) == ["Lobby"] * 5 + ["Lab"] * 5 + ["Store"] * 5 and "ble:pi0-bluetooth" in scans.sources
    settle()
    assert not Position.objects.exists()
    configure(site, tracking="on")
    hear("Lab", f"ble:{TAG}")
    assert places(site) == {"Wheelchair": "Lab"}


def test_passers_by_are_dropped_unless_the_admin_chooses_otherwise(calibrated, owner, hear):
    assert hear("Lab", TAG.upper(), STRANGER, close=False) == 1
    assert STRANGER.encode() not in b"".join(shared().take_gathered(calibrated.pk, 0))
    owner.post(PAGE, {"save": "", "follow_unlisted": "on"})
    assert "not listed from off to on" in calibrated.audit_entries.latest("pk").event
    hear("Store", TAG, STRANGER)
    assert places(calibrated) == {"Wheelchair": "Store", f"wifi-{STRANGER}": "Store"}
    hear("Lab", "02:00:00:00:01:03", close=False)
    owner.post(PAGE, {"save": ""})
    receivers.close_window(calibrated, 0)
    assert len(places(calibrated)) == 2


def test_counts_only_holds_no_address(calibrated, hear):
    Listening.objects.create(site=calibrated, follow_unlisted=True)
    configure(calibrated, tracking="counts")
    hear("Lab", TAG, STRANGER, close=False)
    assert b"02:00" not in b"".join(shared().take_gathered(calibrated.pk, 0))
    hear("Lab", TAG, STRANGER)
    assert {each["zone"]: each["devices"] for each in reading.occupancy(calibrated)}["Lab"] == 2
    assert places(calibrated) == {}


def test_a_tag_can_be_renamed_and_leaves_the_list_when_deleted_but_not_when_it_expires(calibrated, owner, hear):
    hear("Lab", TAG, close=False)
    owner.post(PAGE, {"add": "", "tags": f"{TAG}, Bed 4"})
    receivers.close_window(calibrated, 0)
    assert places(calibrated) == {"Bed 4": "Lab"}
    Position.objects.update(time=timezone.now() - timedelta(days=8))
    expire(calibrated)
    assert hear("Lab", TAG, close=False) == 1
    forget(calibrated, "Bed 4", "test")
    receivers.close_window(calibrated, 0)
    assert places(calibrated) == {} and not calibrated.tags.exists()
    assert not calibrated.audit_entries.filter(event__contains="Bed 4").exists()


def test_the_window_waits_and_follows_the_slowest_running_receiver(site, monkeypatch):
    now = time.time()
    for receiver, ago in (
        ("slow", 41),
        ("fast", 3),
        ("slow", 1),
        ("slow", 0.9),
        ("fast", 1),
        ("dead", 900),
        ("dead", 800),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(
                receivers, "time", type("Clock", (), {"time": lambda ago=ago: now - ago, "monotonic": time.monotonic})
            )
            receivers.report(site, receiver, {})
    receivers.close_window(site, 3600)
    assert not site.fixed_receivers.exists() and receivers.window_of(site) == receivers.SHORTEST_WINDOW_S
    receivers.close_window(site, 0)
    assert receivers.window_of(site) == pytest.approx(48)
    Listening.objects.create(site=site, window_s=10)
    assert receivers.window_of(site) == 10


@pytest.mark.parametrize(
    "body",
    [[], {"heard": {}}, {"receiver": "a\0", "heard": {}}, {"receiver": "a"}, {"receiver": "a", "heard": {TAG: "-60"}}],
)
def test_an_unsound_report_is_refused_with_its_field(keyed, body):
    response = keyed("locate").post(f"{API}/locate/reports", body, "application/json")
    assert response.status_code == 400 and response.json()["detail"].startswith(("receiver:", "heard:"))


def test_a_list_is_read_as_people_paste_it():
    pasted = f'\ufeff{TAG.upper()}\tBed 4\r\n\r\n"020000000102";"Cart, blue"\n'
    pasted += "ble:02-00-00-00-01-03\nwifi-02:00:00:00:01:04 Ann"
    assert tags.read_tags(pasted) == {
        TAG: "Bed 4",
        STRANGER: "Cart, blue",
        "02:00:00:00:01:03": "02:00:00:00:01:03",
        "02:00:00:00:01:04": "Ann",
    }
    for text, cause in (
        (f"Bed 4\t{TAG}", "Line 1 must begin"),
        (f"Bed4 {TAG}", "Line 1 must begin"),
        (f"{TAG} a\n{TAG} b", "second name"),
    ):
        with pytest.raises(InputError, match=cause):
            tags.read_tags(text)
