"""Stands between the web server and Django, so that a client that goes silent holds up nobody else.

Granian gives each request a thread, and that thread waits here until the body has arrived. Only whole requests then
take one of Django's few turns, which also bounds the number of database connections. Downloads, event streams and
WebSockets are sent from the request's own thread, after its turn.
"""

import re
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from io import BytesIO
from queue import SimpleQueue
from tempfile import SpooledTemporaryFile
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import connection
from django.http import FileResponse
from granian.rsgi import Scope

from invrss_site.database import query_seconds
from invrss_site.operations import rsgi
from invrss_site.operations.rsgi import Environ, Headers
from invrss_site.web import streaming
from invrss_site.web.failures import failure, outage
from invrss_site.web.limits import MAX_BODY_BYTES

# These answer from memory. They have turns of their own, so that slow pages cannot hold them up.
FROM_MEMORY = re.compile(r"/healthz|/api/v1/sites/[^/]+/locate(/batch)?")
MEMORY_TURNS, OTHER_TURNS = 16, 8
SPOOLED_FROM_BYTES = 2**18
DOWNLOAD_BLOCK_BYTES = 2**16

# Django's response, and its headers with the cookies among them.
Answer = tuple[Any, Headers]


class BodyWanted(BaseException):
    """Not an Exception, so that it passes through Django."""


class Unsent:
    """Stands in for a large body, to learn whether Django would read it or refuse its sender."""

    def read(self, size: int = -1) -> bytes:
        raise BodyWanted

    readline = read


class Gateway:
    def __init__(self, application: Callable[..., Any]) -> None:
        self.application = application
        # Tokens in a queue: a semaphore does the same, but is written in Python and would slow each locate call.
        self.memory_turns: SimpleQueue[None] = SimpleQueue()
        for _ in range(MEMORY_TURNS):
            self.memory_turns.put(None)
        self.threads = ThreadPoolExecutor(OTHER_TURNS)
        self.sockets: set[Scope] = set()

    def __rsgi_init__(self) -> None:
        """Granian stops only when every HTTP answer has ended, so open streams must hear the signal."""
        stop: Any = signal.getsignal(signal.SIGTERM)

        def end_streams_and_stop(*arguments: Any) -> None:
            streaming.stopping.set()
            stop(*arguments)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, end_streams_and_stop)

    def __rsgi_del__(self) -> None:
        """It does not wait for WebSockets, whose threads would crash the process if Python ended beneath them."""
        while self.sockets:
            time.sleep(0.05)

    def __rsgi__(self, scope: Scope, blocking: Any) -> None:
        # The blocking calls have no timeout, so the callbacks beneath them are used; pyproject.toml pins granian.
        protocol = blocking._inner
        environ = rsgi.environ_of(scope)
        if streaming.WEBSOCKET in environ:
            self.sockets.add(scope)
            try:
                with closing(self._take_turn(environ, BytesIO())[0]) as response:
                    rsgi.answer_websocket(protocol, response)
            finally:
                self.sockets.remove(scope)
            return
        response, headers = self._answer(environ, protocol)
        if not response.streaming:
            protocol.write_bytes(response.status_code, headers, response.content)
            return
        if isinstance(response, FileResponse):
            response.block_size = DOWNLOAD_BLOCK_BYTES
        with closing(connection), closing(response):
            rsgi.send_stream(protocol, response.status_code, headers, () if scope.method == "HEAD" else response)

    def _answer(self, environ: Environ, protocol: Any) -> Answer:
        length = int(environ.get("CONTENT_LENGTH") or 0)
        if not length and "HTTP_TRANSFER_ENCODING" not in environ:
            return self._take_turn(environ, BytesIO())
        if length > MAX_BODY_BYTES:
            with suppress(BodyWanted):
                return self._take_turn(dict(environ), Unsent())
        with BytesIO() if 0 < length < SPOOLED_FROM_BYTES else SpooledTemporaryFile(SPOOLED_FROM_BYTES) as body:
            try:
                _receive(environ, protocol, body, length)
            except OSError as error:
                return _refuse(environ, error)
            return self._take_turn(environ, body)

    def _take_turn(self, environ: Environ, body: Any) -> Answer:
        environ["wsgi.input"] = body
        if not FROM_MEMORY.fullmatch(environ["PATH_INFO"]):
            return self.threads.submit(self._ask_django, environ).result()
        self.memory_turns.get()
        try:
            return self._ask_django(environ)
        finally:
            self.memory_turns.put(None)
            # These threads come and go by the hundred, so none may keep a connection.
            connection.close()

    def _ask_django(self, environ: Environ) -> Answer:
        query_seconds.set(settings.QUERY_SECONDS)
        headers: Headers = []
        response = self.application(environ, lambda status, given: headers.extend(given))
        if not response.streaming:
            response.close()
        return response, headers


def _receive(environ: Environ, protocol: Any, body: Any, length: int) -> None:
    most = length or MAX_BODY_BYTES + 1
    for part in rsgi.body_parts(protocol):
        body.write(part)
        if body.tell() >= most:
            break
    if body.tell() < length:
        raise TimeoutError
    # Django takes a body of unstated length for an empty one, and many HTTP clients send their JSON that way.
    if not length and body.tell() <= MAX_BODY_BYTES:
        environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)


def _refuse(environ: Environ, error: OSError) -> Answer:
    request = WSGIRequest(environ | {"wsgi.input": BytesIO()})
    if isinstance(error, TimeoutError):
        response = failure(request, 408, "The request stopped arriving, so nothing was done. Send it again.")
    else:
        response = outage(request, error) or failure(request, 500, f"The request was not stored: {error.strerror}.")
    return response, [*response.items(), ("Connection", "close")]
