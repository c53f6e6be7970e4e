"""The production servers go away and come back, with nobody restarting the app."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from tests.corridor import corridor
from tests.faults.servers import Postgres, Redis
from tests.faults.site import API, AT_LAB, RunningSite
from tests.installation import Installation, wait_for

pytestmark = pytest.mark.faults


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    with ExitStack() as stack:
        postgres = Postgres()
        stack.callback(postgres.remove)
        postgres.start()
        redis = Redis()
        redis.start()
        stack.callback(redis.stop)
        installation = Installation(tmp_path_factory.mktemp("outages"), DATABASE_URL=postgres.url, REDIS_URL=redis.url)
        installation.environment["INVRSS_QUERY_SECONDS"] = "5"
        stack.callback(installation.stop)
        yield RunningSite(installation), postgres, redis


def scored(running):
    return [result["date"] for result in running.read("/accuracy").get("results", [])]


def readiness(running):
    return running.installation.call("/readyz")[0]


def test_without_redis_uploads_are_accepted_and_run_when_it_returns_empty(production):
    running, _, redis = production
    wait_for(lambda: readiness(running) == 200)
    redis.stop()
    assert running.upload(corridor("2024-03-08"), "check").status_code == 202
    assert running.located_on()
    assert readiness(running) == 503
    redis.start()
    wait_for(lambda: "2024-03-08" in scored(running))
    wait_for(lambda: readiness(running) == 200)


def test_while_redis_is_down_devices_are_answered_but_not_followed(production):
    running, _, redis = production
    installation, body = running.installation, {"scans": [AT_LAB], "device": "cart"}
    installation.invrss("site", "hq", "--set", "tracking=on")
    track = installation.key("hq", "track")

    def followed():
        status, answer = installation.call(f"{API}/locate", running.keys["locate"], body)
        assert (status, answer["estimate"]["point"]) == (200, "Lab")
        return answer["tracked"]

    def positions():
        return len(installation.call(f"{API}/devices/cart/history", track)[1].get("results", ()))

    wait_for(followed)
    wait_for(lambda: positions() == 1)
    redis.stop()
    assert not followed() and installation.call(f"{API}/occupancy", track)[0] == 503
    redis.start()
    wait_for(followed)
    wait_for(lambda: positions() == 2)


def test_the_app_recovers_from_a_postgresql_restart(production):
    running, postgres, _ = production
    before = running.located_on()
    postgres.stop()
    wait_for(lambda: readiness(running) == 503)
    assert running.upload(corridor("2024-03-15"), "check").status_code == 503
    assert running.located_on() == before
    postgres.start()
    assert running.upload(corridor("2024-03-15"), "check").status_code == 202
    wait_for(lambda: "2024-03-15" in scored(running))
    wait_for(lambda: readiness(running) == 200)


def test_with_the_way_to_postgresql_frozen_locating_goes_on_and_the_rest_is_refused(production):
    running, postgres, _ = production
    running.settle()
    wait_for(lambda: running.located_on() == running.read("/maps")["active"])
    installation, before, browser = running.installation, running.located_on(), running.installation.signed_in()
    with ThreadPoolExecutor(24) as pool, postgres.relay.frozen():
        pages = [pool.submit(browser.get, f"{installation.url}/sites/hq/sessions", timeout=60) for _ in range(24)]
        assert running.located_on() == before
        assert not all(page.done() for page in pages)
        while not all(page.done() for page in pages):
            assert (running.located_on(), installation.call("/healthz")[0]) == (before, 200)
        assert {page.result().status_code for page in pages} == {503}
        assert readiness(running) == installation.call(f"{API}/locate", "unknown", {})[0] == 503
        assert running.located_on() == before
    wait_for(lambda: readiness(running) == 200)
    key = installation.key("hq", "read")
    assert installation.call(f"{API}/maps", key)[0] == 200
    newest = max(pk for (pk,) in running.sql("SELECT id FROM surveys_apikey"))
    browser.submit(f"/sites/hq/keys/{newest}/revoke")
    assert installation.call(f"{API}/maps", key)[0] == 401


def test_a_query_that_gets_no_answer_times_out(production):
    running, postgres, _ = production
    with psycopg.connect(postgres.url) as blocker:
        blocker.execute("LOCK TABLE surveys_upload")
        assert running.installation.call(f"{API}/uploads/1", running.keys["survey"])[0] == 503
    assert running.installation.call(f"{API}/uploads/1", running.keys["survey"])[0] == 200
