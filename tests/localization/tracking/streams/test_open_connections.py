"""Event streams and FIND3's WebSocket on a real server."""

import json
import socket
import time
from contextlib import ExitStack

import pytest
import requests
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from surveys.formats.writing import write_table
from tests.corridor import corridor
from tests.installation import wait_for
from tests.localization.tracking.helpers import API, scan_at
from tests.localization.tracking.streams.reading import parse

PREPARE = """
import json
from django.contrib.auth.models import User
from django.test import RequestFactory
from invrss_site.accounts.keys import create_key
from surveys.collection.pairing import new_code
from surveys.models import Site
Site.objects.update(tracking="on")
site, request = Site.objects.get(), RequestFactory().get("/")
request.user = User.objects.create_superuser("root")
keys = {name: create_key(site, name.split()[-1], "test", name) for name in %r}
print(json.dumps(keys | {"code": new_code(site, request)[1]}))
"""
KEYS = ("locate", "other locate", "read", "survey", "track", "doomed track")
REVOKE = "from invrss_site.accounts import keys, models; keys.revoke_key(models.ApiKey.objects.get(name=%r), 'test')"


class Server:
    def __init__(self, installation, stack, processes):
        self.installation, self.stack = installation, stack
        installation.environment |= {"INVRSS_WEB_PROCESSES": str(processes), "INVRSS_LOG_LEVEL": "info"}
        (installation.folder / "first.csv").write_bytes(write_table(corridor()))
        installation.invrss("import", "first.csv", "--site", "office", "--purpose", "calibration")
        self.keys = json.loads(installation.invrss("shell", "--no-imports", "-c", PREPARE % (KEYS,)).stdout)
        installation.start()

    def post(self, key, device, point="Lab", location=""):
        """As the Android app does. Gives the scan."""
        sensors = {"wifi": scan_at(point), "bluetooth": {"20:25:64:b7:91:42": -72}}
        scan = {"f": self.keys[key], "d": device, "l": location, "t": int(time.time() * 1000), "s": sensors}
        assert self.installation.call("/data", body=scan)[1]["success"]
        return scan

    def socket(self, key, device):
        address = f"ws://127.0.0.1:{self.installation.port}/ws?family={self.keys.get(key, key)}&device={device}"
        opened = self.stack.enter_context(connect(address, proxy=None, open_timeout=60))
        opened.send("Hello")
        return opened

    def events(self, key):
        headers = {"Authorization": f"Bearer {self.keys[key]}", "Accept": "text/event-stream"}
        response = requests.get(f"{self.installation.url}{API}/events", headers=headers, stream=True, timeout=60)
        self.stack.enter_context(response).raise_for_status()
        return parse(response.iter_lines(None, decode_unicode=True))

    def unread_stream(self):
        """Its status line, and the connection."""
        client = self.stack.enter_context(socket.create_connection(("127.0.0.1", self.installation.port), 60))
        key = f"Authorization: Bearer {self.keys['track']}"
        client.sendall(f"GET {API}/events HTTP/1.1\r\nHost: localhost\r\n{key}\r\n\r\n".encode())
        return client.recv(12), client


@pytest.fixture
def serve(installation):
    with ExitStack() as stack:
        yield lambda processes: Server(installation, stack, processes)


def heard(opened):
    return json.loads(opened.recv(60))


def test_streams_and_sockets_get_what_their_keys_allow_and_end_cleanly(serve):
    server = serve(2)
    server.post("locate", "cart", "Store")
    streams, doomed = [server.events("track") for _ in range(4)], server.events("doomed track")
    everyone, cart = server.socket("doomed track", "all"), server.socket("track", "cart")
    app, spy = server.socket("locate", "Phone"), server.socket("other locate", "phone")
    learner, paired = server.socket("survey", "esp"), server.socket("code", "tablet")
    assert heard(cart)["location"] == "Store" and app.ping().wait(60)

    scan = server.post("locate", "phone")
    assert [(event["device"], event["point"]) for event in map(next, streams)] == [("phone", "Lab")] * 4
    told = heard(everyone)
    assert (told["sensors"]["d"], told["time"], told["guesses"][0]["location"]) == ("phone", scan["t"], "Lab")
    # All that the app reads, and no place or reading.
    receipt = heard(app)
    sensors = receipt["sensors"]
    assert (sensors["t"], sensors["d"], sensors["f"], sensors["l"]) == (scan["t"], "Phone", "office", "")
    assert [len(sensors["s"][kind]) for kind in scan["s"]] == [len(each) for each in scan["s"].values()]
    assert receipt["guesses"] == [] and not sensors["s"]["wifi"].keys() & scan["s"]["wifi"].keys()
    # The first that another key's socket gets is the receipt of its own scan.
    assert server.post("other locate", "phone")["t"] == heard(spy)["time"]
    assert server.post("survey", "esp", location="lab")["t"] == heard(learner)["time"]
    assert server.post("code", "tablet", location="lab")["t"] == heard(paired)["time"]

    for key, device, status in (("locate", "all", 403), ("read", "a", 403), ("invrss0", "a", 401), ("home", "a", 401)):
        with pytest.raises(InvalidStatus, match=str(status)):
            server.socket(key, device)

    server.installation.invrss("shell", "--no-imports", "-c", REVOKE % "doomed track")
    assert {event["device"] for event in doomed} == {"phone"}
    assert {json.loads(message)["sensors"]["d"] for message in everyone} == {"phone"}

    server.installation.stop()
    # A server that had to be killed would break these off.
    assert all({event["device"] for event in stream} == {"phone"} for stream in streams)
    with pytest.raises(ConnectionClosed):
        app.recv(60)
    log = server.installation.log.read_text()
    assert "GET /ws 101" in log and not any(text in log for text in ("Traceback", "panic", *server.keys.values()))


@pytest.mark.faults
def test_hundreds_of_unread_streams_hold_up_nobody_and_give_their_places_back(serve):
    server = serve(1)
    opened = [server.unread_stream() for _ in range(500)]
    assert {status for status, _ in opened} == {b"HTTP/1.1 200"}
    wait_for(lambda: server.unread_stream()[0] == b"HTTP/1.1 429")
    app = server.socket("locate", "phone")
    assert server.post("locate", "phone")["t"] == heard(app)["time"]
    assert requests.get(f"{server.installation.url}/login", timeout=60).status_code == 200
    if "DATABASE_URL" in server.installation.environment:
        assert len(server.installation.sql("SELECT 1 FROM pg_stat_activity WHERE datname = current_database()")) < 40
    for _, client in opened:
        client.close()
    wait_for(lambda: server.unread_stream()[0] == b"HTTP/1.1 200")
