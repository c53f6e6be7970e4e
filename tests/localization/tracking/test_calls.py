import csv
import io
import time
from datetime import timedelta
from urllib.parse import quote

import pytest
from django.utils import timezone
from PIL import Image

from localization.tracking import feed, following, recording
from localization.tracking.models import Position
from localization.tracking.store import shared
from surveys import plans
from surveys.editor import floors
from tests.corridor import corridor
from tests.localization.tracking.helpers import API, Phones, configure
from tests.surveying import upload


@pytest.fixture
def read(keyed):
    client = keyed("track")
    return lambda path: client.get(API + path).json()["results"]


def zone_events(site):
    return [(each["type"], each["zone"]) for each in feed.after(site.pk, 0) if each["type"] != "position"]


def later(monkeypatch, seconds):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


def test_nothing_is_stored_while_tracking_is_off(site, keyed, read):
    upload(site, corridor())
    phones = Phones(keyed("locate"))
    assert phones.stand("cart", "Lab") == phones.post("Lab").json() | {"tracked": False}
    assert not shared().states(site.pk) and not feed.after(site.pk, 0)
    assert read("/devices") == [] and not Position.objects.exists()


def test_a_device_is_listed_counted_and_has_a_history_at_once(phones, read):
    phones.stand("cart", "Lobby", 2)
    answer = phones.stand("bed", "Store")
    assert answer["tracked"] and "tracked" not in phones.post("Lab").json()
    bed, cart = read("/devices")
    assert {name: bed[name] for name in answer["estimate"] if name in bed}.items() <= answer["estimate"].items()
    assert (bed["device"], bed["zone"], bed["present"], cart["zone"]) == ("bed", "East", True, "West")
    assert [each["device"] for each in read("/devices?search=AR")] == ["cart"]
    assert [each["point"] for each in read("/devices/cart/history")] == ["Lobby", "Lobby"]
    assert {each["zone"]: each["devices"] for each in read("/occupancy")} == {"East": 1, "West": 1}


def test_entering_leaving_and_going_silent_are_events_and_give_dwell_times(tracked, phones, read, monkeypatch):
    phones.stand("cart", "Lobby", 6)
    phones.stand("cart", "Store", 6)
    assert zone_events(tracked) == [("enter", "West"), ("leave", "West"), ("enter", "East")]
    later(monkeypatch, 301)
    assert {each["devices"] for each in read("/occupancy")} == {0}
    assert read("/devices")[0]["present"] is False
    recording.sweep(tracked)
    recording.sweep(tracked)
    assert zone_events(tracked) == [("leave", "East"), ("silent", "East")]
    east, west = read("/dwell")
    assert (east["entries"], east["stays"], west["entries"], west["stays"]) == (1, 1, 1, 1)
    assert 30 <= west["mean_dwell_s"] <= 40 and west["mean_dwell_s"] + east["mean_dwell_s"] == 55


def test_the_peak_is_the_most_devices_at_once(tracked, phones, read):
    for name in "abc":
        phones.post("Lobby", device=name)
    recording.sweep(tracked)
    assert [(each["zone"], each["entries"], each["peak"]) for each in read("/dwell")] == [("West", 3, 3)]


def test_a_late_scan_is_answered_on_its_own_and_moves_nothing(tracked, phones, read):
    phones.stand("cart", "Lobby", 3)
    cursor = feed.latest(tracked.pk)
    late = phones.post("Store", device="cart", time=(phones.clock - timedelta(seconds=7)).isoformat()).json()
    assert late["estimate"] == phones.post("Store").json()["estimate"]
    assert feed.after(tracked.pk, cursor) == [] and read("/devices")[0]["point"] == "Lobby"
    assert [each["point"] for each in read("/devices/cart/history")] == ["Lobby", "Store", "Lobby", "Lobby"]


def test_each_spelling_of_a_time_is_the_same_instant(tracked, phones, read):
    configure(tracked, time_zone="Asia/Tokyo")
    moment = phones.clock
    local = moment.astimezone(tracked.zone).replace(tzinfo=None)
    spellings = [moment.isoformat(), local.isoformat(), str(local), moment.timestamp(), int(moment.timestamp() * 1000)]
    for number, spelling in enumerate(spellings):
        phones.post("Lab", device=number, time=spelling)
    assert [each["time"] for each in read("/devices")] == [moment.isoformat()] * len(spellings)


def test_a_bad_device_or_time_is_refused_by_name(phones):
    tomorrow = (timezone.now() + timedelta(days=2)).isoformat()
    for field, values in {
        "device": ["x" * 101, "a\0b", "a\nb", ["cart"], {}, True, 1.5],
        "time": ["soon", "", tomorrow, "0001-01-01T00:00:00", "9999-12-31T23:59:59-12:00", 1e300, -5, [], True],
    }.items():
        for value in values:
            response = phones.post("Lab", **{"device": "cart", field: value})
            assert (response.status_code, list(response.json())) == (400, [field]), value


def test_pages_of_a_history_hold_each_position_once(phones, keyed, read):
    phones.stand("cart", "Lobby", 2)
    for point in ("Lobby", "Kitchen", "Lab", "Office", "Stairs"):
        phones.post(point, device="cart", time=phones.clock.isoformat())
    phones.stand("cart", "Store", 2)
    client, address, found = keyed("track"), f"{API}/devices/cart/history?limit=2", []
    while address:
        page = client.get(address).json()
        found, address = found + page["results"], page["next"]
    assert found == read("/devices/cart/history") and len(found) == 9


def test_any_name_stays_text(phones, keyed, read):
    name = '=cmd|"ward/3" <b>é+#?'
    phones.stand(name, "Lab")
    assert read(f"/devices/{quote(name, safe='')}/history")[0]["device"] == name
    table = keyed("track").get(f"{API}/devices/{quote(name, safe='')}/export").content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["device"], row["zone"], row["point"]) == (f"'{name}", "West", "Lab")


def test_a_renamed_floor_keeps_its_positions_and_counts(tracked, phones, read):
    phones.stand("cart", "Lobby")
    floors.save_floor(tracked.floors.get(), "Ground", None, None, "test")
    assert [(each["floor"], each["zone"]) for each in read("/devices")] == [("Ground", "West")]
    assert [(each["floor"], each["devices"]) for each in read("/occupancy")] == [("Ground", 0), ("Ground", 1)]


def test_positions_follow_a_corrected_scale(tracked, phones, read):
    Image.new("RGB", (40, 10)).save(picture := io.BytesIO(), "PNG")
    plans.set_plan(floor := tracked.floors.get(), picture.getvalue())
    floors.rescale(floor, (0, 0, 40, 10), "test")
    phones.stand("cart", "Store")
    [before] = read("/devices")
    floors.rescale(floor, (0, 0, 80, 20), "test", carry=True)
    assert read("/devices")[0]["x"] == pytest.approx(2 * before["x"]) != 0


def test_named_rooms_are_zones(site, keyed, read):
    upload(site, corridor().with_columns(x=float("nan"), y=float("nan")))
    configure(site, tracking="on")
    Phones(keyed("locate")).stand("cart", "Lab")
    counts = {each["zone"]: each["devices"] for each in read("/occupancy")}
    assert counts.pop("Lab") == 1 and set(counts.values()) == {0} and len(counts) == 5
    assert read("/devices")[0]["x"] is None


def test_devices_past_the_limit_are_answered_but_not_followed(phones, monkeypatch):
    monkeypatch.setattr(following, "MOST_LIVE_DEVICES", 2)
    assert [phones.stand(name, "Lab")["tracked"] for name in "abca"] == [True, True, False, True]
