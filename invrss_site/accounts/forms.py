from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth.models import User

from invrss_site.accounts.models import Role, Scope

ROLES = {
    Role.VIEWER: "sees every result and may try a scan",
    Role.SURVEYOR: "also uploads scans and edits floors, points and sources",
    Role.PLANNER: "also builds and activates radio maps, and runs studies",
    Role.ADMIN: "also manages members, keys and settings, and sees where devices are",
}
SCOPES = {
    Scope.LOCATE: "asks where a scan was taken",
    Scope.READ: "reads accuracy and other results",
    Scope.SURVEY: "uploads and collects scans",
    Scope.ROBOT: "claims and completes robot requests",
    Scope.TRACK: "sees, exports and deletes where devices are and have been",
}
PASSWORD_RULE = "At least 10 characters. Not a common password, digits alone or like your username."
EMAIL_USE = "For alerts and for setting a new password."


def explained(meanings: dict[Any, str], **options: Any) -> forms.ChoiceField:
    choices = [(choice.value, f"{choice.label}: {meaning}") for choice, meaning in meanings.items()]
    return forms.ChoiceField(choices=choices, initial=choices[0][0], widget=forms.RadioSelect, **options)


class InvitationForm(forms.Form):
    email = forms.EmailField(label="Email (optional)", required=False, max_length=254)
    role = explained(ROLES)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)


class KeyForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it, such as “Delivery robot”.")
    scope = explained(SCOPES)


class NewAccountForm(auth_forms.UserCreationForm):
    class Meta(auth_forms.UserCreationForm.Meta):
        fields = ("username", "email")
        labels = {"email": "Email (optional)"}
        help_texts = {"username": "Letters, digits and @ . + - _", "email": EMAIL_USE}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text, self.fields["password2"].help_text = PASSWORD_RULE, ""


class ShortPasswordHelp(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text, self.fields["new_password2"].help_text = PASSWORD_RULE, ""


class PasswordChangeForm(ShortPasswordHelp, auth_forms.PasswordChangeForm):
    pass


class SetPasswordForm(ShortPasswordHelp, auth_forms.SetPasswordForm):
    pass


class ForgottenForm(forms.Form):
    email = forms.EmailField(max_length=254)


class EmailForm(forms.Form):
    email = forms.EmailField(required=False, max_length=254, help_text=EMAIL_USE)
    # Whoever sets the address can set the password, so an unattended browser must not be enough.
    password = forms.CharField(
        label="Your password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data, initial={"email": user.email})
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")
