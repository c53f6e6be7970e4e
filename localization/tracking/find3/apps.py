from django.apps import AppConfig


class Find3Config(AppConfig):
    name = "localization.tracking.find3"

    def ready(self) -> None:
        from localization.tracking.find3 import receipts
        from localization.tracking.signals import forgetting

        forgetting.connect(receipts.forget)
