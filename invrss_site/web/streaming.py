"""What a view needs to keep a connection open. `invrss web` sends such answers outside Django's turns."""

import threading
from collections.abc import Iterable

from django.http import HttpRequest, StreamingHttpResponse

WEBSOCKET = "invrss.websocket"
SWITCHING_PROTOCOLS = 101
# In each web process. An open connection has a thread.
MOST_OPEN = 1000

# Set when the server is asked to stop, which waits for every answer to end.
stopping = threading.Event()


def is_websocket(request: HttpRequest) -> bool:
    return WEBSOCKET in request.META


def websocket(messages: Iterable[bytes]) -> StreamingHttpResponse:
    """Accepts a WebSocket, and sends each of `messages` as text. What the client sends is dropped.

    An empty message is not sent. Give one every few seconds: that is when a closed socket is noticed.
    """
    return StreamingHttpResponse(messages, status=SWITCHING_PROTOCOLS)
