"""The one process that talks to the broker, for every site that has turned MQTT on."""

import logging
import ssl
import time
from collections.abc import Callable
from typing import Any

import orjson
from django.db import DatabaseError, InterfaceError, close_old_connections, connection
from django.utils import timezone
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from localization.tracking import feed
from localization.tracking.connections.models import MqttLink
from localization.tracking.connections.mqtt import inbox
from localization.tracking.connections.mqtt.broker import Broker
from localization.tracking.connections.mqtt.retained import announcements_of, retained_filters, retained_of
from localization.tracking.connections.mqtt.topics import topic
from surveys.models.sites import Tracking

logger = logging.getLogger(__name__)

TICK_SECONDS, REVIEW_SECONDS, REPORT_SECONDS = 0.2, 1, 10
KEEPALIVE_SECONDS, RECONNECT_SECONDS = 30, 2
MAX_UNSENT = 50_000


class Bridge:
    """All on one thread, so that a sender who outruns it is held back by the broker and fills no memory here."""

    def __init__(self, broker: Broker) -> None:
        self.broker, self.inbox = broker, inbox.Inbox()
        self.links: dict[str, MqttLink] = {}
        self.cursors: dict[int, int] = {}
        # What the broker retains for us. None where it has to be sent again.
        self.held: dict[str, bytes | None] = {}
        self.problem = self.logged = ""
        self.review_at = self.report_at = 0.0
        self.asking = self.stopped = False

    def run(self) -> None:
        while not self.stopped:
            self.problem = ""
            try:
                self._converse()
            except OSError as error:
                self.problem = f"The broker cannot be reached: {error.strerror or error}."
            if not self.stopped:
                self.problem = self.problem or "The broker closed the connection."
                self._guarded(self._report)
                time.sleep(RECONNECT_SECONDS)

    def _converse(self) -> None:
        # A new client and a clean session: nothing that waited through an outage goes out or comes in late.
        broker = self.broker
        client = self.client = Client(CallbackAPIVersion.VERSION2, f"{broker.node}-bridge", clean_session=True)
        client.on_connect, client.on_message = self._connected, self._received
        # A busy Mosquitto drops receipts, which would use up any limit on the messages in flight.
        client.max_inflight_messages, client.max_queued_messages = 0, MAX_UNSENT
        client.will_set(broker.status_topic, "offline", qos=1, retain=True)
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
        client.connect(broker.host, broker.port, KEEPALIVE_SECONDS)
        tick_at = 0.0
        while not self.stopped and not client.loop(TICK_SECONDS):
            if client.is_connected() and time.monotonic() >= tick_at:
                self._guarded(self._tick)
                tick_at = time.monotonic() + TICK_SECONDS
        if stream := client.socket():
            # With no goodbye, the broker publishes the will.
            stream.close()

    def _guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            work(*arguments)
        except (DatabaseError, InterfaceError):
            connection.close()
        except Exception:
            logger.exception("The MQTT bridge failed in %s", work.__name__)

    def _connected(self, client: Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self.problem = f"The broker refused the connection: {reason}."
            return
        broker = self.broker
        self._guarded(self._read_links)
        wanted = [*(f"{broker.prefix}/+/{kind}/+" for kind in inbox.KINDS), f"{broker.discovery}/status"]
        client.subscribe([(each, 0) for each in wanted])
        client.publish(broker.status_topic, "online", qos=1, retain=True)
        self.held = dict.fromkeys(self.held)
        self._ask()

    def _received(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        name = message.topic
        levels = name.removeprefix(f"{self.broker.prefix}/").split("/")
        if name == f"{self.broker.discovery}/status":
            if message.payload == b"online" and not message.retain:
                self.held = dict.fromkeys(self.held)
        elif len(levels) == 3 and levels[1] in inbox.KINDS:
            # An empty message clears a retained one.
            if message.payload and (link := self.links.get(levels[0])):
                self._guarded(self.inbox.take, link, name, message.payload, message.retain)
        elif message.retain:
            self.held.setdefault(name, None)

    def _tick(self) -> None:
        close_old_connections()
        self._read_links()
        self._report()
        publishing = [link for link in self.links.values() if link.publish != MqttLink.Publish.NOTHING]
        self.cursors = {link.site_id: self._pass_on(link) for link in publishing}
        if (started := time.monotonic()) >= self.review_at and not self.client.want_write():
            self._review(publishing)
            # A large site must leave time for its scans.
            self.review_at = time.monotonic() + max(REVIEW_SECONDS, 10 * (time.monotonic() - started))

    def _read_links(self) -> None:
        self.links = {link.site.slug: link for link in MqttLink.objects.select_related("site")}

    def _pass_on(self, link: MqttLink) -> int:
        """Publishes a site's new events, and gives the last one's id."""
        if link.site_id not in self.cursors:
            return feed.latest(link.site_id)
        start, cursor = f"{self.broker.prefix}/{link.site.slug}", self.cursors[link.site_id]
        for event in feed.after(link.site_id, cursor):
            cursor = event["id"]
            # Other processes hear of a new setting a moment later.
            if link.site.tracking == Tracking.OFF or (event["device"] and link.site.tracking != Tracking.ON):
                continue
            if event["type"] != feed.POSITION:
                self.client.publish(f"{start}/events", orjson.dumps(event), qos=1)
            elif not self.client.want_write():
                self.client.publish(topic(start, "devices", event["device"], "position"), orjson.dumps(event))
        return cursor

    def _ask(self) -> None:
        """The broker answers with what it retains, so what went while no bridge ran is cleared too."""
        self.client.subscribe([(each, 0) for each in retained_filters(self.broker)])
        self.asking, self.review_at = True, time.monotonic() + REVIEW_SECONDS

    def _review(self, publishing: list[MqttLink]) -> None:
        """Makes what the broker retains equal to what the sites hold. A new connection sends all of it again."""
        wanted = {name: payload for link in publishing for name, payload in retained_of(self.broker, link)}
        if self.asking:
            # Echoes would fill the broker's queue for us, and push scans out of it.
            self.client.unsubscribe(retained_filters(self.broker))
            self.asking = False
        leftovers = [name for name, payload in self.held.items() if payload is None and name not in wanted]
        self.held.update({each: None for name in leftovers for each in announcements_of(self.broker, name)})
        for name in self.held.keys() - wanted.keys():
            if not self.client.publish(name, b"", retain=True).rc:
                del self.held[name]
        for name, payload in wanted.items():
            if self.held.get(name) != payload and not self.client.publish(name, payload, retain=True).rc:
                self.held[name] = payload
        if leftovers:
            # A broker drops the end of a long answer.
            self._ask()

    def _report(self) -> None:
        changed, self.logged = self.problem != self.logged, self.problem
        if changed:
            logger.warning("MQTT: %s", self.problem or "Connected again.")
        if changed or time.monotonic() >= self.report_at or not all(link.reported_at for link in self.links.values()):
            self.report_at = time.monotonic() + REPORT_SECONDS
            MqttLink.objects.update(reported_at=timezone.now(), problem=self.problem[:300])
