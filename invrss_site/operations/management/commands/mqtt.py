from typing import Any

from django.conf import settings

from invrss_site import commands
from invrss_site.errors import Refusal
from invrss_site.operations import heartbeats
from invrss_site.operations.processes import end_with_supervisor
from invrss_site.web import refreshing
from localization.tracking.connections.mqtt.bridge import Bridge
from localization.tracking.connections.mqtt.broker import broker_at


class Command(commands.Command):
    help = "Connects the sites to the MQTT broker. Run one. `invrss run` starts it by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.MQTT_URL:
            raise Refusal("Name the broker in INVRSS_MQTT_URL, such as mqtt://localhost:1883.")
        end_with_supervisor()
        refreshing.start()
        heartbeats.start_beating(heartbeats.MQTT)
        Bridge(broker_at(settings.MQTT_URL)).run()
