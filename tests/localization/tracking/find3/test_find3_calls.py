"""The bodies and field names are those of FIND3's server and scanners."""

import logging
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from invrss_site.accounts.keys import create_key
from invrss_site.operations.logs import Formatter
from localization.tracking import reading
from localization.tracking.connections import receivers
from localization.tracking.find3.shapes import is_randomized, milliseconds
from localization.tracking.forgetting import forget
from localization.tracking.store import shared
from surveys.collection.pairing import new_code
from tests.corridor import corridor
from tests.localization.tracking.helpers import configure, scan_at
from tests.surveying import upload

READS = ["devices/{}", "location/{}/phone", "location_basic/{}/phone", "locations/{}", "by_location/{}"]


@pytest.fixture
def keys(site):
    shared().clear(-site.pk)
    return {scope: create_key(site, scope, "test") for scope in ("locate", "read", "survey", "track")}


def post(family, point="Lobby", path="/data", **changes):
    sensors = {"wifi": scan_at(point), "bluetooth": {}}
    body = {"f": family, "d": "phone", "l": "", "t": milliseconds(timezone.now()), "s": sensors} | changes
    response = Client(enforce_csrf_checks=True).post(path, body, "application/json")
    assert response.status_code == 200
    return response.json()


@pytest.fixture
def read(keys):
    def call(path):
        response = Client().get(f"/api/v1/{path.format(keys['track'])}")
        assert response.status_code == 200 and keys["track"] not in response.text
        return response.json()

    return call


def zones(site):
    return {row["device"]: row["zone"] for row in reading.devices(site)}


def test_a_scan_with_no_location_is_tracked_and_the_answer_tells_no_place(tracked, keys):
    scopes = ("locate", "survey", "track")
    for scope in scopes:
        assert post(keys[scope], d=scope) == {"success": True, "message": "Tracked."}
    assert zones(tracked) == dict.fromkeys(scopes, "West")
    assert tracked.sessions.count() == 1 and tracked.scanners.get().name == "survey"


def test_a_scan_with_a_location_a_code_or_a_read_key_is_not_tracked(tracked, keys, owner, rf):
    request = rf.get("/")
    request.user = owner.user
    assert post(keys["survey"], l="lobby")["message"].startswith("Stored")
    assert post(new_code(tracked, request)[1])["message"].startswith("Not stored")
    assert "scope" in post(keys["read"])["message"] and "scope" in post(keys["locate"], l="lobby")["message"]
    assert zones(tracked) == {}


def test_a_scanner_that_a_sheet_is_using_is_not_tracked(tracked, keys, owner):
    post(keys["survey"], l="lobby")
    tracked.tap_surveys.create(scanner=tracked.scanners.get(), surveyor=owner.user, purpose="calibration")
    assert post(keys["survey"], "Store")["message"].startswith("Sent to the survey sheet")
    assert zones(tracked) == {}


def test_while_tracking_is_off_nothing_is_kept_of_a_phone(tracked, keys, read):
    configure(tracked, tracking="off")
    answer = post(keys["locate"])
    assert not answer["success"] and "Tracking is off" in answer["message"]
    assert not tracked.scanners.filter(name="phone").exists()
    assert not any(shared().after(feed_id, 0, 1) for feed_id in (tracked.pk, -tracked.pk))
    assert [read(path)["success"] for path in READS] == [False] * len(READS)


def test_a_wrong_clock_is_replaced_by_the_servers(tracked, keys):
    for stamp in (1520424248897, 2_400_000_000_000, 5000, None):
        post(keys["locate"], d=str(stamp), t=stamp)
    assert [abs(row["time"] - timezone.now()) < timedelta(hours=1) for row in reading.devices(tracked)] == [True] * 4


def test_a_scan_that_cannot_be_tracked_is_refused_with_the_cause(tracked, keys):
    for changes in ({"d": ""}, {"s": {"wifi": {}}}, {"s": None}, {"t": "now"}):
        answer = post(keys["locate"], **changes)
        assert answer["success"] is False and answer["message"] and zones(tracked) == {}


def test_the_first_finds_calls_track_and_learn(tracked, keys):
    heard = [{"mac": mac, "rssi": int(dbm)} for mac, dbm in scan_at("Store").items()]
    body = {"group": keys["survey"], "username": "zack", "location": "store", "wifi-fingerprint": heard}
    assert post(None, path="/learn", **body)["message"].startswith("Stored")
    assert zones(tracked) == {} and post(None, path="/track", **body)["success"]
    assert zones(tracked) == {"zack": "East"}
    assert not post(None, path="/track", **body | {"wifi-fingerprint": [1]})["success"]


