"""Attaching evidence to a question, typing a result in, and picking the tests that prove an answer."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment, State
from assessments.services import attachments, results, shown, uploads
from assessments.services.conflicts import as_seen
from assessments.services.drafts import find_attachment, working_draft
from assessments.views.decorators import assessment_view, posted_etag, question_url
from checklists.content import RESULT_KINDS
from evidence import widget
from evidence.forms import FORMS
from evidence.models import Evidence
from fieldkit.documents import Tests
from fieldkit.errors import UserError
from teams.http import set_back_url
from teams.models import Member, Role

MAX_CASES_SHOWN = 300


@assessment_view(Role.LEAD)
@require_POST
def attach(request: HttpRequest, member: Member, assessment: Assessment, slot: str) -> HttpResponse:
    back = question_url(assessment, slot)
    received = widget.receive(request, member, timezone.now(), assessment.subject, slot)
    for evidence in received.evidence:
        if evidence.kind == slot and uploads.is_single_attempt(evidence) and assessment.working_state == State.DRAFT:
            # The drop page joins such files into one run. Attached singly, only the newest would count.
            uploads.leave_for_placing(member, assessment, evidence, timezone.now())
            back = reverse("drop", args=[assessment.pk])
            continue
        try:
            uploads.attach_file(member, assessment.pk, slot, evidence, timezone.now())
        except UserError as error:
            received.errors.append(str(error))
        if slot in RESULT_KINDS and results.stored_for(assessment, evidence).exclude(set_aside_by=None).exists():
            received.errors.append(f"{evidence.name} was set aside, and stays so. Bring it back on the Results page.")
    return widget.respond(request, received.errors, back)


@assessment_view(Role.LEAD)
def enter_result(request: HttpRequest, member: Member, assessment: Assessment, slot: str) -> HttpResponse:
    if slot not in FORMS:
        raise Http404
    back = question_url(assessment, slot)
    revision = assessment.working or assessment.decision
    assert revision
    initial = {"model": revision.content.snapshot, "fallback": revision.content.answer("fallback")}
    form = FORMS[slot](request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        try:
            attachments.attach(member, assessment.pk, slot, form.save(member, timezone.now()), timezone.now())
        except UserError as error:
            form.add_error(None, str(error))
        else:
            return redirect(back)
    lede = "A result that is typed in counts as attested. One that is read from a file counts as measured."
    context = {"title": f"Enter {attachments.NOUNS[slot]}", "lede": lede, "button": "Attach the result", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


@assessment_view(Role.LEAD)
@require_POST
def detach(request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int) -> HttpResponse:
    back = question_url(assessment, slot)
    set_back_url(request, back)
    with as_seen(member, assessment.pk, posted_etag(request), shown.attachment_in(slot, evidence_id)):
        attachments.detach(member, assessment.pk, slot, evidence_id, timezone.now(), request.POST.get("reason", ""))
    return redirect(back)


@assessment_view(Role.LEAD)
def pick_cases(
    request: HttpRequest, member: Member, assessment: Assessment, slot: str, evidence_id: int
) -> HttpResponse:
    back = question_url(assessment, slot)
    evidence = get_object_or_404(Evidence, team=member.team_id, pk=evidence_id)
    draft = working_draft(assessment)
    if not isinstance(evidence.reading, Tests):
        raise Http404
    set_back_url(request, back)
    if request.method == "POST":
        part, cases = shown.attachment_in(slot, evidence_id), request.POST.getlist("case")
        with as_seen(member, assessment.pk, posted_etag(request), part, replaceable=True):
            attachments.pick_cases(member, assessment.pk, slot, evidence, cases, timezone.now())
        return redirect(back)
    search = request.GET.get("q", "").strip()
    attachment = find_attachment(draft, slot, evidence_id)
    picked = (
        request.GET.getlist("case") if "HX-Request" in request.headers else attachment.cases
    )  # a search keeps ticks
    others = [case for case in evidence.reading.passing if search.casefold() in case.casefold() and case not in picked]
    context = {
        "assessment": assessment,
        "evidence": evidence,
        "question": draft.checklist.questions[slot],
        "attachment": attachment,
        "picked": picked,
        "others": others[:MAX_CASES_SHOWN],
        "left_out": max(0, len(others) - MAX_CASES_SHOWN),
        "search": search,
        "back": back,
    }
    return render(request, "assessments/cases.html", context)
