from functools import cache
from itertools import chain, count
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.utils.text import slugify

from invrss_site.web.filters import as_percent
from invrss_site.web.forms import KeepsOthersChanges
from surveys.models import Site
from surveys.models.sites import Measure


@cache
def time_zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(available_timezones() - {"localtime", "Factory"})]


class PercentField(forms.FloatField):
    """A share from 0 to 1, typed as a percentage."""

    def __init__(self, lowest: float = 0, **options: Any) -> None:
        super().__init__(min_value=lowest, max_value=100, **options)

    def prepare_value(self, value: object) -> object:
        return as_percent(value) if isinstance(value, float) else value

    def clean(self, value: object) -> float | None:
        percent = super().clean(value)
        return None if percent is None else round(percent / 100, 9)


class NewSiteForm(forms.ModelForm):
    time_zone = forms.ChoiceField(
        choices=time_zones, initial="UTC", help_text="Scan times with no offset are read in it."
    )

    class Meta:
        model = Site
        fields = ["name", "slug", "time_zone"]
        labels = {"slug": "Short name"}
        help_texts = {
            "slug": "Used in addresses and commands: letters, digits and hyphens. Leave it empty to have one made."
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["slug"].required = False

    def clean_slug(self) -> str:
        if self.cleaned_data["slug"]:
            return self.cleaned_data["slug"]
        # A name in another script leaves nothing, and two names may leave the same.
        name = self.cleaned_data.get("name", "")
        stem = slugify(name)[:45] or "site"
        # The same name again is most likely a form sent twice, so it keeps its short name and is refused.
        taken = set(Site.objects.filter(slug__startswith=stem).exclude(name=name).values_list("slug", flat=True))
        return next(slug for slug in chain([stem], (f"{stem}-{number}" for number in count(2))) if slug not in taken)


class SiteSettingsForm(KeepsOthersChanges, forms.ModelForm):
    KEPT_IF_EMPTY = ("measure", "tracking", "keep_positions_days", "silent_after_s")

    time_zone = forms.ChoiceField(choices=time_zones, help_text="Scans that are already stored keep their instant.")
    measure = forms.ChoiceField(
        label="What counts as a success",
        help_text="The right point fits checks that stood at the map’s named points. The distance fits all others.",
        choices=Measure.choices,
    )
    target_success = PercentField(label="Target success (%)", help_text="The share of scans that should be a success.")
    rescan_below = PercentField(
        label="Ask for another scan below this confidence (%)",
        help_text="Higher gives fewer wrong answers and more requests to rescan. Leave it empty for the default.",
        required=False,
    )

    class Meta:
        model = Site
        fields = [
            *("name", "time_zone", "measure", "target_success", "target_m"),
            *("rescan_below", "margin_db", "margin_deviations"),
            *("tracking", "keep_positions_days", "silent_after_s", "learn_from_traffic"),
        ]
        labels = {
            "target_m": "Target distance (m)",
            "margin_db": "Margin (dB)",
            "margin_deviations": "Margin in standard deviations",
            "keep_positions_days": "Keep positions for (days)",
            "silent_after_s": "A device is silent after (seconds)",
            "learn_from_traffic": "Learn from live scans",
        }
        help_texts = {
            "target_m": "An answer on the right floor and this near the truth counts as within the target.",
            "margin_db": "The two invariant methods count a reading for a point when it is this near the point's mean.",
            "margin_deviations": "If given, it takes the place of the margin in dB.",
            "tracking": "Tell people before you follow them. Changing it from On deletes every stored position.",
            "keep_positions_days": "Older ones are deleted for good.",
            "silent_after_s": "With no position for this long, it leaves its zone and the live map.",
            "learn_from_traffic": "The map takes in new sources and drifting levels. It keeps no device or time.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.KEPT_IF_EMPTY:
            self.fields[name].required = False

    def clean(self) -> None:
        for name in self.cleaned_data.keys() & self.KEPT_IF_EMPTY:
            self.cleaned_data[name] = self.cleaned_data[name] or getattr(self.instance, name)
