"""Waiving a gap."""

from typing import Any

from django import forms

from assessments.forms.common import DateInput, ReasonForm
from checklists.findings import CheckResult


class WaiverForm(ReasonForm):
    expires = forms.DateField(label="Last day", widget=DateInput, help_text="The decision re-opens after it.")

    def __init__(self, data: Any, tool_gaps: list[CheckResult], initial: dict[str, Any]) -> None:
        """`tool_gaps` are those of the check that can be ticked; a check about the whole system has none."""
        super().__init__(data, initial=initial)
        if tool_gaps:
            self.fields["tools"] = forms.MultipleChoiceField(
                label="Tools that it covers",
                choices=[(gap.id, f"{gap.tool}: {gap.reason}") for gap in tool_gaps],
                widget=forms.CheckboxSelectMultiple,
                error_messages={
                    "required": "Tick at least one tool.",
                    "invalid_choice": "A tool that you ticked no longer has this gap. Check the list again.",
                },
            )
