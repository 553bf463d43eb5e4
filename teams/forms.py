from typing import Any

from allauth.account import forms as allauth
from django import forms
from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.validators import RegexValidator

from teams import tokens
from teams.models import Member, Role, Scope, User

MAX_QUORUM = 10
ROLE_LABELS = {
    Role.ADMIN: "Admin: manages people and settings",
    Role.LEAD: "Lead: assesses and proposes decisions",
    Role.REVIEWER: "Reviewer: approves or rejects them",
    Role.AUDITOR: "Auditor: reads everything, changes nothing",
}


class NameField(forms.CharField):
    # A signature reads "name <address>", so a name must not imitate an address or change the text's direction.
    default_validators = [
        RegexValidator(
            r"[<>\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]",
            "A name cannot hold <, >, line breaks or control characters.",
            inverse_match=True,
        )
    ]

    def __init__(self, label: str, **kwargs: Any) -> None:
        super().__init__(label=label, max_length=120, **kwargs)


class RolesField(forms.TypedMultipleChoiceField):
    def __init__(self) -> None:
        super().__init__(
            choices=list(ROLE_LABELS.items()),
            coerce=Role,
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Choose at least one."},
        )


class SeenNumberField(forms.IntegerField):
    """How far a growing list had got when the form was drawn. A form without it has seen none of the list."""

    def __init__(self) -> None:
        super().__init__(required=False, min_value=0, max_value=2**62, widget=forms.HiddenInput)

    def clean(self, value: Any) -> int:
        return super().clean(value) or 0


class LoginForm(allauth.LoginForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.widget.attrs.pop("placeholder", None)
            field.help_text = ""


class DisplayNameForm(forms.Form):
    name = NameField("Your name", help_text="As it will stand on what you sign.")


class NewPasswordForm(forms.Form):
    """A password typed twice, for `owner` or else for the person whom the form's other fields describe."""

    new_password = forms.CharField(
        strip=False,
        max_length=1000,
        help_text="At least 12 characters. A few unrelated words work well.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    again = forms.CharField(
        label="New password, again", strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def __init__(self, data: Any = None, owner: User | None = None) -> None:
        super().__init__(data)
        self.owner = owner or User()
        if not settings.PASSWORDS:
            del self.fields["new_password"], self.fields["again"]

    def clean_new_password(self) -> str:
        details = {name: self.cleaned_data.get(name, getattr(self.owner, name)) for name in ("name", "email")}
        password: str = self.cleaned_data["new_password"]
        validate_password(password, User(**details))
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("new_password"):
            raise forms.ValidationError("The two passwords differ.")


class JoinForm(DisplayNameForm, NewPasswordForm):
    field_order = ["name"]


class FirstStartForm(JoinForm):
    team = NameField("Team name")
    email = forms.EmailField(
        label="Your email",
        max_length=254,
        help_text="You will sign in with it.",
        widget=forms.EmailInput({"autocomplete": "username"}),
    )

    field_order = ["team", "name", "email"]


class ResetForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))


class NewTeamForm(forms.Form):
    name = NameField("Team name")


class InvitationForm(forms.Form):
    email = forms.EmailField(max_length=254)
    roles = RolesField()
    seen = SeenNumberField()


class RolesForm(forms.Form):
    roles = RolesField()
    seen = forms.CharField(widget=forms.HiddenInput)


class TeamForm(forms.Form):
    name = NameField("Team name", show_hidden_initial=True)
    quorum = forms.IntegerField(
        show_hidden_initial=True,
        min_value=1,
        max_value=MAX_QUORUM,
        help_text="How many reviewers must approve a decision. Reviews under way keep the number they started with.",
    )
    seen = forms.CharField(widget=forms.HiddenInput)


class TokenForm(forms.Form):
    name = NameField("Name", help_text="Where it will be used, such as “Deploy pipeline”.")
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=tokens.MAX_DAYS, initial=90)
    seen = SeenNumberField()

    def __init__(self, data: Any, maker: Member) -> None:
        super().__init__(data, initial={"seen": tokens.latest_token_id(maker)})
        offered = tokens.scopes_open_to(maker)
        self.fields["scopes"] = forms.TypedMultipleChoiceField(
            choices=[(scope.value, scope.label) for scope in offered],
            coerce=Scope,
            initial=offered[:1],
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Choose at least one."},
        )
        self.order_fields(["name", "scopes"])
