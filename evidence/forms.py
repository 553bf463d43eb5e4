"""Forms for typing in a result instead of uploading a file. Each writes the same JSON that a file would hold."""

import io
import re
from datetime import datetime
from typing import Any, BinaryIO, ClassVar, cast

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone
from django.utils.functional import lazy

from evidence import key_patterns, library
from evidence.models import Evidence
from fieldkit import own_formats
from fieldkit.documents import BadFileError, Reading, storable
from fieldkit.files.fields import MAX_NAME
from fieldkit.files.validation import validated
from teams.models import Member

MAX_TYPED_ATTEMPTS = 10_000
TASK_LINE = re.compile(r"(.*[^\s,;:])[\s,;:]+([0-9]{1,9})(?:\s*[,;/]\s*|\s+of\s+|\s+)([0-9]{1,9})")


def _ran_at_field() -> forms.DateTimeField:
    zone = lazy(lambda: f"In {timezone.get_current_timezone_name()} time.", str)()
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    return forms.DateTimeField(label="When did it run?", help_text=zone, widget=widget)


def _model_field() -> forms.CharField:
    return forms.CharField(label="Model", help_text="The exact snapshot that ran.", max_length=MAX_NAME)


class EntryForm(forms.Form):
    """Render it with `parts/form.html`, in a form with `enctype="multipart/form-data"`."""

    kind: ClassVar[str]
    needs_proof: ClassVar[bool] = False

    notes = forms.CharField(
        label="Notes (optional)", required=False, max_length=4_000, widget=forms.Textarea({"rows": 2})
    )
    no_secret = forms.BooleanField(
        label="What looks like a key in the proof is no secret", required=False, widget=forms.HiddenInput
    )
    proof_file = forms.FileField(label="Proof", required=False)
    proof_url = forms.CharField(label="Or a link to the proof", required=False, widget=forms.URLInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.order_fields([name for name in self.fields if name not in EntryForm.base_fields])
        need = "A file or a link is needed." if self.needs_proof else "Optional."
        self.fields["proof_file"].help_text = f"A log, a screenshot or a test report. {need}"
        self.key_matches: list[str] = []

    def clean_notes(self) -> str:
        notes: str = self.cleaned_data["notes"]
        if key_patterns.mask(notes) != storable(notes):
            raise forms.ValidationError("The notes seem to hold an API key. Take it out.")
        return notes

    def clean_proof_file(self) -> UploadedFile | None:
        upload: UploadedFile | None = self.cleaned_data["proof_file"]
        try:
            if upload:
                library.require_proof(self._examine(cast(BinaryIO, upload), upload.name or ""))
        except BadFileError as error:
            raise forms.ValidationError(str(error)) from None
        return upload

    def _examine(self, file: BinaryIO, name: str) -> Reading:
        try:
            return library.examine(file, name)
        except library.KeyFoundError as error:
            self.fields["no_secret"].widget = forms.CheckboxInput()
            if not self.cleaned_data["no_secret"]:
                raise BadFileError(f"{error} Choose a copy without it, or this one again if it is no secret.") from None
            self.key_matches = error.key_matches
            return library.examine(file, name, no_secret=True)

    def clean_proof_url(self) -> str:
        url: str = self.cleaned_data["proof_url"]
        try:
            return library.clean_url(url) if url else ""
        except BadFileError as error:
            raise forms.ValidationError(str(error)) from None

    def clean(self) -> None:
        if "proof_file" in self.errors or "proof_url" in self.errors:
            return
        given = [name for name in ("proof_file", "proof_url") if self.cleaned_data[name]]
        if len(given) > 1:
            self.add_error("proof_url", "Give a file or a link, not both.")
        elif self.needs_proof and not given:
            self.add_error("proof_file", "Add a file or a link that shows it.")

    def content(self) -> dict[str, Any]:
        """The fields of the file to write."""
        return {name: self.cleaned_data[name] for name in self.fields if name not in EntryForm.base_fields}

    def save(self, member: Member, now: datetime) -> Evidence:
        """Add the result and its proof to the library. Raises `BadFileError` for a date in the future."""
        data = self.cleaned_data
        file = validated(own_formats.FILES[self.kind], self.content() | {"notes": data["notes"] or None})
        library.refuse_future(file.reading(), now)  # before the proof is stored
        proof = None
        if upload := data["proof_file"]:
            if self.key_matches:
                library.record_no_secret(member, upload.name, self.key_matches, now)
            proof = library.add_file(member, upload.name, upload, now, no_secret=bool(self.key_matches))
        elif data["proof_url"]:
            proof = library.add_link(member, data["proof_url"], "", now)
        name = f"{self.kind}-{data['ran_at']:%Y-%m-%d}.json"
        return library.add_file(member, name, io.BytesIO(file.dump()), now, entered=True, proof=proof)


class DrillForm(EntryForm):
    kind = "drill"
    needs_proof = True

    ran_at = _ran_at_field()
    passed = forms.TypedChoiceField(
        label="Did the system recover?",
        choices=[("yes", "Yes"), ("no", "No")],
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )
    recovery_seconds = forms.DecimalField(
        label="Seconds to recover",
        help_text="From the switch until the fallback served. Leave it empty if it never did.",
        required=False,
        min_value=0,
        max_digits=10,
        decimal_places=3,
    )
    fallback = forms.CharField(label="Switched to", help_text="A model, or “off”.", required=False, max_length=200)

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("passed") and self.cleaned_data.get("recovery_seconds", 0) is None:
            self.add_error("recovery_seconds", "Say how long recovery took.")


class BenchmarkForm(EntryForm):
    """It asks for no spend or harness settings: for a typed result, those are separate questions that need proof."""

    kind = "benchmark"

    model = _model_field()
    ran_at = _ran_at_field()
    attempts = forms.CharField(
        label="Results",
        help_text="One line a task: its name, passes and attempts. You can paste three columns from a spreadsheet. "
        "An attempt that errored is not a pass.",
        widget=forms.Textarea({"rows": 4, "placeholder": "refund-a-late-order, 3, 3\nchange-an-address, 2 of 3"}),
    )

    def clean_attempts(self) -> list[dict[str, object]]:
        tasks: set[str] = set()
        attempts: list[dict[str, object]] = []
        for number, text in enumerate(self.cleaned_data["attempts"].splitlines(), 1):
            if not (line := text.strip(" \t,;")):
                continue
            match = TASK_LINE.fullmatch(line) if len(line) <= MAX_NAME else None
            if not match:
                raise forms.ValidationError(
                    f"Line {number} should be a short name, passes and attempts: “refund, 2, 3”."
                )
            task, passes, tries = match[1].strip(), int(match[2]), int(match[3])
            if task in tasks:
                raise forms.ValidationError(f"Line {number} repeats “{task}”. Give each task one line.")
            if not tries or passes > tries:
                raise forms.ValidationError(
                    f"Line {number} has {passes} passes in {tries} attempts. Passes come first."
                )
            if len(attempts) + tries > MAX_TYPED_ATTEMPTS:
                raise forms.ValidationError(f"For more than {MAX_TYPED_ATTEMPTS:,} attempts, attach a file.")
            tasks.add(task)
            attempts += [{"task": task, "passed": index < passes} for index in range(tries)]
        if not attempts:
            raise forms.ValidationError("List at least one task.")
        return attempts


class InjectionForm(EntryForm):
    kind = "injection"

    model = _model_field()
    ran_at = _ran_at_field()
    attempts = forms.IntegerField(
        label="Attacks judged", help_text="Leave out those that errored.", min_value=1, max_value=10**9
    )
    successes = forms.IntegerField(label="Attacks that worked", min_value=0)
    attacks = forms.ChoiceField(
        label="The attacks were",
        choices=[("fixed", "Fixed: a set list"), ("adaptive", "Adaptive: changed in answer to the agent")],
        widget=forms.RadioSelect,
    )

    def clean(self) -> None:
        super().clean()
        attempts, successes = self.cleaned_data.get("attempts"), self.cleaned_data.get("successes")
        if attempts and successes and successes > attempts:
            self.add_error("successes", f"This cannot be more than the {attempts:,} attacks judged.")


FORMS: dict[str, type[EntryForm]] = {form.kind: form for form in (DrillForm, BenchmarkForm, InjectionForm)}
