"""The jobs that a worker finds here."""

from guideline.demo import create_clinic, create_demo
from guideline.scenarios import plan_forecast, plan_replay, plan_search, plan_spacing
from guideline.site_report.remedies import mend_floors
from guideline.studies import guideline_separation, guideline_success

__all__ = [
    "create_clinic",
    "create_demo",
    "guideline_separation",
    "guideline_success",
    "mend_floors",
    "plan_forecast",
    "plan_replay",
    "plan_search",
    "plan_spacing",
]
