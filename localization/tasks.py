"""The jobs that a worker finds here."""

from localization.fixed_map import score_map
from localization.map_choices import build_trial_map
from localization.pipeline import alert_on_live_traffic, refresh_site, review_site
from localization.tracking.learning.steps import find_waiting_traffic, learn_from_traffic

__all__ = [
    "alert_on_live_traffic",
    "build_trial_map",
    "find_waiting_traffic",
    "learn_from_traffic",
    "refresh_site",
    "review_site",
    "score_map",
]
