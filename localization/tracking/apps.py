from django.apps import AppConfig


class TrackingConfig(AppConfig):
    name = "localization.tracking"

    def ready(self) -> None:
        from localization.live.signals import named
        from localization.tracking import following, forgetting
        from surveys.changes import changed

        named.connect(following.track)
        changed.connect(forgetting.follow_setting)
