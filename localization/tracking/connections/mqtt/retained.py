"""What the broker should retain for a site. The bridge clears whatever else it finds under these topics."""

from collections.abc import Iterator

import orjson

from localization.tracking import reading
from localization.tracking.connections.models import MqttLink
from localization.tracking.connections.mqtt import home_assistant
from localization.tracking.connections.mqtt.broker import Broker
from localization.tracking.connections.mqtt.topics import topic
from localization.tracking.presence import ZONE
from surveys.models.sites import Tracking

MAX_DEVICES = 5_000


def retained_filters(broker: Broker) -> list[str]:
    own = broker.prefix
    return [f"{own}/+/devices/+/zone", f"{own}/+/zones/+/+", f"{broker.discovery}/+/{broker.node}/+/config"]


def announcements_of(broker: Broker, name: str) -> list[str]:
    """The discovery topics that a state's topic may have. A broker that names the state may have dropped these."""
    if name.startswith(f"{broker.discovery}/") and name.endswith("/config"):
        return []
    of_kind = home_assistant.of_device if name.split("/")[-3] == "devices" else home_assistant.of_zone
    return list(of_kind(broker, name, ""))


def retained_of(broker: Broker, link: MqttLink) -> Iterator[tuple[str, bytes]]:
    site, announce = link.site, link.publish == MqttLink.Publish.DISCOVERY
    if site.tracking == Tracking.OFF:
        return
    start = f"{broker.prefix}/{site.slug}"
    zones = [row for row in reading.occupancy(site) if row["zone"] is not None]
    several_floors = len({row["floor_id"] for row in zones}) > 1
    for row in zones:
        floor = " ".join(filter(None, (row["building"], row["floor"])))
        name = topic(start, "zones", floor, row["zone"])
        if announce:
            label = f"{row['zone']} ({floor})" if several_floors and floor else row["zone"]
            yield from home_assistant.of_zone(broker, name, label).items()
        yield name, b"%d" % row["devices"]
    if site.tracking != Tracking.ON:
        return
    live = {each.device: each.zone for each in reading.present(site) if each.device}
    newest = site.devices.order_by("-pk").values_list("name", flat=True)[:MAX_DEVICES]
    for device in list(dict.fromkeys([*sorted(live), *newest]))[:MAX_DEVICES]:
        name = topic(start, "devices", device, "zone")
        if announce:
            yield from home_assistant.of_device(broker, name, device).items()
        place = dict(zip(ZONE, live.get(device) or (None, None, None), strict=True))
        yield name, orjson.dumps({"device": device, "present": device in live} | place)
