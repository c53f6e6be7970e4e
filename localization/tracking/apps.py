from django.apps import AppConfig


class TrackingConfig(AppConfig):
    name = "localization.tracking"

    def ready(self) -> None:
        from localization.live.signals import named
        from localization.tracking import following, forgetting, recording
        from surveys.changes import changed, rescaled

        named.connect(following.track)
        changed.connect(forgetting.follow_setting)
        rescaled.connect(recording.carry_positions)
