"""Forms for sessions, floors and what stands on them."""

import re
from typing import Any

from django import forms

from invrss_site.errors import InputError
from invrss_site.web.forms import KeepsOthersChanges
from surveys.editor.grid import MAX_GRID_POINTS
from surveys.formats.limits import MAX_COORDINATE, MAX_LABEL_LENGTH
from surveys.models import Session


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """The form's values, or its first fault as an InputError."""
    if form.is_valid():
        return form.cleaned_data
    name, faults = next(iter(form.errors.items()))
    raise InputError(f"{form[name].label}: {faults[0]}" if name in form.fields else str(faults[0]))


def metres(label: str, *, required: bool = True, least: float = -MAX_COORDINATE) -> forms.FloatField:
    return forms.FloatField(label=label, required=required, min_value=least, max_value=MAX_COORDINATE)


class SessionForm(KeepsOthersChanges, forms.ModelForm):
    class Meta:
        model = Session
        fields = ["name", "quiet", "pooled"]
        labels = {"quiet": "Quiet: surveyed with nobody about", "pooled": "Pool with earlier calibrations"}
        help_texts = {
            "pooled": "Matters only where the map is made of calibrations alone: keeps the earlier scans of its points "
            "instead of replacing them. This also holds for the sessions imported with it.",
        }


class FloorForm(KeepsOthersChanges, forms.Form):
    name = forms.CharField(
        label="Floor name",
        max_length=MAX_LABEL_LENGTH,
        required=False,
        help_text="Such as 1 or Ground. If your scan files name it, use their name.",
    )
    building = forms.CharField(
        max_length=MAX_LABEL_LENGTH,
        required=False,
        help_text="Only for a site with several.",
        widget=forms.TextInput({"list": "buildings"}),
    )
    plan = forms.FileField(
        label="Plan",
        required=False,
        help_text="Optional. PNG, JPEG, PDF, an Ekahau .esx, or a ROS map's .yaml with its picture.",
        widget=forms.FileInput({"accept": ".png,.jpg,.jpeg,.pdf,.esx,.yaml,.yml,.pgm,.bmp,.zip"}),
    )
    page = forms.IntegerField(label="Page of a PDF, or floor of a project", min_value=1, required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # Django checks one file of a field. The view reads them all.
        self.fields["plan"].widget.attrs["multiple"] = True


class DegreesField(forms.CharField):
    """Latitude and longitude, as a web map copies them."""

    PAIR = re.compile(r"\(?([-+]?\d+(?:[.,]\d+)?)°? ?([NS]?)(?:[,;]? +|[,;])([-+]?\d+(?:[.,]\d+)?)°? ?([EW]?)\)?")

    def clean(self, value: Any) -> tuple[float, float]:
        match = self.PAIR.fullmatch(super().clean(value).upper().replace("−", "-"))
        if not match:
            raise forms.ValidationError("Give the latitude and then the longitude, such as 41.45312, -8.28917.")
        latitude, longitude = (float(match[at].replace(",", ".")) for at in (1, 3))
        return -abs(latitude) if match[2] == "S" else latitude, -abs(longitude) if match[4] == "W" else longitude


class EarthForm(forms.Form):
    x1, y1, x2, y2 = (metres(f"{axis} (m)") for axis in "xyxy")
    degrees1, degrees2 = (
        DegreesField(label="Latitude, longitude", max_length=100, widget=forms.TextInput({"placeholder": example}))
        for example in ("Such as 41.45312, -8.28917", "")
    )


class ZonesForm(forms.Form):
    file = forms.FileField(label="GeoJSON file", widget=forms.FileInput({"accept": ".geojson,.json"}))
    frame = forms.ChoiceField(
        label="Its coordinates are", choices=[("wgs84", "Longitude and latitude"), ("floor", "This floor's metres")]
    )


class ExtentForm(forms.Form):
    left = metres("Left edge, x (m)")
    right = metres("Right edge, x (m)")
    bottom = metres("Bottom edge, y (m)")
    top = metres("Top edge, y (m)", required=False)
    carry = forms.BooleanField(required=False)


class RulerForm(forms.Form):
    """Two spots as shares of the plan's width and height, from its bottom left corner."""

    u1, v1, u2, v2 = (forms.FloatField(label="The two spots", min_value=-1, max_value=2) for _ in range(4))
    distance = metres("Distance (m)", least=0.01)
    x = metres("First spot's x (m)", required=False)
    y = metres("First spot's y (m)", required=False)
    carry = forms.BooleanField(required=False)


class PlannedForm(forms.Form):
    """What an access point gets back when its removal is undone."""

    planned = forms.BooleanField(required=False)
    new_since = forms.DateTimeField(required=False)


class MarkerForm(forms.Form):
    """A point, an access point or a zone. With no id it is a new one."""

    id = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    name = forms.CharField(max_length=MAX_LABEL_LENGTH, required=False)
    x = metres("x (m)", required=False)
    y = metres("y (m)", required=False)

    def clean(self) -> None:
        if (self.cleaned_data.get("x") is None) != (self.cleaned_data.get("y") is None):
            raise forms.ValidationError("Give both x and y, or neither.")


class ListField(forms.CharField):
    """Many values in one field, as a form may have only a thousand fields."""

    def __init__(self, item: forms.Field, separator: str, **options: Any) -> None:
        super().__init__(**options)
        self.item, self.separator = item, separator

    def clean(self, value: Any) -> list[Any]:
        parts = [part for part in super().clean(value).split(self.separator) if part.strip()]
        if not 1 <= len(parts) <= MAX_GRID_POINTS:
            raise forms.ValidationError(f"Give from 1 to {MAX_GRID_POINTS:,} at a time.")
        return [self.item.clean(part) for part in parts]


class NamesForm(forms.Form):
    names = ListField(forms.CharField(max_length=MAX_LABEL_LENGTH), "\n")


class IdsForm(forms.Form):
    ids = ListField(forms.IntegerField(min_value=1, max_value=2**62), ",", label="Points")


class CornersForm(forms.Form):
    corners = ListField(metres("Corner"), ",")

    def clean_corners(self) -> list[float]:
        if len(self.cleaned_data["corners"]) % 2:
            raise forms.ValidationError("Each needs an x and a y.")
        return list(self.cleaned_data["corners"])


class AreaForm(CornersForm):
    spacing = metres("Spacing (m)", least=0.1)


class PatternsForm(KeepsOthersChanges, forms.Form):
    patterns = forms.CharField(
        label="One pattern a line",
        max_length=10_000,
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "Such as *iPhone* or 02:1a:11:*"}),
        help_text="Matched against BSSIDs and network names, also those of later surveys. "
        "* stands for any text and ? for one character. Letter case does not matter.",
    )
