import csv
import io
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from localization.tracking.models import Position
from localization.tracking.pages import history, words
from surveys.models.building import rename
from tests.corridor import corridor
from tests.localization.tracking.helpers import configure
from tests.surveying import upload

LIVE = "/sites/office/live"
PAGES = (LIVE, f"{LIVE}/devices", f"{LIVE}/occupancy")


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def history_of(client, name, **query):
    return client.get(f"{LIVE}/devices/history", {"name": name, **query})


def put(site, name, *steps):
    """Stores positions, each as (seconds ago, zone)."""
    device, now, floor = site.devices.get_or_create(name=name)[0], timezone.now(), site.floors.get()
    Position.objects.bulk_create(
        Position(device=device, floor=floor, time=now - timedelta(seconds=ago), zone=zone, x=1, y=0, radius_m=2)
        for ago, zone in steps
    )


def test_each_empty_state_says_what_comes_next(site, owner):
    def all_say(words, paths=PAGES):
        return all(words in owner.get(path).text for path in paths)

    assert all_say("Tracking is off") and all_say("/api/v1/sites/office/locate") and all_say("settings#id_tracking")
    configure(site, tracking="on")
    assert all_say("Upload a calibration</a>")
    upload(site, corridor())
    assert all_say("There are no zones", PAGES[2:])
    site.floors.get().zones.create(name="Hall", polygons=[[[[0, 0], [1, 0], [1, 1], [0, 0]]]])
    assert all_say("No device has been placed yet")
    now = owner.get(f"{LIVE}/now").json()
    assert (now["ever"], now["sentence"]) == (False, "No device is on the site now.")


def test_the_permission_opens_the_pages_and_robot_requests_never_show_devices(tracked, phones, teammate):
    phones.stand("Secret phone", "Lab")
    phones.post("Lobby", user="Ann", request="Tea")
    requests = teammate.get("/sites/office/robot-requests").text
    assert "Ann" in requests and "Secret" not in requests and LIVE not in requests
    assert teammate.get(f"{LIVE}/now").status_code == 403
    tracked.memberships.filter(user=teammate.user).update(sees_positions=True)
    assert LIVE in teammate.get("/sites/office/robot-requests").text
    response = teammate.get(f"{LIVE}/now")
    assert [device[0] for device in response.json()["devices"]] == ["Secret phone"]
    assert "no-store" in response["Cache-Control"]


def test_the_live_map_gets_last_positions_only_and_its_floor_once(tracked, phones, owner):
    phones.stand("A", "Lobby", 2)
    last = phones.stand("A", "Store", 6)["estimate"]
    first = owner.get(f"{LIVE}/now").json()
    assert first["devices"] == [["A", last["x"], last["y"], last["radius_m"], "East"]]
    assert first["sentence"] == "1 device is on the site now. The fullest zone here is East, with 1."
    assert owner.get(f"{LIVE}/now", {"version": first["version"]}).json()["ground"] is None
    tracked.floors.get().zones.filter(name="West").update(name="Left")
    zones = owner.get(f"{LIVE}/now", {"version": first["version"]}).json()["ground"]["zones"]
    assert [zone["name"] for zone in zones] == ["Left", "East"]
    rename(floor := tracked.floors.get(), "Ground")
    floor.save()
    assert owner.get(f"{LIVE}/now").json()["devices"] == first["devices"]
    assert not tracked.audit_entries.filter(event__contains="history").exists()


def test_more_devices_take_no_more_queries(phones, owner):
    def queries():
        # The first look stores what has come in.
        owner.get(f"{LIVE}/occupancy")
        with CaptureQueriesContext(connection) as made:
            for path in (f"{LIVE}/now?q=d&device=d0", *PAGES):
                owner.get(path)
        return len(made)

    phones.stand("d0", "Lab", 3)
    few = queries()
    for number in range(1, 12):
        phones.stand(f"d{number}", "Store")
    assert queries() == few


def test_search_finds_silent_devices_and_the_exact_name_first_but_nothing_expired(tracked, phones, owner):
    phones.stand("a cart", "Lab")
    put(tracked, "cart", (3600, "East"))
    put(tracked, "old cart", (8 * 86400, "East"))
    now = owner.get(f"{LIVE}/now", {"q": " CART", "device": "cart"}).json()
    assert now["found"] == [
        {"name": "cart", "place": "East (Floor 1), silent"},
        {"name": "a cart", "place": "West (Floor 1)"},
    ]
    assert now["chosen"]["silent"] and len(now["devices"]) == 1
    assert "old cart" not in owner.get(f"{LIVE}/devices").text
    assert history_of(owner, "old cart").url == f"{LIVE}/devices"


def test_stays_end_at_a_silence_but_not_where_a_still_devices_positions_were_thinned(tracked, owner):
    still = [(9000, "West"), (8600, "West"), (8200, "West"), (8190, "East"), (8180, "East")]
    put(tracked, "A", *still, (900, "East"), (500, "East"), (490, ""), (480, ""))
    stays = table(history_of(owner, "A", since="", csv="stays"))
    expected = [("West", 810), ("East", 10), ("East", 0), ("East", 10), ("", 10)]
    assert [(stay["zone"], float(stay["seconds"])) for stay in stays] == expected
    assert len(history_of(owner, "A").context["stays"]) == 3
    assert tracked.audit_entries.filter(event__startswith="Looked at the history").count() == 2


