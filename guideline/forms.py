"""The forms of the guideline, the theory and the planner. Rates are typed in percent and kept as shares."""

import re
from dataclasses import fields, replace
from typing import Any

from django import forms

from guideline.engine import geometry, theory
from guideline.engine.brief import MAX_ACCESS_POINTS, MAX_MONTHS_AHEAD, MAX_SPAN_M, SURVEY, PlanInputs, spots
from guideline.engine.separation import MAX_POINTS, MAX_SOURCES, Setting
from guideline.studies import GuidelineQuestion
from invrss_site.errors import InputError
from invrss_site.web.filters import as_percent
from localization.engine.counts import DISTANCE, ZONE
from surveys.forms import PercentField

MAX_CURVES = 4


class CountsField(forms.CharField):
    def __init__(self, lowest: int, highest: int, **options: Any) -> None:
        self.allowed = range(lowest, highest + 1)
        super().__init__(max_length=60, help_text=f"Up to {MAX_CURVES} numbers to compare", **options)

    def clean(self, value: Any) -> tuple[int, ...]:
        words = re.findall(r"[^\s,;]+", super().clean(value))
        if not 0 < len(words) <= MAX_CURVES or not all(w.isdecimal() and int(w) in self.allowed for w in words):
            raise forms.ValidationError(
                f"Give up to {MAX_CURVES} whole numbers from {self.allowed[0]} to {self.allowed[-1]}, such as 20, 50."
            )
        return tuple(sorted(set(map(int, words))))


class QueryForm(forms.Form):
    """Bound to a page's address. Whatever that leaves out takes its initial value."""

    def __init__(self, query: Any) -> None:
        super().__init__({name: query.get(name, field.initial) for name, field in self.base_fields.items()})


class GuidelineForm(QueryForm):
    sources = CountsField(
        1, MAX_SOURCES, label="Number of sources", initial=", ".join(map(str, GuidelineQuestion.sources))
    )
    points = CountsField(
        2, MAX_POINTS, label="Number of calibration points", initial=", ".join(map(str, GuidelineQuestion.points))
    )
    effective = forms.FloatField(
        label="Effective links, α",
        min_value=0,
        max_value=1,
        initial=GuidelineQuestion.level,
        help_text="0 to 1; the paper measured 0.3",
    )
    wanted = PercentField(1, label="Wanted separation, %", initial=as_percent(GuidelineQuestion.wanted))
    width_m = forms.FloatField(label="Width, m", initial=f"{Setting.width_m:g}")
    depth_m = forms.FloatField(label="Depth, m", initial=f"{Setting.depth_m:g}")
    margin_db = forms.FloatField(
        label="Margin, dB", help_text="The least difference that counts", initial=f"{Setting.margin_db:g}"
    )
    samples = forms.IntegerField(
        label="Quiet samples a point", help_text="Calibration scans in an empty building", initial=Setting.samples
    )
    layouts = forms.IntegerField(
        label="Random layouts", help_text="More give narrower intervals", initial=Setting.layouts
    )
    seed = forms.IntegerField(label="Seed", help_text="Another gives other layouts", initial=Setting.seed)

    def clean(self) -> None:
        if not self.errors:
            data = self.cleaned_data
            setting = Setting(**{field.name: data[field.name] for field in fields(Setting)})
            self.question = GuidelineQuestion(
                data["sources"], data["points"], data["effective"], data["wanted"], setting
            )
            try:
                self.question.check()
            except InputError as error:
                self.add_error(None, str(error))


class TheoryForm(QueryForm):
    sources = forms.IntegerField(
        label="Sources",
        help_text="Access points heard at both locations",
        min_value=1,
        max_value=theory.MAX_SOURCES,
        initial=25,
    )
    separability = forms.FloatField(
        label="Separability, λ",
        min_value=theory.MIN_SEPARABILITY,
        max_value=theory.MAX_SEPARABILITY,
        initial=1,
        help_text="How far apart a source’s means lie at the two locations, in standard deviations",
    )
    margin = forms.FloatField(
        label="Margin, γ", initial=0.5, help_text="How near a mean a reading must be to vote for it; at most λ/2"
    )
    allowed = PercentField(
        0.0001, label="Allowed false rate, %", initial=5, help_text="How often a capture may name the wrong location"
    )

    def clean(self) -> None:
        if not self.errors:
            try:
                theory.check(*(self.cleaned_data[name] for name in ("sources", "separability", "margin")))
            except InputError as error:
                self.add_error(None, str(error))


