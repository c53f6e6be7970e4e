from django.apps import AppConfig
from django.conf import settings

from localization.tracking.connections.mqtt.broker import broker_at
from localization.tracking.connections.webhooks.destinations import allowance


class ConnectionsConfig(AppConfig):
    name = "localization.tracking.connections"

    def ready(self) -> None:
        from localization.tracking import signals
        from localization.tracking.connections import tags
        from localization.tracking.connections.mqtt import links
        from localization.tracking.connections.webhooks import queue
        from surveys.changes import changed

        signals.recorded.connect(queue.queue_events)
        signals.forgetting.connect(queue.forget_messages)
        signals.forgetting.connect(tags.forget_tags)
        signals.forgetting.connect(links.forget_refusal)
        changed.connect(queue.follow_setting)
        try:
            for entry in settings.WEBHOOK_HOSTS:
                allowance(entry)
            if settings.MQTT_URL:
                broker_at(settings.MQTT_URL)
        except ValueError as error:
            raise SystemExit(str(error)) from None
