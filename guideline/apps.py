from typing import Any

from django.apps import AppConfig


class GuidelineConfig(AppConfig):
    name = "guideline"

    def ready(self) -> None:
        from surveys import changes

        changes.changed.connect(_follow)
        changes.rescaled.connect(_follow_scale)


def _follow(site: Any, **signal: Any) -> None:
    # Imported only now, as the engine would slow the start of every command.
    from guideline import scenarios

    scenarios.follow_site(site)


def _follow_scale(floor: Any, stretch: Any, carry: bool, **signal: Any) -> None:
    from guideline.accepting.rescaling import follow_scale

    follow_scale(floor, stretch, carry)
