import random
import threading
from itertools import islice

import orjson
import pytest

from invrss_site.accounts.keys import revoke_key
from localization.tracking import feed
from localization.tracking.recording import sweep
from localization.tracking.store import shared
from localization.tracking.streams import api, listening
from tests.installation import wait_for
from tests.localization.tracking.helpers import API, configure
from tests.localization.tracking.streams.reading import parse


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(listening, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(listening, "TICK_SECONDS", 0.02)


@pytest.fixture
def stream(tracked, keyed):
    client, opened = keyed("track"), []

    def open_stream(query="", **headers):
        response = client.get(f"{API}/events?{query}", headers=headers)
        if response.streaming:
            opened.append(response._iterator)
        return response

    yield open_stream
    for each in opened:
        each.close()
    wait_for(lambda: not listening._listeners)


def events(response, count):
    # The limit only ends a hang.
    lines = (line for part in islice(response, 3000) for line in part.decode().splitlines())
    found = list(islice(parse(lines), count))
    assert len(found) == count
    return found


def told(response, count):
    return [(each["event"], each["device"], each["zone"]) for each in events(response, count)]


def test_it_starts_at_once_uncompressed_whatever_is_accepted(stream):
    for accept in ("text/event-stream", "*/*", "application/json", ""):
        response = stream(accept=accept, accept_encoding="gzip")
        assert (response["Content-Type"], response["X-Accel-Buffering"]) == ("text/event-stream", "no")
        assert "Content-Encoding" not in response and "no-transform" in response["Cache-Control"]
        assert next(iter(response)).startswith(b": connected\n")


def test_positions_zone_changes_and_silence_come_in_order(stream, phones, tracked):
    phones.stand("earlier", "Lobby")
    response = stream("device=cart")
    answer = phones.stand("cart", "Lobby")
    tracked.silent_after_s = 0
    sweep(tracked)
    found = events(response, 4)
    assert [each["event"] for each in found] == ["enter", "position", "leave", "silent"]
    assert all(each["last_id"] == str(each["id"]) and each["type"] == each["event"] for each in found)
    assert (found[1]["zone"], found[1]["x"]) == ("West", answer["estimate"]["x"])


def test_a_new_reader_gets_nothing_old_and_a_returning_one_all_that_it_missed(stream, phones):
    phones.stand("before", "Lobby")
    first = stream()
    greeting_id = next(iter(first)).decode().split("id: ")[1].strip()
    phones.stand("one", "Lobby")
    last = events(first, 2)[-1]
    assert last["device"] == "one"
    phones.stand("two", "Store")
    assert told(stream(last_event_id=last["last_id"]), 1) == [("enter", "two", "East")]
    assert told(stream(last_event_id=greeting_id), 1) == [("enter", "one", "West")]
    from_the_future = stream(last_event_id=str(10**18))
    phones.stand("three", "Store")
    assert told(from_the_future, 1) == [("enter", "three", "East")]


def test_filters_combine(stream, phones):
    by_type, by_zone, both = stream("type=enter,leave"), stream("zone=East"), stream("device=a&device=c&type=position")
    for device, point in (("a", "Lobby"), ("A", "Lobby"), ("b", "Store"), ("c", "Store")):
        phones.stand(device, point)
    assert [device for _, device, _ in told(by_type, 4)] == ["a", "A", "b", "c"]
    assert told(by_zone, 2) == [("enter", "b", "East"), ("position", "b", "East")]
    assert told(both, 2) == [("position", "a", "West"), ("position", "c", "East")]


def test_a_name_cannot_forge_a_field(stream, tracked):
    name = 'é "x"\n\nevent: leave\ndata: {}'
    response = stream()
    log(tracked.pk, 1, device=name, zone=None)
    assert told(response, 1) == [("enter", name, None)]


def test_bad_input_is_named(stream):
    for query, last, field in (("type=jump", "", "type"), ("", "soon", "Last-Event-ID")):
        response = stream(query, last_event_id=last)
        assert (response.status_code, list(response.json())) == (400, [field])


def test_a_quiet_stream_is_kept_alive(stream, monkeypatch):
    monkeypatch.setattr(api, "KEEP_ALIVE_SECONDS", 0)
    assert list(islice(stream(), 2))[1] == b": keep-alive\n\n"


@pytest.mark.parametrize(("change", "status"), [("revoke", 401), ("off", 409), ("counts", 200)])
def test_nothing_more_is_sent_once_it_is_no_longer_allowed(stream, phones, tracked, change, status):
    parts = iter(stream())
    next(parts), next(parts)
    phones.stand("cart", "Lobby")
    if change == "revoke":
        revoke_key(tracked.keys.get(scope="track"), "test")
    else:
        configure(tracked, tracking=change)
    assert list(islice(parts, 100)) == []
    assert stream().status_code == status


def test_a_site_that_keeps_counts_sends_no_names(stream, phones, tracked):
    configure(tracked, tracking="counts")
    response = stream()
    log(tracked.pk, 1, device="from before")
    phones.stand("cart", "Lobby")
    assert told(response, 1) == [("enter", None, "West")]


def test_past_the_limit_a_stream_is_refused_until_one_closes(stream, monkeypatch):
    monkeypatch.setattr(listening, "MOST_LISTENERS", 1)
    list(islice(first := stream(), 2))
    refused = stream()
    assert (refused.status_code, "Retry-After" in refused) == (429, True)
    first._iterator.close()
    assert stream().status_code == 200


def log(site_id, count, **fields):
    shared().swap(site_id, "", None, None, [orjson.dumps({"type": "enter", "device": None} | fields)] * count)


def test_a_reader_who_falls_behind_is_let_go(site, monkeypatch):
    monkeypatch.setattr(listening, "MOST_UNREAD", 1)
    news = listening.listen(site.pk, feed.latest(site.pk), (), lambda: True)
    next(news)
    [unread] = listening._listeners[site.pk]
    wait_for(lambda: log(site.pk, 1) or unread.qsize() > 2)
    assert list(islice(news, 100)) == []


def test_readers_who_join_at_any_moment_get_each_later_event_once_from_one_poller(site):
    chance, start, readers = random.Random(1), feed.latest(site.pk), []
    threads = threading.active_count()
    for _ in range(60):
        log(site.pk, chance.randint(1, 3))
        cursor = chance.choice([start, feed.latest(site.pk)])
        readers.append((cursor, listening.listen(site.pk, cursor, (), lambda: True), []))
        for _, news, got in chance.sample(readers, min(2, len(readers))):
            got += [each.event["id"] for each in next(news)]
    assert threading.active_count() <= threads + 1
    log(site.pk, 1)
    ids = [event["id"] for event in feed.after(site.pk, start)]
    for cursor, news, got in readers:
        while ids[-1] not in got:
            got += [each.event["id"] for each in next(news)]
        news.close()
        assert got == [each for each in ids if each > cursor]
