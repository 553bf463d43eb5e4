"""What can be posted about a tool: one form for each part that is saved on its own."""

import json
import re
from decimal import Decimal
from typing import Any

from django import forms

from assessments.services.answers import plain_number
from checklists.checks.bounds import MAX_WORST_CALL_LENGTH
from checklists.tools import EFFECTS, PRIVILEGES
from fieldkit.documents import BadFileError, SmallCalls, ToolDefinition
from fieldkit.tools.definitions import define
from fieldkit.tools.limits import is_machine_limit

MAX_HOSTS = 200
CLASSES = {"auto": "Auto", "gated": "Gated", "forbidden": "Forbidden"}


class CountField(forms.IntegerField):
    def to_python(self, value: Any) -> int | None:
        return super().to_python(plain_number(value or ""))


class NumberField(forms.DecimalField):
    def to_python(self, value: Any) -> Any:
        return super().to_python(plain_number(value or ""))


class ClassForm(forms.Form):
    access = forms.TypedChoiceField(label="Class", choices=CLASSES, required=False, empty_value=None)
    effects = forms.MultipleChoiceField(choices=list(EFFECTS.items()), required=False)
    sandboxed = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        """Choosing a class also confirms the tool."""
        data = self.cleaned_data
        effects = [effect for effect in EFFECTS if effect in data.get("effects", [])]
        sandboxed = data.get("sandboxed", False) and "runs_code" in effects
        return data | {"effects": effects, "sandboxed": sandboxed, "confirmed": bool(data.get("access"))}


class IdentityForm(forms.Form):
    identity = forms.CharField(max_length=200, required=False)
    privilege = forms.TypedChoiceField(
        label="Rights", choices=list(PRIVILEGES.items()), required=False, empty_value=None
    )


class HostsForm(forms.Form):
    hosts = forms.CharField(max_length=20_000, required=False)
    none = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        hosts = _hosts(self.cleaned_data.get("hosts", ""))
        if hosts and self.cleaned_data["none"]:
            raise forms.ValidationError("List hosts or tick “no host”, not both.")
        return {"hosts": hosts if hosts or self.cleaned_data["none"] else None}


def _hosts(text: str) -> list[str]:
    hosts = list(dict.fromkeys(re.findall(r"[^\s,;]+", text)))
    if len(hosts) > MAX_HOSTS:
        raise forms.ValidationError(f"An allowlist holds {MAX_HOSTS} hosts at most.")
    return hosts


class CallsForm(forms.Form):
    calls_per_day = CountField(label="Calls a day", min_value=0, max_value=10**9, required=False)


class SmallCallsForm(forms.Form):
    argument = forms.CharField(strip=False, required=False)
    maximum = NumberField(label="Largest small call", max_digits=24, decimal_places=12, required=False)
    count = CountField(label="Calls a day", max_value=10**9, required=False)
    total = NumberField(label="Total a day", max_digits=24, decimal_places=12, required=False)

    def clean(self) -> dict[str, Any]:
        """With no number at all, there is no rule."""
        given = [self.cleaned_data.get(name) is not None for name in ("maximum", "count", "total")]
        if self.errors or not any(given):
            return {"small_calls": None}
        if not all(given):
            raise forms.ValidationError("Give all three numbers: the largest small call, and both caps for a day.")
        return {"small_calls": SmallCalls(**self.cleaned_data)}


class WorstCallForm(forms.Form):
    worst_call = forms.CharField(max_length=MAX_WORST_CALL_LENGTH, required=False)


class BoundForm(forms.Form):
    minimum = NumberField(max_digits=30, decimal_places=12, required=False)
    maximum = NumberField(max_digits=30, decimal_places=12, required=False)
    size = CountField(min_value=1, required=False)
    required = forms.BooleanField(required=False)
    closed = forms.BooleanField(required=False)
    rule = forms.CharField(max_length=500, required=False)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        _validate_bounds(data.get("minimum"), data.get("maximum"), data.get("size"))
        return data


class ManyBoundsForm(forms.Form):
    closed = forms.BooleanField(required=False)
    required = forms.BooleanField(required=False)
    characters = CountField(min_value=1, required=False)
    items = CountField(min_value=1, required=False)
    minimum = NumberField(max_digits=30, decimal_places=12, required=False)
    maximum = NumberField(max_digits=30, decimal_places=12, required=False)
    rule = forms.CharField(max_length=500, required=False)
    named = forms.CharField(label="Argument", max_length=500, required=False)

    def clean(self) -> dict[str, Any]:
        """The fields that were filled in, by the type of argument that they bound."""
        filled = {name: value for name, value in self.cleaned_data.items() if value is not False and value != ""}
        _validate_bounds(filled.get("minimum"), filled.get("maximum"), filled.get("characters"), filled.get("items"))
        fields = {
            "object": {"closed": "closed"},
            "string": {"size": "characters"},
            "array": {"size": "items"},
            "number": {"minimum": "minimum", "maximum": "maximum", "required": "required"},
            "any": {"rule": "rule"},
        }
        bounds = {
            kind: {key: filled[name] for key, name in names.items() if filled.get(name) is not None}
            for kind, names in fields.items()
        }
        if not self.errors and not any(bounds.values()):
            raise forms.ValidationError("Say what the code bounds.")
        return {"bounds": bounds, "named": filled.get("named", "")}


def _validate_bounds(low: Decimal | None, high: Decimal | None, *sizes: int | None) -> None:
    if low is not None and high is not None and low > high:
        raise forms.ValidationError("The minimum is above the maximum.")
    if any(end is not None and is_machine_limit(end) for end in (low, high, *sizes)):
        raise forms.ValidationError("That is a machine's limit, not a bound. Give the real one.")


PART_FORMS: dict[str, type[forms.Form]] = {
    "class": ClassForm,
    "identity": IdentityForm,
    "hosts": HostsForm,
    "calls": CallsForm,
    "small": SmallCallsForm,
    "worst": WorstCallForm,
    "bound": BoundForm,
}


class ServerForm(IdentityForm):
    """What is said once for all the tools of one server."""

    hosts = forms.CharField(max_length=20_000, required=False)
    local = forms.BooleanField(required=False)

    def clean(self) -> dict[str, Any]:
        hosts = _hosts(self.cleaned_data.get("hosts", ""))
        if hosts and self.cleaned_data["local"]:
            raise forms.ValidationError("List hosts or say that the server is local, not both.")
        return self.cleaned_data | {"hosts": hosts or None}


class SetupForm(CallsForm):
    closed = forms.BooleanField(required=False)
    call_size_cap = CountField(label="Cap on a call", min_value=1, required=False)


class NewToolForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Exactly as the model calls it.")
    description = forms.CharField(
        label="Description (optional)",
        max_length=20_000,
        required=False,
        help_text="What the model is told about it.",
        widget=forms.Textarea({"rows": 2}),
    )
    schema = forms.CharField(
        label="Input schema",
        max_length=200_000,
        required=False,
        help_text="Its JSON Schema. Leave it empty for a tool that takes no arguments.",
        widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
    )

    definition: ToolDefinition

    def clean(self) -> None:
        if self.errors:
            return
        data = self.cleaned_data
        try:
            schema = json.loads(data["schema"] or '{"type": "object", "additionalProperties": false}')
            if not isinstance(schema, dict):
                raise BadFileError("A schema is a JSON object, in braces.")
            self.definition = define(data["name"], data["description"].replace("\r\n", "\n"), schema)
        except (ValueError, RecursionError) as error:
            self.add_error("schema", f"This is not valid JSON: {error}.")
        except BadFileError as error:
            self.add_error("schema", str(error))
