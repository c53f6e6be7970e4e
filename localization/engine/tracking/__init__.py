"""Following one device: its earlier scans steady each answer. docs/method.md describes the steps."""

from localization.engine.tracking.following import AFRESH_AFTER_S, follow

__all__ = ["AFRESH_AFTER_S", "follow"]