class BriefForm(forms.Form):
    """The figures of a brief that are typed, not drawn. What is left empty of the survey is the planner's to choose."""

    name = forms.CharField(label="Name of the scenario", max_length=100)
    measure = forms.ChoiceField(
        label="A scan counts as placed well",
        choices=[(DISTANCE, "Within the target distance"), (ZONE, "In the right zone")],
    )
    target_m = forms.FloatField(label="Target distance, m", min_value=0.1, max_value=1000)
    target = PercentField(1, label="Target share of scans, %")
    access_point_price = forms.FloatField(
        label="Price of an access point", min_value=0, max_value=1e9, help_text="Installed, in your currency."
    )
    hour_price = forms.FloatField(label="Price of a survey hour", min_value=0, max_value=1e9)
    most_added = forms.IntegerField(label="Most access points to add", min_value=0, max_value=MAX_ACCESS_POINTS)
    neighbours = forms.IntegerField(
        label="Access points heard from elsewhere",
        min_value=0,
        max_value=MAX_ACCESS_POINTS,
        help_text="On other storeys or next door. Count devices, not network names. They help, and cost nothing.",
    )
    unplaced = forms.IntegerField(
        label="Access points in unknown places",
        min_value=0,
        max_value=MAX_ACCESS_POINTS,
        help_text="Any others that a phone hears on this floor, and that you cannot draw.",
    )
    walked = forms.TypedChoiceField(
        label="How it is surveyed",
        required=False,
        choices=[("", "Whichever is cheapest"), ("standing", "Standing at points"), ("walked", "Walking")],
        coerce="walked".__eq__,
        empty_value=None,
    )
    spacing_m = forms.FloatField(label="Points or lines apart, m", required=False, min_value=0.5, max_value=100)
    scans = forms.IntegerField(label="Scans at each point", required=False, min_value=1, max_value=100)
    months_ahead = forms.IntegerField(
        label="Months to look ahead",
        min_value=0,
        max_value=MAX_MONTHS_AHEAD,
        help_text="A survey ages. With 0, the checks are replayed as they were.",
    )
    throttled = forms.BooleanField(
        label="The survey phone is limited to 4 scans in 2 minutes, as Android is by default",
        help_text="Walking needs that limit off, so it is then suggested only for a floor that was walked before.",
        required=False,
    )
    GROUPS = {
        "": ("floor_name", "width", "depth", "name"),
        "Target": ("measure", "target_m", "target"),
        "Access points and prices": ("access_point_price", "hour_price", "most_added", "neighbours", "unplaced"),
        "Survey": ("walked", "spacing_m", "scans", "months_ahead"),
    }

    def __init__(self, data: Any, brief: PlanInputs, name: str, *, zoned: bool = False) -> None:
        typed = {key: f"{value:.12g}" if isinstance(value, float) else value for key, value in vars(brief).items()}
        typed |= {"name": name, "target": as_percent(brief.target), "walked": "walked" if brief.walked else "standing"}
        super().__init__(data, initial=typed | dict.fromkeys(brief.open_choices))
        self.brief = brief
        unneeded = {"neighbours", "unplaced"} if brief.surveyed else {"months_ahead"}
        if not zoned:
            unneeded.add("measure")
        if brief.rooms:
            unneeded = set(self.fields) - {"name", "target"}
        for key in unneeded:
            del self.fields[key]
        for key, field in self.fields.items():
            # Sent back with the form, so that an older page changes only what was touched on it.
            field.show_hidden_initial = True
            if key in ("spacing_m", "scans"):
                field.widget.attrs["placeholder"] = "The planner’s choice"

    @property
    def groups(self) -> dict[str, list[forms.BoundField]]:
        found = {title: [self[key] for key in keys if key in self.fields] for title, keys in self.GROUPS.items()}
        return {title: own for title, own in found.items() if own}

    @property
    def as_drawn(self) -> list[str]:
        return [field.as_hidden(only_initial=True) for field in self]

    @property
    def changes(self) -> dict[str, Any]:
        brief = self.brief
        touched = [key for key in self.fields if key in self.changed_data or f"initial-{key}" not in self.data]
        typed = {key: self.cleaned_data[key] for key in touched if key in vars(brief)}
        open_choices = [key for key in SURVEY if (typed[key] is None if key in typed else key in brief.open_choices)]
        found = {key: value for key, value in typed.items() if value is not None} | {"open_choices": open_choices}
        if brief.surveyed and not brief.whole_floor and "spacing_m" in {*open_choices} - {*brief.open_choices}:
            found["spacing_m"] = None
        return found


class NewScenarioForm(BriefForm):
    floor_name = forms.CharField(label="Name of the floor", max_length=100)
    width = forms.FloatField(label="Width of the floor, m", min_value=2, max_value=MAX_SPAN_M)
    depth = forms.FloatField(
        label="Depth of the floor, m", min_value=2, max_value=MAX_SPAN_M, help_text="You can draw another outline next."
    )

    def __init__(self, data: Any, brief: PlanInputs, name: str, *, new_floor: bool, zoned: bool) -> None:
        super().__init__(data, brief, name, zoned=zoned)
        for unneeded in ["floor_name"] * (not new_floor) + ["width", "depth"] * bool(brief.outline):
            self.fields.pop(unneeded, None)

    @property
    def filled(self) -> PlanInputs:
        data, brief = self.cleaned_data, replace(self.brief, **self.changes)
        if "width" in data:
            brief = replace(brief, outline=geometry.rectangle(0, 0, data["width"], data["depth"]).tolist())
        if brief.spacing_m and "spacing_m" in brief.open_choices:
            # Until the suggestion has chosen, any spacing that suits the floor's size will do.
            side = geometry.area(spots(brief.outline)) ** 0.5
            brief = replace(brief, spacing_m=round(max(min(brief.spacing_m, side / 3), side / 100, 0.5), 1))
        return brief
