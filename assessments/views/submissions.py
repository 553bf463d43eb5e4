"""The page on which a lead reads what will be signed, and submits it."""

from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments.forms.common import DateInput
from assessments.models import Assessment, State
from assessments.presenters.review import dossier
from assessments.presenters.revision import RevisionPresenter
from assessments.services import checklists, reopening, submissions
from assessments.views.decorators import assessment_view
from checklists.proposal import DATE_NAMES, MEANINGS, TERMS, Proposal, longest_days
from checklists.rule import Outcome
from fieldkit.errors import UserError
from fieldkit.wording import listed
from teams import invitations
from teams.access import require
from teams.models import Member, Role

USUAL_WAIT_DAYS = 30


def _date_field(outcome: Outcome) -> str:
    return DATE_NAMES[outcome].replace(" ", "_")


class ProposalForm(forms.Form):
    """Holds the terms of every outcome; the stylesheet shows those of the chosen one."""

    outcome = forms.TypedChoiceField(choices=[(one, one.label) for one in Outcome], coerce=Outcome)
    rationale = forms.CharField(
        max_length=10_000,
        required=False,
        help_text="Why is this the right outcome?",
        widget=forms.Textarea({"rows": 3}),
    )
    also_withheld = forms.MultipleChoiceField(label="Withhold more tools", required=False)

    def __init__(self, data: Any, sheet: RevisionPresenter, member: Member) -> None:
        super().__init__(data)
        situation, verdict = sheet.situation, sheet.verdict
        spare = [tool.name for tool in situation.callable_tools if tool.name not in verdict.withheld]
        self.fields["also_withheld"].choices = [(name, name) for name in spare]  # type: ignore[attr-defined]
        self.outcomes: dict[str, list[str]] = {}  # those that each term belongs to
        for outcome in Outcome:
            for name, label in TERMS.get(outcome, {}).items():
                self._add(name, forms.CharField(label=label, max_length=2_000, required=False), outcome)
            most = longest_days(situation, outcome)
            date = forms.DateField(
                required=False,
                widget=DateInput,
                initial=situation.today + timedelta(most or USUAL_WAIT_DAYS),
                help_text=f"At most {most} days out. It ends sooner if a drill, run or waiver expires first."
                if most
                else "",
            )
            self._add(_date_field(outcome), date, outcome)
        self.gaps = sorted({gap.requirement for gap in verdict.gaps})
        for number in self.gaps:
            label = f"Who will close the gaps in {number}. {situation.checklist.numbered[number].title}?"
            owner = forms.CharField(label=label, max_length=200, required=False, initial=member.name)
            self._add(f"owner_{number}", owner, Outcome.CONTAIN)
        self.approvers = list(submissions.approvers(member.team_id, sheet.content.suppliers | {member.pk}))
        self.fields["ask"] = forms.TypedMultipleChoiceField(
            label="Reviewers to ask",
            help_text="With fewer ticked than the quorum, all are asked. Any of them can sign.",
            choices=[(one.pk, one.name) for one in self.approvers],
            coerce=int,
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )
        self.initial = self._starting_point(sheet)

    def _add(self, name: str, field: forms.Field, outcome: Outcome) -> None:
        self.fields[name] = field
        self.outcomes.setdefault(name, []).append(outcome)

    def _starting_point(self, sheet: RevisionPresenter) -> dict[str, Any]:
        """The last proposal, so that a small change costs little. Confirming a change does not put off the end date."""
        ceiling = sheet.verdict.ceiling
        if not sheet.revision.proposal_json:
            return {"outcome": ceiling}
        last = Proposal.model_validate_json(sheet.revision.proposal_json)
        initial: dict[str, Any] = {"rationale": last.rationale, "also_withheld": last.also_withheld, **last.terms}
        initial |= {f"owner_{number}": owner for number, owner in last.gap_owners.items()}
        if last.until > sheet.situation.today + timedelta(sheet.situation.policy.reminder_days):
            initial[_date_field(last.outcome)] = last.until
        return initial | {"outcome": min(last.outcome, ceiling, key=lambda outcome: outcome.rank)}

    def terms(self) -> list[tuple[forms.BoundField, str]]:
        return [(self[name], " ".join(outcomes)) for name, outcomes in self.outcomes.items()]

    def clean(self) -> None:
        outcome = self.cleaned_data.get("outcome")
        if outcome and self.cleaned_data.get(_date_field(outcome), True) is None:
            self.add_error(_date_field(outcome), "Give the date.")

    def proposal(self) -> Proposal:
        data = self.cleaned_data
        return Proposal(
            outcome=data["outcome"],
            rationale=data["rationale"].replace("\r\n", "\n"),
            until=data[_date_field(data["outcome"])],
            terms={name: data[name] for name in TERMS.get(data["outcome"], {})},
            gap_owners={number: data[f"owner_{number}"] for number in self.gaps},
            also_withheld=data["also_withheld"],
        )

    def object(self, objections: dict[str, str]) -> None:
        date = _date_field(self.cleaned_data["outcome"])
        for name, objection in objections.items():
            self.add_error(date if name == "until" else name if name in self.fields else None, objection)


@assessment_view()
def submit(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        require(member, Role.LEAD)
    draft, now = assessment.working, timezone.now()
    if draft is None or draft.state != State.DRAFT:
        return redirect(draft or assessment)
    if draft.checklist_version_id != checklists.current_version(member.team_id).sha256 or (
        draft.due_at and draft.due_at <= now
    ):
        reopening.refresh([assessment.pk], now)  # what the worker is about to do
        draft = assessment.working = assessment.revisions.get(pk=draft.pk)
    sheet = RevisionPresenter.of(draft, now)
    form = ProposalForm(request.POST or None, sheet, member)
    if form.is_valid():
        try:
            return redirect(
                submissions.submit(
                    member, assessment.pk, form.proposal(), request.POST.get("seen", ""), now, form.cleaned_data["ask"]
                )
            )
        except submissions.ProposalError as objections:
            form.object(objections.by_field)
        except UserError as refusal:
            form.add_error(None, str(refusal))
    approvers = [one.name for one in form.approvers]
    ceiling = sheet.verdict.ceiling
    context = dossier(assessment, sheet) | {
        "form": form,
        "seen": submissions.content_etag(sheet.situation),
        "choices": [(one, MEANINGS[one], one.rank <= ceiling.rank) for one in reversed(Outcome)],
        "approvers": listed(approvers),
        "invited": "" if approvers else listed(invitations.awaited(member.team_id, Role.REVIEWER, now)),
        "too_few": 0 < len(approvers) < member.team.quorum,
    }
    return render(request, "assessments/submit.html", context)
