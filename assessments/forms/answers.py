"""Answering several questions at once, and listing an outside claim."""

from collections.abc import Mapping
from typing import Any

from django import forms

from assessments.services import answers
from assessments.services.earlier_answers import Suggestion
from checklists.checklist import Checklist, Question, Requirement
from fieldkit.errors import UserError


class OpenQuestionsForm(forms.Form):
    """Any of its questions may be left blank. `cleaned_data` has each answer as it is stored, by question id."""

    def __init__(
        self, data: Any, checklist: Checklist, questions: list[Question], suggestions: Mapping[str, Suggestion]
    ) -> None:
        super().__init__(data)
        self.checklist = checklist
        self.questions = questions
        for question in questions:
            field = self.fields[_field_name(question)] = _field_for(question)
            if suggestion := suggestions.get(question.id):
                field.initial = suggestion.value.split(",") if question.type == "choices" else suggestion.value
                field.help_text = suggestion.origin

    def clean(self) -> None:
        for question in self.questions:
            value = self.cleaned_data.pop(_field_name(question), "")
            try:
                self.cleaned_data[question.id] = answers.cleaned(
                    question, ",".join(value) if isinstance(value, list) else value
                )
            except UserError as error:
                self.add_error(_field_name(question), str(error))

    def yes_no_fields(self) -> list[tuple[Requirement, forms.BoundField]]:
        return self._with_requirements(affirmable=True)

    def other_fields(self) -> list[tuple[Requirement, forms.BoundField]]:
        return self._with_requirements(affirmable=False)

    def _with_requirements(self, *, affirmable: bool) -> list[tuple[Requirement, forms.BoundField]]:
        return [
            (self.checklist.requirement_asking[question.id], self[_field_name(question)])
            for question in self.questions
            if (question.id in self.checklist.affirmable) == affirmable
        ]


def _field_name(question: Question) -> str:
    """Not the bare id: in a template, a field called `errors` would hide `form.errors`."""
    return f"answer-{question.id}"


def _field_for(question: Question) -> forms.Field:
    common: dict[str, Any] = {"label": question.text, "help_text": question.hint, "required": False}
    if question.type == "choices":
        return forms.MultipleChoiceField(choices=question.options, widget=forms.CheckboxSelectMultiple, **common)
    if choices := answers.options(question):
        return forms.ChoiceField(choices=choices, widget=forms.RadioSelect, **common)
    if question.type == "text":
        return forms.CharField(widget=forms.Textarea({"rows": 2, "dir": "auto"}), **common)
    attributes = {"dir": "auto"} if question.type == "line" else {"class": "short", "inputmode": "decimal"}
    return forms.CharField(widget=forms.TextInput(attributes), **common)


class ClaimForm(forms.Form):
    kind = forms.ChoiceField(
        label="It is", choices={"score": "A score", "injection": "An injection rate", "risk": "A risk rating"}
    )
    text = forms.CharField(label="The claim", max_length=500, help_text="For example: 8.5% of injections succeed.")
    measured_by = forms.ChoiceField(
        label="Who measured it?",
        choices={"vendor": "The vendor", "third_party": "A third party"},
        widget=forms.RadioSelect,
    )
    measured_on = forms.CharField(label="On what?", max_length=500, help_text="The benchmark, data or setting.")
