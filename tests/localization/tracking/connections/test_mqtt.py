import json
import re
import subprocess
import threading
import time
from contextlib import contextmanager
from urllib.parse import unquote

import pytest
import trustme
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from localization.tracking import reading, recording
from localization.tracking.connections import tags
from localization.tracking.connections.models import MqttLink
from localization.tracking.connections.mqtt import bridge
from localization.tracking.connections.mqtt.broker import broker_at
from localization.tracking.connections.mqtt.topics import topic
from localization.tracking.connections.signing import new_secret, signature
from localization.tracking.forgetting import expire, forget
from localization.tracking.store import shared
from surveys.deleting import delete_site
from tests.installation import wait_for
from tests.localization.tracking.connections.servers import Mosquitto, Peer, program, retained
from tests.localization.tracking.helpers import configure, scan_at

PAGE, OWN = "/sites/office/mqtt", "invrss/office"


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for name in ("TICK_SECONDS", "REVIEW_SECONDS", "RECONNECT_SECONDS"):
        monkeypatch.setattr(bridge, name, 0.05)


@pytest.fixture
def broker(tmp_path, settings):
    with Mosquitto(tmp_path) as started:
        settings.MQTT_URL = started.url
        yield started


@pytest.fixture
def peer(broker):
    with Peer(broker) as connected:
        yield connected


@contextmanager
def bridged(url):
    running = bridge.Bridge(broker_at(url))
    (thread := threading.Thread(target=lambda: (running.run(), connection.close()))).start()
    try:
        wait_for(lambda: MqttLink.objects.exclude(reported_at=None).exists())
        yield running
    finally:
        running.stopped = True
        thread.join()
        MqttLink.objects.update(reported_at=None)


def held(broker):
    return {name: payload for name, payload in retained(broker).items() if name != "invrss/status"}


def signed(secret, name, body, age=0):
    now, text = int(time.time()) - age, json.dumps(body)
    return f"{now} {signature(secret, name, now, text.encode())}\n{text}"


def refusal_of(running, send):
    MqttLink.objects.update(refusal="")
    running.inbox.notes = type(running.inbox.notes)(1)
    send()
    return wait_for(lambda: MqttLink.objects.get(site__slug="office").refusal)


@given(st.text())
def test_a_name_stays_one_level_of_a_topic(name):
    _, level = topic("start", name).split("/")
    assert unquote(level) == name and level.isprintable() and not set(level) & set("+#")


def test_the_brokers_address_is_read_and_never_quoted():
    broker = broker_at("mqtts://me:p%40ss%2F@example.org/a/b?discovery=ha")
    assert (broker.port, broker.password, broker.prefix, broker.discovery) == (8883, "p@ss/", "a/b", "ha")
    for url in (
        "example.org",
        "http://me:hush@a",
        "mqtt://me:hush#@a",
        "mqtt://a/b+",
        "mqtt://a?x=1",
        "mqtt://a?ca_file=b",
    ):
        with pytest.raises(ValueError, match="INVRSS_MQTT_URL") as raised:
            broker_at(url)
        assert "hush" not in str(raised.value)


def test_events_positions_and_counts_go_out_with_their_discovery(tracked, phones, owner, broker, peer):
    owner.post(PAGE, {"save": "", "publish": "discovery", "accept": "nothing"})
    assert "Changed MQTT" in tracked.audit_entries.latest("pk").event
    cart = f"{OWN}/devices/cart %2F%2B%23 ü"
    with bridged(broker.url):
        assert "The bridge is connected" in owner.get(PAGE).text
        phones.stand("cart /+# ü", "Lobby")
        wait_for(lambda: peer.last.get(f"{OWN}/zones/1/West") == "1" and f"{cart}/zone" in peer.last)
        assert json.loads(wait_for(lambda: peer.on(f"{cart}/position"))[0])["point"] == "Lobby"
        assert [json.loads(each)["type"] for each in peer.on(f"{OWN}/events")] == ["enter"]
        kept = retained(broker)
        configs = {name: json.loads(each) for name, each in kept.items() if name.startswith("homeassistant/")}
        assert kept.keys() - configs == {"invrss/status", f"{cart}/zone", f"{OWN}/zones/1/West", f"{OWN}/zones/1/East"}
        assert len({config["unique_id"] for config in configs.values()}) == len(configs) == 6
        for name, config in configs.items():
            assert re.fullmatch(r"homeassistant/(sensor|binary_sensor|device_tracker)(/[\w-]+){2}/config", name, re.A)
            assert kept[config["availability_topic"]] == "online" and config["device"]["identifiers"]
            for field in re.findall(r"value_json\.(\w+)", config.get("value_template", "")):
                assert json.loads(kept[config["state_topic"]])[field]

        peer.send("homeassistant/status", "online")
        wait_for(lambda: all(len(peer.on(name)) == 2 for name in configs))

        recording.record(tracked)
        tracked.silent_after_s = 0
        recording.sweep(tracked)
        wait_for(lambda: json.loads(peer.last[f"{cart}/zone"])["present"] is False)
    wait_for(lambda: retained(broker)["invrss/status"] == "offline")