def test_the_reading_calls_have_find3s_shapes(tracked, keys, read):
    now = milliseconds(timezone.now())
    for device, point, ago in (("phone", "Lobby", 180_000), ("phone", "Lobby", 0), ("cart", "Store", 3_600_000)):
        post(keys["locate"], point, d=device, t=now - ago)
    assert read("devices/{}") == {"success": True, "message": "got devices", "devices": ["cart", "phone"]}

    one = read("location/{}/Phone")
    sensors = {"t": now, "f": "office", "d": "phone", "l": "", "s": {"wifi": {}, "bluetooth": {}}, "gps": {}}
    guess, analysis = one["analysis"]["guesses"][0], one["analysis"]
    assert one["sensors"] == sensors and guess["location"] == "West" and 0.5 < guess["probability"] <= 1
    assert analysis["location_names"][analysis["predictions"][0]["locations"][0]] == "West"
    assert read("locations/{}")["locations"][1] == {"device": "phone", "sensors": sensors, "prediction": guess}
    basic = read("location_basic/{}/phone")["data"]
    assert (basic["loc"], basic["prob"], basic["seen"] < 600) == ("West", guess["probability"], True)
    assert read("location/{}/nobody")["success"] is False

    east, west = read("by_location/{}")["locations"]
    assert (east["location"], east["total"], west["location"]) == ("East", 1, "West")
    [listed] = west["devices"]
    assert " ".join(sorted(listed)) == "active_mins device first_seen num_scanners probability randomized timestamp"
    assert (listed["active_mins"], listed["timestamp"][-1]) == (3, "Z")
    for query, places in (("history=30", ["West"]), ("active_mins=2", ["West"]), ("probability=1.1", [])):
        assert [each["location"] for each in read("by_location/{}?" + query)["locations"]] == places


def test_made_up_addresses_can_be_left_out(tracked, keys, read):
    names = {"wifi-da:a1:19:00:00:01": True, "60:57:18:3d:b8:14": False, "phone": False}
    assert {name: is_randomized(name) for name in names} == names
    for name in names:
        post(keys["locate"], d=name)
    assert [read("by_location/{}" + query)["locations"][0]["total"] for query in ("", "?randomized=0")] == [3, 2]


def test_rooms_learned_by_name_come_back_by_name(site, keys, read):
    upload(site, corridor().with_columns(x=float("nan"), y=float("nan")))
    configure(site, tracking="on")
    guesses = post(keys["locate"], "Lab", "/classify")["analysis"]["guesses"]
    assert guesses[0]["location"] == "Lab" and len({each["location"] for each in guesses}) == len(guesses) > 1
    assert read("location/{}/phone")["analysis"]["guesses"] == guesses[:1]
    elsewhere = post(keys["locate"], path="/classify", d="other", s={"wifi": {"0a:00:00:00:00:09": -40}})
    assert elsewhere["analysis"]["is_unknown"]
    assert not post(keys["survey"], path="/classify")["success"]


def test_only_a_track_key_reads_and_no_family_reaches_the_log(tracked, keys):
    post(keys["locate"])
    for family, status in ((keys["locate"], 403), (keys["survey"], 403), ("office", 401), ("abcd-efgh", 401)):
        for path in READS:
            response = Client().get(address := f"/api/v1/{path.format(family)}")
            assert (response.status_code, response.json()["success"]) == (status, False) and "West" not in response.text
            assert family not in Formatter().format(logging.makeLogRecord({"msg": f"GET {address} {status}"}))


def test_the_key_may_travel_in_a_header_with_the_sites_slug_as_the_family(tracked, keys, keyed):
    post(keys["locate"])
    assert keyed("track").get("/api/v1/devices/office").json()["devices"] == ["phone"]
    refused = [("track", "elsewhere"), ("read", "office")]
    assert [keyed(scope).get(f"/api/v1/devices/{slug}").status_code for scope, slug in refused] == [404, 403]


def test_a_forgotten_device_leaves_no_scanner_or_receipt(tracked, keys, read):
    post(keys["survey"])
    forget(tracked, "phone", "test")
    assert not tracked.scanners.exists() and not shared().after(-tracked.pk, 0, 1)
    assert read("devices/{}")["devices"] == []


def test_a_passive_scanner_reports_to_the_receivers(tracked, keys):
    tracked.tags.create(address="60:57:18:3d:b8:14", device="wheelchair")
    receivers.drop_copy(tracked.pk)
    heard = {"wifi": {"70:00:00:00:00:01": -60}, "bluetooth": {"60:57:18:3D:B8:14": -70, "other": "loud"}}
    assert post(keys["locate"], path="/passive", d="pi-1", s=heard)["message"] == "Following 1 of the 2 devices heard."
    receivers.close_window(tracked, 0)
    assert tracked.fixed_receivers.get().name == "pi-1"
    assert not post(keys["read"], path="/passive", d="pi-1", s=heard)["success"]
