from django import forms

from invrss_site.errors import InputError
from invrss_site.web.forms import KeepsOthersChanges
from localization.tracking.connections.models import Listening, MqttLink
from localization.tracking.connections.receivers import LONGEST_WINDOW_S
from localization.tracking.connections.tags import read_tags
from localization.tracking.connections.webhooks.destinations import allowed_addresses, destination
from localization.tracking.connections.webhooks.queue import TYPES


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=1000, widget=forms.URLInput)
    types = forms.MultipleChoiceField(
        label="Send when", choices=TYPES, initial=list(TYPES), widget=forms.CheckboxSelectMultiple
    )

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"].partition("#")[0]
        try:
            allowed_addresses(destination(url))
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return url


class MqttForm(KeepsOthersChanges, forms.ModelForm):
    class Meta:
        model = MqttLink
        fields = ["publish", "accept"]
        labels = {"accept": "Take scans from"}
        widgets = {"publish": forms.RadioSelect, "accept": forms.RadioSelect}
        help_texts = {
            "publish": "Anyone whom the broker lets subscribe can read this.",
            "accept": "Leave it to the broker only if it limits who may publish under this site’s topics.",
        }


class ListeningForm(KeepsOthersChanges, forms.ModelForm):
    follow_unlisted = forms.BooleanField(
        label="Also follow devices that are not listed",
        required=False,
        help_text="This includes the phones of visitors and passers-by, who have not agreed to it.",
    )
    window_s = forms.IntegerField(
        label="Seconds of reports in one scan",
        required=False,
        min_value=1,
        max_value=LONGEST_WINDOW_S,
        help_text="Every receiver should report within this time. Leave it empty to follow their pace.",
    )

    class Meta:
        model = Listening
        fields = ["follow_unlisted", "window_s"]


class TagsForm(forms.Form):
    tags = forms.CharField(
        label="Addresses and names",
        widget=forms.Textarea({"rows": 3, "placeholder": "02:00:00:00:00:01 Wheelchair 4"}),
        help_text="One a line. You can paste two columns of a spreadsheet. A listed address takes the new name.",
    )

    def clean_tags(self) -> dict[str, str]:
        try:
            return read_tags(self.cleaned_data["tags"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
