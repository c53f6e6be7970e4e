"""The store of an installation with Redis: a hash of states and a stream of events for each site."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import redis

from localization.tracking.store.base import GATHERED_SECONDS, LONGEST_LOG_SECONDS, WAIT_SECONDS, StoreDown, cursor_at

# Should InvRSS stop for good, Redis drops its data after the shortest time that a site may keep positions.
EXPIRY_SECONDS = 24 * 3600
# After a failure, calls fail at once for this long, so that a frozen Redis holds up few of them.
REST_SECONDS = 3

SWAP = f"""
local states, log, counter, key, old, new, now = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
if (redis.call('HGET', states, key) or '') ~= old then return 0 end
if new == '' then redis.call('HDEL', states, key) else redis.call('HSET', states, key, new) end
local id = math.max(tonumber(redis.call('GET', counter) or 0), now - 1)
local oldest = string.format('%.0f', now - {LONGEST_LOG_SECONDS * 10**6})
for index = 5, #ARGV do
    id = id + 1
    redis.call('XADD', log, 'MINID', '~', oldest, string.format('%.0f-0', id), 'event', ARGV[index])
end
redis.call('SET', counter, string.format('%.0f', id), 'EX', {EXPIRY_SECONDS})
redis.call('EXPIRE', states, {EXPIRY_SECONDS})
redis.call('EXPIRE', log, {EXPIRY_SECONDS})
return 1
"""
GATHER = f"""
if redis.call('RPUSH', KEYS[1], ARGV[1]) == 1 then redis.call('EXPIRE', KEYS[1], {GATHERED_SECONDS}) end
"""
# The list's age follows from the time that it has left.
TAKE = f"""
if {GATHERED_SECONDS * 1000} - redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then return {{}} end
local reports = redis.call('LRANGE', KEYS[1], 0, -1)
redis.call('DEL', KEYS[1])
return reports
"""


class RedisStore:
    def __init__(self, url: str, prefix: str) -> None:
        waits: dict[str, Any] = {"socket_timeout": WAIT_SECONDS, "socket_connect_timeout": WAIT_SECONDS}
        self.pool = redis.ConnectionPool.from_url(url, protocol=2, **waits)
        self.prefix, self.resting_until = prefix, 0.0
        self.idle: deque[Any] = deque()

    def _run(self, *command: Any) -> Any:
        """Redis's reply as it comes. The client's own `execute_command` takes more than twice as long."""
        if time.monotonic() < self.resting_until:
            raise StoreDown("Redis has just failed.")
        try:
            connection = self.idle.popleft()
        except IndexError:
            connection = self.pool.connection_class(**self.pool.connection_kwargs)
        try:
            connection.send_command(*command)
            reply = connection.read_response()
        except redis.RedisError as error:
            self.idle.clear()
            self.resting_until = time.monotonic() + REST_SECONDS
            raise StoreDown(f"Redis failed: {error}") from error
        self.idle.append(connection)
        return reply

    def _keys(self, site_id: int) -> tuple[str, str, str]:
        site = f"{self.prefix}:{site_id}"
        return f"{site}:states", f"{site}:log", f"{site}:counter"

    def get(self, site_id: int, key: str) -> bytes | None:
        return self._run("HGET", self._keys(site_id)[0], key)

    def states(self, site_id: int) -> dict[str, bytes]:
        flat = self._run("HGETALL", self._keys(site_id)[0])
        return dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))

    def count(self, site_id: int) -> int:
        return self._run("HLEN", self._keys(site_id)[0])

    def swap(self, site_id: int, key: str, old: bytes | None, new: bytes | None, events: Sequence[bytes] = ()) -> bool:
        return bool(self._run("EVAL", SWAP, 3, *self._keys(site_id), key, old or b"", new or b"", cursor_at(), *events))

    def after(self, site_id: int, cursor: int, limit: int) -> list[tuple[int, bytes]]:
        entries = self._run("XRANGE", self._keys(site_id)[1], cursor + 1, "+", "COUNT", limit)
        return [(int(name[:-2]), event) for name, (_, event) in entries]

    def latest(self, site_id: int) -> int:
        return int(self._run("GET", self._keys(site_id)[2]) or cursor_at(WAIT_SECONDS))

    def trim(self, site_id: int, cursor: int) -> None:
        self._run("XTRIM", self._keys(site_id)[1], "MINID", cursor + 1)

    def drop(self, site_id: int, key: str, event_ids: Sequence[int]) -> None:
        states, log, _ = self._keys(site_id)
        self._run("HDEL", states, key)
        if event_ids:
            self._run("XDEL", log, *event_ids)

    def _gathered(self, site_id: int) -> str:
        return f"{self.prefix}:{site_id}:gathered"

    def gather(self, site_id: int, report: bytes) -> None:
        self._run("EVAL", GATHER, 1, self._gathered(site_id), report)

    def take_gathered(self, site_id: int, older_than_s: float) -> list[bytes]:
        return self._run("EVAL", TAKE, 1, self._gathered(site_id), older_than_s * 1000)

    def clear(self, site_id: int) -> None:
        self._run("DEL", *self._keys(site_id)[:2], self._gathered(site_id))

    def erase(self) -> None:
        """Redis is run without saving."""
