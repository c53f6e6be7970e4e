"""`invrss run` with two web processes, its worker and its bridge, against Mosquitto and an HTTP receiver."""

import json
import re

from surveys.formats.writing import write_table
from surveys.scans import Scans
from tests.corridor import corridor
from tests.installation import wait_for
from tests.invrss_site.operations.test_compose import services
from tests.localization.tracking.connections.servers import Endpoint, Mosquitto, Peer, retained
from tests.localization.tracking.helpers import API, scan_at

TAG = "02:00:00:00:01:01"


def by_receiver(scan):
    return {f"pi{source[-2:]}": level for source, level in scan.items()}


def test_a_tag_is_heard_located_told_of_and_deleted(installation, tmp_path):
    scans = corridor()
    rows = [{f"{name}-wifi": level for name, level in by_receiver(scans.mapping(row)).items()} for row in range(60)]
    (survey := tmp_path / "survey.csv").write_bytes(
        write_table(Scans.from_mappings(rows, point=scans.point, floor="1"))
    )
    installation.invrss("import", survey, "--site", "office", "--purpose", "calibration")
    installation.invrss("site", "office", "--set", "tracking=on")
    key = installation.key("office", "locate")
    with Mosquitto(tmp_path) as broker, Peer(broker) as peer, Endpoint() as endpoint:
        variables = {"INVRSS_MQTT_URL": broker.url, "INVRSS_WEBHOOK_HOSTS": f"127.0.0.1:{endpoint.server_port}"}
        installation.environment |= variables | {"INVRSS_WEB_PROCESSES": "2"}
        admin = installation.start().signed_in()
        admin.submit("/sites/office/webhooks", add="", url=endpoint.url, types="enter")
        admin.submit("/sites/office/receivers", add="", tags=f"{TAG} Wheelchair")
        admin.submit("/sites/office/mqtt", save="", publish="discovery", accept="broker")
        wait_for(lambda: "invrss/office/zones/1/Lab" in peer.last)
        endpoint.answers = [503]

        def heard_in_the_lab():
            for number, (name, level) in enumerate(by_receiver(scan_at("Lab")).items()):
                if number % 2:
                    peer.send(f"invrss/office/receivers/{name}", {"heard": {TAG: level}})
                else:
                    installation.call(f"{API}/locate/reports", key, {"receiver": name, "heard": {TAG: level}})
            return endpoint.told().count(("enter", "Wheelchair", "Lab")) and len(endpoint.requests) > 1

        wait_for(heard_in_the_lab)
        assert endpoint.requests[0].body == endpoint.requests[1].body
        wait_for(lambda: json.loads(peer.last.get("invrss/office/devices/Wheelchair/zone", "{}")).get("zone") == "Lab")
        installation.invrss("delete", "--site", "office", "--device", "Wheelchair", "--yes")
        wait_for(lambda: "Wheelchair" not in json.dumps(retained(broker)))
        installation.stop()
        wait_for(lambda: peer.last["invrss/status"] == "offline")
    assert not re.search("Traceback|s3cret", installation.log.read_text())


def test_compose_runs_the_bridge_only_where_a_broker_is_named():
    assert [services(INVRSS_MQTT_URL=url)["mqtt"]["scale"] for url in ("", "mqtt://broker")] == [0, 1]
