"""The processor time that MQTT, webhooks and fixed receivers cost, with 2,000 devices. Needs Mosquitto.

Run: python -m benchmarks.connections
The office's points are taken as rooms and its access points as receivers. Each device repeats one check scan.
"""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from surveys.formats.reading import read_survey
from surveys.formats.writing import write_table
from surveys.scans import Scans
from tests.installation import Installation, wait_for
from tests.localization.tracking.connections.servers import Endpoint, Mosquitto, Peer
from tests.needs import SHARED

DEVICES, BATCH, IDLE_SECONDS = 2_000, 250, 10


def by_receivers(day):
    scans = read_survey(SHARED / f"data/office/{day}.csv").scans
    rows = [{f"{source}-wifi": dbm for source, dbm in scans.mapping(row).items()} for row in range(len(scans))]
    return rows, scans.point


@contextmanager
def timed(installation, command, what, count):
    def used():
        return sum(sum(process.cpu_times()[:2]) for process in installation.processes(command))

    before = used()
    yield
    print(f"| {what} | `{command}` | {1000 * (used() - before) / count:.2f} ms |", flush=True)


def measure(installation, peer, endpoint):
    key, admin, checks = installation.key("office", "locate"), installation.signed_in(), by_receivers("2019-07-03")[0]
    scans = {f"02:00:00:00:{each // 256:02x}:{each % 256:02x}": checks[each % len(checks)] for each in range(DEVICES)}
    admin.submit("/sites/office/mqtt", save="", publish="discovery", accept="broker")
    admin.submit("/sites/office/receivers", add="", tags="\n".join(scans))
    wait_for(lambda: any("/zones/" in topic for topic in peer.last), 600)

    def send_scans():
        for start in range(0, DEVICES, BATCH):
            for device in list(scans)[start : start + BATCH]:
                peer.client.publish(f"invrss/office/scans/{device}", json.dumps({"scans": [scans[device]]}))
            wait_for_position(f"mark {time.time()}")

    def wait_for_position(device):
        peer.send(f"invrss/office/scans/{device}", {"scans": checks[:1]})
        wait_for(lambda: peer.on(f"invrss/office/devices/{device}/position"), 600)

    endpoint.answers = [lambda handler: endpoint.released.wait(10) and handler.reply(200)] * 100
    admin.submit("/sites/office/webhooks", add="", url=endpoint.url, types="enter")
    send_scans()
    wait_for(lambda: sum(topic.endswith("/zone") for topic in peer.last) > 0.9 * DEVICES, 600)
    waiting = "SELECT count(*) FROM connections_webhookmessage WHERE state = 'waiting'"
    with timed(installation, "worker", "One webhook message, from a full queue", installation.sql(waiting)[0][0]):
        endpoint.answers = []
        admin.submit("/sites/office/webhooks", test=1)
        wait_for(lambda: not installation.sql(waiting)[0][0], 600)
    with timed(installation, "mqtt", "One scan in, tracked, and its position out", DEVICES):
        send_scans()
    with timed(installation, "mqtt", "One second of keeping the retained messages right", IDLE_SECONDS):
        time.sleep(IDLE_SECONDS)

    sources = {source for scan in checks for source in scan}
    admin.submit("/sites/office/receivers", save="", window_s=15)
    last = f"invrss/office/devices/{list(scans)[-1]}/position"
    installation.call("/api/v1/sites/office/locate", key, {"scans": checks[:1]})
    with timed(installation, "web", f"One tag in a window of {len(sources)} receivers' reports", DEVICES):
        seen = len(peer.on(last))
        for source in sources:
            heard = {device: scan[source] for device, scan in scans.items() if source in scan}
            body = {"receiver": source.removesuffix("-wifi"), "heard": heard}
            installation.call("/api/v1/sites/office/locate/reports", key, body)
        wait_for(lambda: len(peer.on(last)) > seen, 600)


def main():
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker, Peer(broker) as peer:
        installation = Installation(Path(folder), INVRSS_MQTT_URL=broker.url, INVRSS_WEBHOOK_HOSTS="127.0.0.1")
        rows, points = by_receivers("2019-06-11")
        (installation.folder / "rooms.csv").write_bytes(write_table(Scans.from_mappings(rows, point=points)))
        installation.invrss("import", "rooms.csv", "--site", "office", "--purpose", "calibration")
        installation.invrss("site", "office", "--set", "tracking=on", "--set", "silent_after_s=3600")
        try:
            with Endpoint() as endpoint:
                print("| Work | Process | Processor time |\n|---|---|---|")
                measure(installation.start(), peer, endpoint)
        finally:
            installation.stop()


if __name__ == "__main__":
    main()
