"""The other side of each connection, on loopback: an HTTP receiver, Mosquitto, and an MQTT client."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.installation import free_port, wait_for
from tests.needs import missing


class Endpoint(ThreadingHTTPServer):
    """Gives each of `answers` once, then 200. An answer is a status, or a function of the request's handler."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.answers, self.released = [], [], threading.Event()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook?token=s3cret"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()

    def told(self):
        bodies = [json.loads(each.body) for each in self.requests]
        return [(body["type"], body["data"].get("device"), body["data"].get("zone")) for body in bodies]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = type("Request", (), {"path": self.path, "headers": self.headers, "port": self.client_address[1]})
        request.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(request)
        answer = self.server.answers.pop(0) if self.server.answers else 200
        with suppress(OSError):
            answer(self) if callable(answer) else self.reply(answer)

    def reply(self, status, headers=()):
        self.send_response(status)
        for name, value in (("Content-Length", "0"), *headers):
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or missing(f"needs {name}")


class Mosquitto:
    def __init__(self, folder, *lines):
        self.port, self.config = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        own = [f"user {getpass.getuser()}", "log_dest none", f"listener {self.port} 127.0.0.1"]
        self.config.write_text("\n".join([*own, *(lines or ["allow_anonymous true"]), ""]))

    def __enter__(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self.config])
        wait_for(lambda: not socket.create_connection(("127.0.0.1", self.port)).close())
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait()


class Peer:
    """Subscribes to everything. `seen` has each message, and `last` each topic's last, unless that was empty."""

    def __init__(self, broker):
        self.seen, self.client = [], Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda *given: self.seen.append(given[-1])
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe("#", 1)
        self.client.loop_start()
        # What is retained comes before this.
        self.send(mark := f"mark/{id(self)}", "mark")
        wait_for(lambda: mark in self.last)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.disconnect()
        self.client.loop_stop()

    def send(self, topic, payload, retain=False):
        body = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(topic, body, 1, retain).wait_for_publish()

    @property
    def last(self):
        last = {message.topic: message.payload.decode() for message in list(self.seen)}
        return {topic: payload for topic, payload in last.items() if payload}

    def on(self, topic):
        return [message.payload.decode() for message in list(self.seen) if message.topic == topic]


def retained(broker):
    with Peer(broker) as peer:
        return {message.topic: message.payload.decode() for message in peer.seen if message.retain}
