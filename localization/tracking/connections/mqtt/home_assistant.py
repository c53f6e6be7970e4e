"""Home Assistant's discovery messages: https://www.home-assistant.io/integrations/mqtt/#mqtt-discovery"""

import hashlib
from functools import lru_cache
from typing import Any

import orjson

from localization.tracking.connections.mqtt.broker import Broker

REMEMBERED = 50_000


@lru_cache(REMEMBERED)
def of_device(broker: Broker, state_topic: str, name: str) -> dict[str, bytes]:
    """A zone may be called "home", which a tracker's state would misread. So the zone is a sensor of its own."""
    return _announced(
        broker,
        state_topic,
        {"name": name, "model": "Tracked device"},
        # There is no `value_json` in the empty message that clears the state.
        sensor={
            "name": "Zone",
            "value_template": "{{ value_json.zone if value_json is defined else None }}",
            "json_attributes_topic": state_topic,
        },
        device_tracker={
            "name": None,
            "value_template": "{{ 'home' if value_json is defined and value_json.present else 'not_home' }}",
            "source_type": "router",
        },
    )


@lru_cache(REMEMBERED)
def of_zone(broker: Broker, state_topic: str, name: str) -> dict[str, bytes]:
    return _announced(
        broker,
        state_topic,
        {"name": name, "model": "Zone"},
        sensor={"name": "Devices", "state_class": "measurement"},
        binary_sensor={
            "name": "Occupancy",
            "device_class": "occupancy",
            "value_template": "{{ 'ON' if value | int(0) > 0 else 'OFF' }}",
        },
    )


def _announced(broker: Broker, state_topic: str, device: dict[str, str], **entities: Any) -> dict[str, bytes]:
    # An id may hold only letters, digits, - and _.
    digest = hashlib.sha256(state_topic.encode()).hexdigest()[:20]
    shared = {
        "state_topic": state_topic,
        "availability_topic": broker.status_topic,
        "device": device | {"identifiers": [f"invrss_{digest}"], "manufacturer": "InvRSS"},
        "origin": {"name": "InvRSS"},
    }
    return {
        f"{broker.discovery}/{component}/{broker.node}/{digest}/config": orjson.dumps(
            entity | shared | {"unique_id": f"invrss_{digest}_{component}"}
        )
        for component, entity in entities.items()
    }
