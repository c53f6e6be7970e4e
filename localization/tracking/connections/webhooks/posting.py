"""One webhook's HTTP connection. `http.client` follows no redirect, uses no proxy, and takes the socket it is given."""

import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException

from invrss_site.errors import InputError
from localization.tracking.connections.signing import signature
from localization.tracking.connections.webhooks.destinations import allowed_addresses, destination

CONNECT_SECONDS, ANSWER_SECONDS = 5, 15
ADDRESSES_TRIED = 3
ANSWER_BYTES = 2**16


@dataclass(frozen=True)
class PostOutcome:
    said: str
    status: int = 0
    retry_after: int = 0


class Poster:
    def __init__(self, url: str, secret: str) -> None:
        self.to, self.secret = destination(url), secret
        self.http = HTTPConnection(self.to.host, self.to.port)
        self.http.default_port = 443 if self.to.tls else 80
        self.http.auto_open = False

    def close(self) -> None:
        self.http.close()

    def post(self, message_id: str, body: bytes) -> PostOutcome:
        reused = self.http.sock is not None
        try:
            self.http.sock = self.http.sock or self._connect()
            return self._exchange(message_id, body)
        except (InputError, OSError, HTTPException) as error:
            self.close()
            # The other side may close a connection between two messages.
            if reused and isinstance(error, ConnectionError | ssl.SSLEOFError):
                return self.post(message_id, body)
            return PostOutcome(_cause(error))

    def _connect(self) -> socket.socket:
        for family, address in allowed_addresses(self.to)[:ADDRESSES_TRIED]:
            try:
                with socket.socket(family) as plain:
                    plain.settimeout(CONNECT_SECONDS)
                    plain.connect(address)
                    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if self.to.tls:
                        return ssl.create_default_context().wrap_socket(plain, server_hostname=self.to.host)
                    return plain.dup()
            except OSError as error:
                failure = error
        raise failure

    def _exchange(self, message_id: str, body: bytes) -> PostOutcome:
        now, stream, late = int(time.time()), self.http.sock, threading.Event()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "InvRSS",
            "webhook-id": message_id,
            "webhook-timestamp": str(now),
            "webhook-signature": signature(self.secret, message_id, now, body),
        }

        def cut() -> None:
            late.set()
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)

        # A socket's own timeout starts again with each byte.
        stream.settimeout(None)
        (deadline := threading.Timer(ANSWER_SECONDS, cut)).start()
        try:
            self.http.request("POST", self.to.target, body, headers)
            with self.http.getresponse() as answer:
                if late.is_set():
                    raise TimeoutError
                with suppress(OSError, HTTPException):
                    answer.read(ANSWER_BYTES)
                if not answer.isclosed():
                    self.close()
        except (OSError, HTTPException) as error:
            raise TimeoutError if late.is_set() else error from None
        finally:
            deadline.cancel()
        # Nothing else of the answer is kept: it could show an admin what only the server may read.
        wait = answer.headers.get("Retry-After", "")[:9]
        advice = " Redirects are not followed: give the final address." if 300 <= answer.status < 400 else ""
        return PostOutcome(f"Answered {answer.status}.{advice}", answer.status, int(wait) if wait.isdecimal() else 0)


def _cause(error: Exception) -> str:
    match error:
        case InputError():
            return str(error)
        case TimeoutError():
            return "No answer in time."
        case ssl.SSLCertVerificationError():
            return f"Its certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return "It does not speak TLS. Should the address begin with http?"
        case OSError():
            return f"{error.strerror or 'It closed the connection without an answer'}."
    return "Its answer is not HTTP."
