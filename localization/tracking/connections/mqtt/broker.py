"""The operator's broker, as `INVRSS_MQTT_URL` names it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

PORTS = {"mqtt": 1883, "mqtts": 8883}
_PREFIX = re.compile(r"[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*")


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    user: str
    password: str = field(repr=False)
    prefix: str
    discovery: str = "homeassistant"
    ca_file: str | None = None

    @property
    def node(self) -> str:
        """This installation's name on the broker, and in Home Assistant."""
        return self.prefix.replace("/", "_")

    @property
    def status_topic(self) -> str:
        return f"{self.prefix}/status"


def broker_at(url: str) -> Broker:
    with suppress(KeyError, TypeError, ValueError):
        parts = urlsplit(url)
        broker = Broker(
            parts.hostname or "",
            parts.port or PORTS[parts.scheme],
            parts.scheme == "mqtts",
            unquote(parts.username or ""),
            unquote(parts.password or ""),
            parts.path.strip("/") or "invrss",
            **dict(parse_qsl(parts.query)),
        )
        sound = parts.scheme in PORTS and not parts.fragment and (broker.tls or not broker.ca_file)
        if sound and broker.host and _PREFIX.fullmatch(broker.prefix) and _PREFIX.fullmatch(broker.discovery):
            return broker
    # It is not quoted, as it may hold a password.
    raise ValueError(
        "INVRSS_MQTT_URL must look like mqtt://HOST:1883 or mqtts://USER:PASSWORD@HOST:8883/PREFIX?ca_file=PATH. "
        "Write /, ?, # and % in a password as %2F, %3F, %23 and %25."
    )
