"""The span of time that a page covers. It lives in the address, in the site's time zone."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict
from django.utils import timezone

YEARS = range(1970, 3000)


def in_address(time: datetime) -> str:
    return f"{timezone.localtime(time):%Y-%m-%dT%H:%M}"


class MomentField(forms.DateTimeField):
    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False, widget=forms.DateTimeInput({"type": "datetime-local"}))

    def to_python(self, value: Any) -> datetime | None:
        # When clocks change, a time may come twice or never. Django would refuse it, where the first will do.
        with timezone.override("UTC"):
            time = super().to_python(value)
        if time and time.year not in YEARS:
            raise forms.ValidationError(f"Give a year from {YEARS[0]} to {YEARS[-1]}.")
        own_offset = time and not isinstance(time.tzinfo, ZoneInfo)
        return time if own_offset else time and time.replace(tzinfo=timezone.get_current_timezone())


class SpanForm(forms.Form):
    """With no `since` in the address, the span starts at `usual`. An empty one means as far back as there is."""

    since = MomentField("From")
    until = MomentField("Until")

    def __init__(self, query: QueryDict, usual: datetime) -> None:
        start = "" if query.get("until") else in_address(usual)
        super().__init__({"since": query.get("since", start), "until": query.get("until", "")})

    def clean(self) -> None:
        since, until = self.span
        if since and until and until <= since:
            self.add_error("until", "This must be later than the start.")

    @property
    def span(self) -> tuple[datetime | None, datetime | None]:
        return self.cleaned_data.get("since"), self.cleaned_data.get("until")
