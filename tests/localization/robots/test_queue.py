import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from invrss_site.accounts.keys import create_key
from invrss_site.jobs import scheduler
from localization.live import serving
from localization.robots import queue
from localization.robots.models import KEPT_FOR, RobotRequest
from tests.corridor import corridor
from tests.needs import ROOT
from tests.plan_canvas import wait_for_markers
from tests.surveying import run_jobs, upload

API = "/api/v1/sites/office"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def ask(site, keyed):
    upload(site, corridor())
    phone = keyed("locate")

    def locate(point="Lab", **fields):
        body = {"scans": [corridor("2024-03-20", points=[point]).mapping(0)]} | fields
        return phone.post(f"{API}/locate", body, "application/json")

    return locate


@pytest.fixture
def robot(keyed):
    client = keyed("robot")
    return lambda path, **body: client.post(f"{API}/robot-requests/{path}", body, "application/json")


def test_a_located_request_is_claimed_and_completed_in_order(ask, robot, keyed):
    first = ask(user="u1", request="Coffee").json()["robot_request"]
    ask("Lobby", user="u2")
    errand = robot("claim").json()
    assert (errand["id"], errand["request"], errand["estimate"]["point"]) == (first["id"], "Coffee", "Lab")
    listed = keyed("robot").get(f"{API}/robot-requests").json()["results"]
    assert [(each["state"], "claim" in each) for each in listed] == [("claimed", False), ("waiting", False)]
    for _ in range(2):
        assert robot(f"{errand['id']}/complete", claim=errand["claim"]).json()["state"] == "done"
    assert robot("claim").json()["user"] == "u2"
    assert robot("claim").status_code == 204


def test_a_plain_call_makes_no_query_and_an_unlocated_one_stores_nothing(ask, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr(serving, "RECHECK_SECONDS", 3600)
    ask()
    with django_assert_num_queries(0):
        assert "robot_request" not in ask().json()
    assert "robot_request" not in ask(scans=[{"elsewhere": -50}], user="u1", request="Coffee").json()
    assert "robot_request" not in ask(user=None, request=" ").json()
    assert not RobotRequest.objects.exists()


@pytest.mark.parametrize("fields", [{"user": 7}, {"user": "u" * 101}, {"request": ["a"]}, {"request": "a\0"}])
def test_bad_fields_are_named_even_when_the_scan_is_not_located(ask, fields):
    response = ask(scans=[{"elsewhere": -50}], **fields)
    assert (response.status_code, response.json().keys()) == (400, fields.keys())


def test_asking_again_moves_the_request_instead_of_adding_one(ask, robot):
    ask(user="u1", request="Coffee")
    errand = robot("claim").json()
    assert ask("Store", user="u1", request="Coffee").json()["robot_request"]["id"] == errand["id"]
    assert robot(f"{errand['id']}/renew", claim=errand["claim"]).json()["estimate"]["point"] == "Store"


def test_a_lapsed_lease_passes_to_another_robot(ask, robot):
    pk = ask(user="u1").json()["robot_request"]["id"]
    assert robot(f"{pk}/complete", claim="guess").status_code == 409
    lost = robot("claim").json()["claim"]
    RobotRequest.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    held = robot("claim").json()["claim"]
    assert [robot(f"{pk}/{call}", claim=lost).status_code for call in ("renew", "complete")] == [409, 409]
    assert robot(f"{pk}/renew", claim=held).json()["state"] == "claimed"


def test_robots_that_claim_at_once_never_share_a_request(site, ask):
    for number in range(24):
        ask(user=f"u{number}")

    def work(name):
        try:
            return [claimed.pk for claimed in iter(lambda: queue.claim(site, name), None)]
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        claimed = [pk for each in pool.map(work, "abcdef") for pk in each]
    assert sorted(claimed) == list(RobotRequest.objects.values_list("pk", flat=True))


def test_positions_are_hidden_when_their_time_is_up_and_then_deleted(ask, robot, teammate):
    ask(user="u1", request="Long ago")
    RobotRequest.objects.update(located_at=timezone.now() - KEPT_FOR)
    assert robot("claim").status_code == 204
    assert "Long ago" not in teammate.get("/sites/office/robot-requests").text
    ask(user="u2")
    scheduler.tick()
    run_jobs(kind="forget_robot_requests")
    assert [each.user for each in RobotRequest.objects.all()] == ["u2"]


def test_a_full_queue_refuses_clearly(ask, monkeypatch):
    monkeypatch.setattr(queue, "MAX_OPEN", 2)
    assert [ask(user=user).status_code for user in "abca"] == [200, 200, 429, 200]


def test_only_this_sites_robots_serve_and_only_its_admins_delete(ask, keyed, owner, teammate, outsider):
    pk = ask(user="u1").json()["robot_request"]["id"]
    assert {keyed(scope).get(f"{API}/robot-requests").status_code for scope in ("locate", "read", "survey")} == {403}
    stranger = keyed("robot", outsider.user.memberships.get().site)
    assert stranger.post(f"{API}/robot-requests/claim").status_code == 404
    assert stranger.post("/api/v1/sites/elsewhere/robot-requests/claim").status_code == 204
    assert outsider.get("/sites/office/robot-requests").status_code == 404
    assert teammate.post(f"/sites/office/robot-requests/{pk}/delete").status_code == 403
    owner.post(f"/sites/office/robot-requests/{pk}/delete")
    assert not RobotRequest.objects.exists()


def test_the_page_follows_the_queue_as_the_example_client_serves_it(site, ask, page):
    page.goto(f"{page.base}/sites/office/robot-requests")
    page.get_by_text("Nobody has asked").wait_for()
    ask(user=MARKUP, request=MARKUP)
    page.get_by_text("1 request is waiting").wait_for()
    wait_for_markers(page, 1, f"marker.kind === 'waiting' && marker.label === '{MARKUP}'")
    assert not page.locator("main img").count()

    command = [sys.executable, ROOT / "docs/examples/robot.py", page.base, "office", "--once"]
    variables = os.environ | {"INVRSS_KEY": create_key(site, "robot", "test")}
    assert "at Lab" in subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout
    page.get_by_text("Done by").wait_for()
    wait_for_markers(page, 1, "marker.kind === 'served'")
    assert ",done," in page.request.get(f"{page.url}?csv=requests").text()


def test_only_the_key_that_made_a_request_moves_it(site, ask, keyed):
    first = ask(user="u1").json()["robot_request"]["id"]
    body = {"scans": [corridor("2024-03-20", points=["Lobby"]).mapping(0)], "user": "u1"}
    assert keyed("locate").post(f"{API}/locate", body, "application/json").json()["robot_request"]["id"] != first
    assert site.robot_requests.get(pk=first).estimate["point"] == "Lab"