def test_a_long_history_is_thinned_for_the_replay_and_keeps_its_ends_and_silences(tracked, owner, monkeypatch):
    monkeypatch.setattr(history, "MOST_REPLAYED", 10)
    put(tracked, "A", *((ago, "West") for ago in (*range(1043, 1000, -1), *range(50, 0, -1))))
    page = history_of(owner, "A")
    track = page.context["replay"]["track"]
    seconds, (silence,) = track["seconds"], track["silences"]
    assert "one in 10" in page.text and len(seconds) < 15
    assert (round(seconds[-1] - seconds[0]), round(seconds[silence + 1] - seconds[silence])) == (1042, 951)
    monkeypatch.setattr(history, "MOST_READ", 50)
    page = history_of(owner, "A")
    assert "The span holds more" in page.text and page.context["replay"]["track"]["seconds"][-1] == seconds[-1]


def test_a_span_is_in_the_sites_time_and_a_wrong_one_is_explained(tracked, owner):
    configure(tracked, time_zone="Europe/Berlin")
    put(tracked, "A", (10, "West"))
    for typed in ("2024-10-27T02:30", "2024-10-27T00:30Z"):
        assert history_of(owner, "A", since=typed).context["form"].span[0].timestamp() == 1729989000
    assert "no position in this span" in history_of(owner, "A", until="2024-01-01T00:00").text
    for path in (f"{LIVE}/devices/history", f"{LIVE}/occupancy"):
        assert "later than" in owner.get(path, {"name": "A", "since": "2024-02-01", "until": "2024-01-01"}).text
        assert "Give a year" in owner.get(path, {"name": "A", "since": "0001-01-01"}).text
        assert "valid date" in owner.get(path, {"name": "A", "until": "noon"}).text


@pytest.mark.parametrize("name", ["..", "a/b ?c=1&d#e+%2F", "=1+1"])
def test_any_name_is_exported_as_text_and_deleted_once(tracked, phones, owner, name):
    phones.stand(name, "Lab", 2)
    phones.stand("Other", "Lab")
    query = urlencode({"name": name})
    assert [row["device"].lstrip("'") for row in table(owner.get(f"{LIVE}/devices/export?{query}"))] == [name] * 2
    assert b"\n=" not in owner.get(f"{LIVE}/devices/export?{query}").content
    assert "Nothing was deleted" in owner.post(f"{LIVE}/devices/delete?{query}", {"confirm": "no"}).text
    for said in ("Deleted 2 positions", "holds no position of that device"):
        assert said in owner.post(f"{LIVE}/devices/delete?{query}", {"confirm": "delete"}, follow=True).text
    assert [device[0] for device in owner.get(f"{LIVE}/now").json()["devices"]] == ["Other"]


@pytest.mark.parametrize("tracking", ["on", "counts"])
def test_occupancy_and_dwell_are_the_same_with_only_counts_and_name_no_device(tracked, phones, owner, tracking):
    configure(tracked, tracking=tracking)
    phones.stand("Secret 1", "Lobby", 3)
    phones.stand("Secret 1", "Store", 6)
    phones.stand("Secret 2", "Store")
    page = owner.get(f"{LIVE}/occupancy").text
    assert "2 devices are on the site" in page and "<strong>East</strong>, with 2" in page and "Secret" not in page
    east, west = table(owner.get(f"{LIVE}/occupancy?csv=zones"))
    assert (east["devices"], east["peak"], east["entries"], west["devices"], west["stays"]) == ("2", "2", "2", "0", "1")
    assert 15 <= float(west["mean_dwell_s"]) <= 30
    assert sum(int(row["entries"]) for row in table(owner.get(f"{LIVE}/occupancy?csv=occupancy-by-hour"))) == 3
    if tracking == "counts":
        now = owner.get(f"{LIVE}/now?q=S")
        assert now.json()["counts"] == [["East", 2]] and "Secret" not in now.text
        assert "only counts" in owner.get(f"{LIVE}/devices").text


def test_counts_outlast_a_zone_and_tracking_and_long_spans_go_by_day(tracked, owner):
    configure(tracked, tracking="off", time_zone="Asia/Kolkata")
    for day, hour, peak in ((1, 3, 2), (1, 20, 5), (2, 3, 4), (20, 3, 1)):
        tracked.floors.get().zone_hours.create(zone="<b>Old", hour=datetime(2024, 5, day, hour, tzinfo=UTC), peak=peak)
    page = owner.get(f"{LIVE}/occupancy?since=")
    assert "earlier counts" in page.text and "since renamed or deleted" in page.text and "<b>Old" not in page.text
    assert page.context["figures"][0].data[0]["z"] == [[2, 5, *[0] * 17, 1]]
    within_an_hour = owner.get(f"{LIVE}/occupancy?since=2024-05-01T09:00&until=2024-05-01T09:15&csv=zones")
    assert table(within_an_hour)[0]["peak"] == "2"


@given(st.floats(0, 1e7))
def test_a_duration_reads_back_to_within_its_last_unit(seconds):
    parts = words.duration(seconds).replace(",", "").split()
    read = sum(
        int(count) * {"s": 1, "min": 60, "h": 3600}[unit] for count, unit in zip(*[iter(parts)] * 2, strict=True)
    )
    assert abs(read - seconds) <= (0.5 if seconds < 89 else 30)
