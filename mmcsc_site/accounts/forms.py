from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms

from mmcsc_site.accounts import throttle

PASSWORD_HELP = "At least 8 characters, and not a common password."


class LoginForm(auth_forms.AuthenticationForm):
    error_messages = auth_forms.AuthenticationForm.error_messages | {
        "invalid_login": "That name and password do not match."
    }
    throttled = False

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        name = self.cleaned_data["username"]
        if not throttle.admit(throttle.address_of(self.request), name[:150]):
            self.throttled = True
            raise forms.ValidationError(
                f"Too many wrong passwords. Try again in {throttle.WINDOW_MINUTES} minutes."
            )
        cleaned = super().clean()
        throttle.forgive(name)
        return cleaned


class BriefHelp(forms.BaseForm):
    """Django's help is a list in HTML, which our field template shows as text."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.help_text = PASSWORD_HELP if name.endswith("password1") else ""


class FirstAdminForm(BriefHelp, auth_forms.UserCreationForm):
    pass


class ChoosePasswordForm(BriefHelp, auth_forms.SetPasswordForm):
    pass


class ChangePasswordForm(BriefHelp, auth_forms.PasswordChangeForm):
    pass


class AdminNameForm(forms.Form):
    name = forms.CharField(label="Username", max_length=150)
