"""One exchange with a client over RSGI, granian's own interface, in the terms of WSGI. No wait here is endless.

`protocol` is RSGI's callback form: each call takes a function for success and one for failure, and can be cancelled.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from django.conf import settings
from django.http import HttpResponseBase
from granian.rsgi import Scope, WebsocketMessageType

from invrss_site.web.streaming import SWITCHING_PROTOCOLS, WEBSOCKET

# A body has stalled when a block of it takes longer than `settings.STALL_SECONDS`.
BLOCK_BYTES = 16_384
# A reader gets longer, because the system takes more of an answer only once much of its buffer has drained.
READER_STALLS = 3
GOING_AWAY = 1001

Environ = dict[str, Any]
Headers = list[tuple[str, str]]


def environ_of(scope: Scope) -> Environ:
    (server, _, port), client = scope.server.rpartition(":"), scope.client.rpartition(":")[0]
    environ: Environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "SERVER_NAME": server,
        "SERVER_PORT": port,
        "REMOTE_ADDR": client.strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope.headers.items():
        # It would pass for the header of the same name with hyphens, which a proxy may have vouched for.
        if "_" in name:
            continue
        key = name.upper().replace("-", "_")
        if name in ("content-type", "content-length"):
            environ[key] = value
        elif (key := f"HTTP_{key}") in environ:
            environ[key] += f"; {value}" if name == "cookie" else f",{value}"
        else:
            environ[key] = value
    if "HTTP_HOST" not in environ:
        environ["HTTP_HOST"] = scope.authority or ""
    if scope.proto == "ws":
        environ[WEBSOCKET] = True
    return environ


def _wait(seconds: float, call: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """What `call` hands its first callback. Raises TimeoutError if the client is silent or gone."""
    outcomes: SimpleQueue[tuple[Any, ...] | None] = SimpleQueue()
    cancel = call(*arguments, lambda *values: outcomes.put(values), lambda: outcomes.put(None))
    # A write that could be done at once calls neither.
    if cancel is None and outcomes.empty():
        return ()
    try:
        outcome = outcomes.get(timeout=max(seconds, 0))
    except Empty:
        cancel()
        raise TimeoutError from None
    if outcome is None:
        raise TimeoutError
    return outcome


def body_parts(protocol: Any) -> Iterator[bytes]:
    reader, ended, owed, due = protocol.reader(), False, 0, 0.0
    while not ended:
        if owed <= 0:
            owed, due = BLOCK_BYTES, monotonic() + settings.STALL_SECONDS
        part, ended = _wait(due - monotonic(), reader.read)
        owed -= len(part)
        yield part


def send_stream(protocol: Any, status: int, headers: Headers, parts: Iterable[bytes]) -> None:
    writer = protocol.writer(status, headers)
    try:
        for part in parts:
            _wait(READER_STALLS * settings.STALL_SECONDS, writer.write_bytes, part)
    except Exception as error:
        # Otherwise what was cut short would look whole.
        writer.abort()
        if not isinstance(error, TimeoutError):
            raise


def answer_websocket(protocol: Any, response: HttpResponseBase) -> None:
    if response.status_code != SWITCHING_PROTOCOLS:
        protocol.close(response.status_code if response.status_code >= 400 else 400)
        return
    with suppress(TimeoutError):
        reader, writer = _wait(settings.STALL_SECONDS, protocol.accept)
        with closing(_Incoming(reader)) as incoming:
            for message in response:
                if incoming.ended:
                    return
                if message:
                    _wait(READER_STALLS * settings.STALL_SECONDS, writer.write_str, message.decode())
        writer.close(GOING_AWAY)


class _Incoming:
    """Reads and drops a WebSocket's messages. Pings are answered only while it is being read."""

    def __init__(self, reader: Any) -> None:
        self.reader, self.ended = reader, False
        self._read()

    def _read(self) -> None:
        self.cancel = self.reader.read(self._arrived, self._end)

    def _arrived(self, message: Any) -> None:
        if self.ended or message.kind == WebsocketMessageType.close:
            self._end()
        else:
            self._read()

    def _end(self) -> None:
        self.ended = True

    def close(self) -> None:
        self._end()
        self.cancel()
