"""Waiving a gap, and confirming what went stale."""

from datetime import timedelta

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import DateInput, ReasonForm, valid
from assessments.models import Assessment
from assessments.presenters.revision import RevisionPresenter
from assessments.services import confirmations, waivers
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
from fieldkit.errors import UserError
from teams.models import Member, Role


class WaiverForm(ReasonForm):
    expires = forms.DateField(label="Last day", widget=DateInput, help_text="The decision re-opens after it.")


class ConfirmForm(ReasonForm):
    stale = forms.TypedMultipleChoiceField(label="Requirements", choices=[(n, n) for n in range(1, 11)], coerce=int)
    seen = forms.CharField()


@assessment_view(Role.LEAD)
def waive(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    sheet = RevisionPresenter.of(working_draft(assessment), timezone.now())
    result = sheet.verdict.result(request.GET.get("check", ""))
    if result is None:
        raise Http404
    back = requirement_url(assessment, result.requirement, "checks")
    days = sheet.situation.policy.waiver_days
    form = WaiverForm(request.POST or None, initial={"expires": sheet.situation.today + timedelta(min(30, days))})
    if form.is_valid():
        try:
            waivers.waive(member, assessment.pk, result.id, now=timezone.now(), **form.cleaned_data)
        except UserError as refusal:
            form.add_error(None, str(refusal))
        else:
            return redirect(back)
    context = {
        "title": f"Waive: {result.title}" + (f" ({result.tool})" if result.tool else ""),
        "lede": f"{result.reason} A waiver lasts {days} days at most. Each reviewer must accept it, and it stands on "
        "the record's first page.",
        "button": "Add the waiver",
        "back": back,
    }
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


@assessment_view(Role.LEAD)
@require_POST
def withdraw_waiver(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    check = request.POST.get("check", "")
    waiver = working_draft(assessment).content.waivers.get(check)
    waivers.withdraw_waiver(member, assessment.pk, check, timezone.now())
    return redirect(requirement_url(assessment, waiver.requirement, "checks") if waiver else assessment)


@assessment_view(Role.LEAD)
@require_POST
def confirm(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    said = valid(ConfirmForm(request.POST))
    confirmations.confirm(member, assessment.pk, said["stale"], said["reason"], said["seen"], timezone.now())
    if "requirement" in request.POST:
        return redirect(requirement_url(assessment, said["stale"][0]))
    return redirect("submit", assessment.pk)
