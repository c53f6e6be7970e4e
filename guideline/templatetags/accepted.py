from django import template

from guideline.accepting.outcome import PlanOutcome
from guideline.models import Acceptance

register = template.Library()


@register.filter
def outcome(acceptance: Acceptance) -> PlanOutcome:
    return PlanOutcome(acceptance)