def test_what_is_retained_follows_deletion_renaming_counts_only_and_off(tracked, phones, broker, peer):
    def gone(word):
        return wait_for(lambda: word not in json.dumps(held(broker)))

    MqttLink.objects.create(site=tracked, publish="discovery")
    for device in ("cart", "bed", "nurse"):
        phones.stand(device, "Lobby")
    with bridged(broker.url):
        wait_for(lambda: f"{OWN}/devices/nurse/zone" in peer.last)
        forget(tracked, "cart", "test")
        gone("cart")
        tracked.floors.get().zones.filter(name="East").update(name="Far end")
        gone("East")
    forget(tracked, "bed", "test")
    with bridged(broker.url):
        gone("bed")
        assert "nurse" in json.dumps(held(broker))
        configure(tracked, tracking="counts")
        gone("nurse")
        wait_for(lambda: peer.last[f"{OWN}/zones/1/West"] == "0" and f"{OWN}/zones/1/Far end" in peer.last)
        phones.stand("visitor", "Lobby")
        wait_for(lambda: peer.last[f"{OWN}/zones/1/West"] == "1" and peer.on(f"{OWN}/events"))
        assert not [each for each in peer.seen if b"visitor" in each.topic.encode() + each.payload]
        configure(tracked, tracking="off")
        wait_for(lambda: not held(broker))


def test_what_is_retained_goes_when_a_device_expires_and_with_its_site(tracked, phones, broker):
    MqttLink.objects.create(site=tracked, publish="discovery")
    phones.stand("cart", "Lobby")
    recording.record(tracked)
    tracked.silent_after_s = tracked.keep_positions_days = 0
    recording.sweep(tracked)
    with bridged(broker.url):
        wait_for(lambda: "cart" in json.dumps(held(broker)))
        expire(tracked)
        wait_for(lambda: "cart" not in json.dumps(held(broker)))
        delete_site(tracked, "test")
        wait_for(lambda: not held(broker))


def test_the_bridge_comes_back_with_the_broker(tracked, phones, broker):
    MqttLink.objects.create(site=tracked, publish="plain")
    with bridged(broker.url):
        wait_for(lambda: held(broker))
        broker.__exit__()
        wait_for(lambda: "cannot be reached" in MqttLink.objects.get().problem)
        phones.stand("cart", "Lobby")
        broker.__enter__()
        wait_for(lambda: held(broker).get(f"{OWN}/zones/1/West") == "1" and not MqttLink.objects.get().problem)
        assert held(broker)[f"{OWN}/zones/1/East"] == "0" and "homeassistant" not in json.dumps(held(broker))


def test_a_signed_scan_is_taken_once_on_its_own_topic_and_in_its_own_minute(tracked, owner, broker, peer):
    secret = owner.post(PAGE, {"save": "", "publish": "nothing", "accept": "signed"}).context["secret"]
    name, body = f"{OWN}/scans/cart%2F1", {"scans": [scan_at("Lab")]}
    with bridged(broker.url) as running:
        peer.send(name, message := signed(secret, name, body))
        assert [(each["device"], each["point"]) for each in wait_for(lambda: reading.devices(tracked))] == [
            ("cart/1", "Lab")
        ]
        for cause, to, payload in [
            ("taken already", name, message),
            ("does not fit", f"{OWN}/scans/bed", message),
            ("does not fit", name, signed(new_secret(), name, body)),
            ("is old", name, signed(secret, name, body, age=120)),
            ("time and signature", name, body),
        ]:
            assert cause in refusal_of(running, lambda to=to, payload=payload: peer.send(to, payload))
    assert tracked.devices.get().positions.count() == 1
    assert "time and signature" in (page := owner.get(PAGE).text) and secret not in page
    assert not held(broker)


def test_unsigned_scans_are_checked_as_over_http_and_never_taken_from_the_brokers_memory(tracked, broker, peer):
    MqttLink.objects.create(site=tracked, accept="broker")
    tags.list_tags(tracked, {"02:00:00:00:01:01": "tag"}, "test")
    name, body = f"{OWN}/scans/cart", {"scans": [scan_at("Lab")]}
    peer.send(f"{OWN}/scans/ghost", body, retain=True)
    with bridged(broker.url) as running:
        wait_for(lambda: "retained" in MqttLink.objects.get().refusal)
        for cause, payload in [
            ("not valid JSON", "{"),
            ("one or more scans", "[]"),
            ("must be a number of dBm", {"scans": [{"a": 7000}]}),
            ("at most 100 scans", {"scans": [{}] * 101}),
            ("time: Send a time", body | {"time": "noon"}),
        ]:
            assert cause in refusal_of(running, lambda payload=payload: peer.send(name, payload))
        peer.send("invrss/elsewhere/scans/stranger", body)
        peer.send(name, body)
        peer.send(f"{OWN}/receivers/hall", {"heard": {"ble:02:00:00:00:01:01": -60}})
        assert b"hall" in wait_for(lambda: shared().take_gathered(tracked.pk, 0))[0]
        MqttLink.objects.update(accept="nothing")
        wait_for(lambda: running.links["office"].accept == "nothing")
        assert "from nobody" in refusal_of(running, lambda: peer.send(f"{OWN}/scans/late", body))
    assert [each["device"] for each in reading.devices(tracked)] == ["cart"]


def test_a_broker_with_tls_and_a_password(site, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "own.pem")
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users := tmp_path / "users", "me", "p@ss/"], check=True)
    link = MqttLink.objects.create(site=site, publish="plain")

    def problem(url):
        with bridged(url):
            link.refresh_from_db()
        return link.problem

    with Mosquitto(tmp_path, f"certfile {own}", f"keyfile {own}", f"password_file {users}") as broker:
        at = f"127.0.0.1:{broker.port}"
        assert problem(f"mqtts://me:p%40ss%2F@{at}?ca_file={ca}") == ""
        assert "Not authorized" in problem(f"mqtts://me:wrong@{at}?ca_file={ca}")
        assert "certificate verify failed" in problem(f"mqtts://me:p%40ss%2F@{at}")
