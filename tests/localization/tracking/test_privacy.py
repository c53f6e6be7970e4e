import subprocess
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from invrss_site import erasing
from invrss_site.accounts.access import Action, visit_site
from invrss_site.jobs.services import enqueue
from localization.tracking import feed, forgetting, recording
from localization.tracking.models import Device, Position
from localization.tracking.store import shared
from localization.tracking.tasks import expire_positions
from tests.invrss_site.test_deleting import left
from tests.localization.tracking.helpers import API, Phones, configure
from tests.surveying import run_jobs

NAME = "Zq private phone"


@pytest.fixture(autouse=True)
def patient(monkeypatch, settings, tmp_path):
    monkeypatch.setattr(erasing, "LOCK_SECONDS", erasing.JOB_LOCK_SECONDS)
    settings.MEDIA_ROOT = tmp_path


def is_anywhere(site, name=NAME):
    files = subprocess.run(["cat", "/dev/null", *settings.DATA_DIR.glob("tracking.*")], capture_output=True).stdout
    live = repr((shared().states(site.pk), feed.logged(site.pk, 0)))
    return bool(left(name)) or name.encode() in files or name in live


def expire():
    enqueue(expire_positions)
    run_jobs()


@pytest.fixture
def followed(tracked, phones):
    """The device has recorded positions, and one that is still in the feed."""
    phones.stand(NAME, "Lobby", 2)
    phones.stand("cart", "Store")
    recording.record(tracked)
    phones.stand(NAME, "Lobby")
    assert is_anywhere(tracked)
    yield tracked
    # Other tests look for the name in the same file.
    shared().clear(tracked.pk)
    shared().erase()


def test_a_deleted_device_leaves_no_byte_and_others_stay(followed, keyed):
    client = keyed("track")
    client.get(f"{API}/devices/{NAME}/history")
    client.get(f"{API}/devices/{NAME}/export")
    assert client.delete(f"{API}/devices/{NAME}").json() == {"detail": "Deleted 3 positions of one device."}
    assert client.delete(f"{API}/devices/{NAME}").status_code == 404
    assert client.get(f"{API}/devices/{NAME}/history").status_code == 404
    assert [each["device"] for each in client.get(f"{API}/devices").json()["results"]] == ["cart"]
    assert not is_anywhere(followed)
    assert followed.audit_entries.filter(event="Exported the history of a device that has been deleted").exists()


def test_the_delete_command_takes_a_devices_positions_too(followed, capsys):
    call_command("delete", "--site", "office", "--device", NAME, "--yes")
    assert "Its 3 tracked positions" in capsys.readouterr().out
    assert not is_anywhere(followed) and Position.objects.count() == 1


def test_a_deleted_site_leaves_no_device(followed):
    call_command("delete", "--site", "office", "--yes")
    assert not is_anywhere(followed)


@pytest.mark.parametrize("mode", ["off", "counts"])
def test_leaving_tracking_deletes_every_position(followed, mode):
    configure(followed, tracking=mode)
    assert not is_anywhere(followed) and not Device.objects.exists()


def test_positions_go_when_their_time_is_up(followed, keyed):
    Position.objects.filter(device__name=NAME).update(time=timezone.now() - timedelta(days=7, minutes=1))
    Position.objects.filter(device__name="cart").update(time=timezone.now() - timedelta(days=6, hours=23))
    shared().clear(followed.pk)
    client = keyed("track")
    assert [each["device"] for each in client.get(f"{API}/devices").json()["results"]] == ["cart"]
    assert client.get(f"{API}/devices/{NAME}/history").status_code == 404
    expire()
    assert not is_anywhere(followed) and Position.objects.count() == 1
    configure(followed, keep_positions_days=2)
    expire()
    assert not Device.objects.exists()


def test_a_scan_that_is_older_than_the_limit_is_not_kept(tracked, phones):
    phones.clock -= timedelta(days=8)
    assert phones.stand("cart", "Lab")["tracked"]
    recording.record(tracked)
    assert not Device.objects.exists()


def test_a_still_device_keeps_a_position_every_five_minutes_and_its_last(tracked, phones, monkeypatch):
    monkeypatch.setattr(forgetting, "PART_ROWS", 20)
    start = phones.clock = phones.clock - timedelta(hours=2)
    phones.stand("cart", "Lab", 70)
    recording.record(tracked)
    assert Position.objects.count() == 70
    expire()
    assert [(each.time - start).total_seconds() for each in Position.objects.order_by("time")] == [5, 305, 350]


def test_a_site_can_keep_only_counts(tracked, phones, keyed):
    configure(tracked, tracking="counts")
    assert phones.stand(NAME, "Lobby", 2)["tracked"]
    client = keyed("track")
    assert [each["devices"] for each in client.get(f"{API}/occupancy").json()["results"]] == [0, 1]
    assert [each["entries"] for each in client.get(f"{API}/dwell").json()["results"]] == [1]
    assert client.get(f"{API}/devices").json() == {"results": []}
    [event] = feed.after(tracked.pk, 0)
    assert (event["type"], event["zone"], event["device"], event["x"]) == ("enter", "West", None, None)
    assert not is_anywhere(tracked)


def test_what_a_process_sends_before_it_learns_of_the_setting_is_not_stored(tracked, phones):
    phones.stand("cart", "Lobby")
    type(tracked).objects.update(tracking="counts")
    recording.record(tracked)
    assert not Device.objects.exists()


def test_each_look_at_a_history_is_audited(followed, keyed):
    keyed("track").get(f"{API}/devices/cart/history")
    entry = followed.audit_entries.first()
    assert (entry.actor, entry.event) == (str(followed.keys.last()), "Looked at the history of the device “cart”")


def test_naming_a_device_does_not_tell_another_key_where_it_is(phones, keyed):
    phones.stand("cart", "Lobby", 4)
    other = Phones(keyed("locate"))
    other.clock = phones.clock
    assert other.stand("cart", "Kitchen") == other.stand("unheard of", "Kitchen")


def test_seeing_positions_is_a_permission_of_its_own(site, owner, member):
    planner = member("planner").user
    address = f"/sites/office/members/{site.memberships.get(user=planner).pk}/positions"
    assert Action.TRACK not in visit_site(planner, "office").actions
    for allowed in ("yes", "yes", "no"):
        owner.post(address, {"allowed": allowed})
        assert (Action.TRACK in visit_site(planner, "office").actions) == (allowed == "yes")
    assert site.audit_entries.filter(event__contains="to see where devices are").count() == 2
