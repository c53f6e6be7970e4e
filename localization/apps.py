from typing import Any

from django.apps import AppConfig


class LocalizationConfig(AppConfig):
    name = "localization"

    def ready(self) -> None:
        from localization.live.signals import heard
        from localization.tracking.learning import gathering, keeping
        from surveys import changes

        heard.connect(gathering.gather)
        changes.changed.connect(keeping.follow_setting)
        changes.changed.connect(_refresh)
        changes.imported.connect(_describe)


# Both import late, so that commands which only touch the database start without NumPy.
def _refresh(site: Any, **signal: Any) -> None:
    from invrss_site.jobs.services import enqueue
    from localization.pipeline import refresh_site

    enqueue(refresh_site, site_id=site.pk)


def _describe(sessions: Any, **signal: Any) -> list[str]:
    from localization.verdicts.reading import briefly

    return briefly(sessions)
