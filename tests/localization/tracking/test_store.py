"""On the SQLite file or, with REDIS_URL set, on Redis."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from localization.tracking.store import shared

pytestmark = pytest.mark.database
SITES = count(10**6)

states = st.none() | st.sampled_from([b"one", b"\n\0\xff"])
events = st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5), max_size=2), max_size=3)


@given(st.lists(st.tuples(st.sampled_from("ab"), states, states, events), max_size=12))
def test_a_swap_happens_whole_or_not_at_all(swaps):
    store, site, held, logged = shared(), next(SITES), {}, []
    start = store.latest(site)
    for key, old, new, news in swaps:
        fits = held.get(key) == old
        assert store.swap(site, key, old, new, [*map(orjson.dumps, news)]) == fits
        if fits:
            held[key], logged = new, logged + news
    assert store.states(site) == {key: state for key, state in held.items() if state}
    found = store.after(site, start, 100)
    assert [orjson.loads(event) for _, event in found] == logged
    assert not store.after(site, store.latest(site), 100)
    for place, (cursor, _) in enumerate(found):
        assert store.after(site, cursor, 100) == found[place + 1 :]
        store.trim(site, cursor)
        assert store.after(site, 0, 100) == found[place + 1 :]
    store.clear(site)
    assert store.count(site) == 0


def test_stores_that_race_lose_no_step():
    site = next(SITES)

    def add_fifty(_):
        store, done = shared.__wrapped__(), 0
        while done < 50:
            old = store.get(site, "device")
            new = b"%d" % (int(old or 0) + 1)
            done += store.swap(site, "device", old, new, [b'{"step":%b}' % new])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_fifty, range(4)))
    assert [orjson.loads(event)["step"] for _, event in shared().after(site, 0, 500)] == list(range(1, 201))
    shared().clear(site)


def test_reports_are_taken_together_and_once():
    store, site = shared(), next(SITES)
    for report in (b"first", b"second"):
        store.gather(site, report)
    assert store.take_gathered(site, 200) == []
    assert store.take_gathered(site, 0) == [b"first", b"second"]
    assert store.take_gathered(site, 0) == []
