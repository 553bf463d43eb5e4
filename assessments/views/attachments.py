"""Attaching evidence under a question, typing a result in, and saying what a file leaves open."""

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import DateInput, valid
from assessments.models import Assessment, State
from assessments.services import attachments, results, run_details, uploads
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
from checklists.content import RESULT_KINDS
from evidence import widget
from evidence.forms import FORMS
from evidence.models import Evidence
from fieldkit.documents import BadFileError, Tests
from fieldkit.errors import UserError
from teams.models import Member, Role

MAX_CASES_SHOWN = 300


def _question_url(assessment: Assessment, slot: str) -> str:
    revision = assessment.working or assessment.decision
    if revision is None or slot not in revision.checklist.questions:
        raise Http404
    if slot in RESULT_KINDS and assessment.working_state != State.DRAFT:
        return reverse("results", args=[assessment.pk])
    return requirement_url(assessment, revision.checklist.requirement_asking[slot].number, f"question-{slot}")


@assessment_view(Role.LEAD)
@require_POST
def attach(request: HttpRequest, member: Member, assessment: Assessment, slot: str) -> HttpResponse:
    back = _question_url(assessment, slot)
    received = widget.receive(request, member, timezone.now(), assessment.subject, slot)
    for evidence in received.evidence:
        if evidence.kind == slot and uploads.is_single_attempt(evidence) and assessment.working_state == State.DRAFT:
            # Attached one by one, only the newest would count.
            uploads.leave_for_placing(member, assessment, evidence, timezone.now())
            back = reverse("drop", args=[assessment.pk])
            continue
        try:
            uploads.attach_file(member, assessment.pk, slot, evidence, timezone.now())
        except UserError as refusal:
            received.errors.append(str(refusal))
        if slot in RESULT_KINDS and results.stored_for(assessment, evidence).exclude(set_aside_by=None).exists():
            received.errors.append(f"{evidence.name} was set aside, and stays so. Bring it back on the Results page.")
    return widget.respond(request, received.errors, back)


@assessment_view(Role.LEAD)
def enter(request: HttpRequest, member: Member, assessment: Assessment, slot: str) -> HttpResponse:
    if slot not in FORMS:
        raise Http404
    back = _question_url(assessment, slot)
    draft = assessment.working or assessment.decision
    assert draft
    initial = {"model": draft.content.snapshot, "fallback": draft.content.answer("fallback")}
    form = FORMS[slot](request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        try:
            attachments.attach(member, assessment.pk, slot, form.save(member, timezone.now()), timezone.now())
        except (BadFileError, UserError) as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect(back)
    lede = "A result that is typed in counts as attested. One that is read from a file counts as measured."
    context = {"title": f"Enter {attachments.NOUNS[slot]}", "lede": lede, "button": "Attach the result", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


@assessment_view(Role.LEAD)
@require_POST
def detach(request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int) -> HttpResponse:
    back = _question_url(assessment, slot)
    attachments.detach(member, assessment.pk, slot, evidence_id, timezone.now(), request.POST.get("reason", ""))
    return redirect(back)


@assessment_view(Role.LEAD)
def cases(request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int) -> HttpResponse:
    back = _question_url(assessment, slot)
    evidence = get_object_or_404(Evidence, team=member.team_id, pk=evidence_id)
    draft = working_draft(assessment)
    held = [one for one in draft.content.attached(slot) if one.evidence == evidence.pk]
    if not held or not isinstance(evidence.reading, Tests):
        raise Http404
    if request.method == "POST":
        attachments.pick_cases(member, assessment.pk, slot, evidence, request.POST.getlist("case"), timezone.now())
        return redirect(back)
    search, picked = request.GET.get("q", "").strip(), held[0].cases
    others = [case for case in evidence.reading.passing if search.casefold() in case.casefold() and case not in picked]
    context = {
        "assessment": assessment,
        "evidence": evidence,
        "question": draft.checklist.questions[slot],
        "picked": picked,
        "others": others[:MAX_CASES_SHOWN],
        "left_out": max(0, len(others) - MAX_CASES_SHOWN),
        "search": search,
        "back": back,
    }
    return render(request, "assessments/cases.html", context)


class RunForm(forms.Form):
    chosen = forms.IntegerField(label="Run", required=False)
    ran_on = forms.DateField(label="Date", required=False, widget=DateInput)


@assessment_view(Role.LEAD)
@require_POST
def explain(request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int) -> HttpResponse:
    back = _question_url(assessment, slot)
    said = valid(RunForm(request.POST))
    # Each run has a tick of its own, so that what was said of one model never lands on another.
    is_snapshot = str(said["chosen"] or 0) in request.POST.getlist("is_snapshot")
    run_details.explain_run(member, assessment.pk, slot, evidence_id, timezone.now(), is_snapshot=is_snapshot, **said)
    return redirect(back)
