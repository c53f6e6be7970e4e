"""What open event streams cost one web process that follows 100 devices, each of which reports once a second.

Run: python -m benchmarks.streams
"""

import json
import selectors
import socket
import tempfile
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from multiprocessing import Event, Process
from pathlib import Path

import numpy as np

from surveys.formats.reading import read_survey
from tests.installation import Installation, wait_for
from tests.needs import SHARED

API = "/api/v1/sites/office"
DEVICES, SECONDS, ROUNDS = 100, 5, 3
CASES = {
    "None": [],
    "50, of everything": [""] * 50,
    "500, each of one device": [f"device={number % DEVICES}" for number in range(500)],
    "500, of everything": [""] * 500,
}


def read_streams(port, key, queries, opened):
    with ExitStack() as stack, selectors.DefaultSelector() as readers:
        for query in queries:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            head = f"GET {API}/events?{query} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n"
            client.sendall(head.encode())
            assert client.recv(12) == b"HTTP/1.1 200"
            readers.register(client, selectors.EVENT_READ)
        opened.set()
        while True:
            for reader, _ in readers.select():
                assert reader.fileobj.recv(2**20)


def measure(installation, key, scans):
    """In ms: all the web process's processor time for each scan, and a tracked call's median and 99th percentile."""

    def processor_seconds():
        return sum(sum(each.cpu_times()[:2]) for each in installation.processes("web"))

    connection, waits = HTTPConnection("127.0.0.1", installation.port), []
    used, start = processor_seconds(), time.perf_counter()
    for number in range(DEVICES * SECONDS):
        time.sleep(max(0, start + number / DEVICES - time.perf_counter()))
        body = json.dumps({"scans": [scans[number % DEVICES]], "device": str(number % DEVICES)})
        sent = time.perf_counter()
        connection.request("POST", f"{API}/locate", body, {"Authorization": f"Bearer {key}"})
        assert json.load(connection.getresponse())["tracked"]
        waits.append(1000 * (time.perf_counter() - sent))
    return 1000 * (processor_seconds() - used) / len(waits), *np.percentile(waits, [50, 99])


def main():
    checks = read_survey(SHARED / "data/office/2019-07-03.csv").scans
    scans = [checks.mapping(row) for row in range(0, len(checks), len(checks) // DEVICES)]
    results = {name: [] for name in CASES}
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        calibration = SHARED / "data/office/2019-06-11.csv"
        installation.invrss("import", calibration, "--site", "office", "--purpose", "calibration")
        installation.invrss("site", "office", "--set", "tracking=on")
        locate, track = (installation.key("office", scope) for scope in ("locate", "track"))
        try:
            installation.start()
            wait_for(lambda: installation.call(f"{API}/locate", locate, {"scans": scans[:1]})[0] == 200)
            measure(installation, locate, scans)
            for name, queries in list(CASES.items()) * ROUNDS:
                reader = Process(target=read_streams, args=[installation.port, track, queries, opened := Event()])
                reader.start()
                try:
                    assert opened.wait(120)
                    results[name].append(measure(installation, locate, scans))
                    assert reader.is_alive()
                finally:
                    reader.kill()
                # The server notices within a second that its readers have left.
                time.sleep(3)
        finally:
            installation.stop()
    print("| Open streams | Processor time for each scan | Tracked call, median | 99th percentile |\n|---|---|---|---|")
    for name, rounds in results.items():
        used, middle, slowest = np.median(rounds, axis=0)
        print(f"| {name} | {used:.1f} ms | {middle:.1f} ms | {slowest:.0f} ms |")


if __name__ == "__main__":
    main()
