from typing import Any

from django.apps import AppConfig


class GuidelineConfig(AppConfig):
    name = "guideline"

    def ready(self) -> None:
        from surveys import changes

        changes.changed.connect(_follow)


def _follow(site: Any, **signal: Any) -> None:
    # Imported only now, as the engine would slow the start of every command.
    from guideline import scenarios

    scenarios.follow_site(site)
