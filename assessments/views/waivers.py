"""Waiving a gap, and withdrawing a waiver."""

from datetime import timedelta

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.waivers import WaiverForm
from assessments.models import Assessment
from assessments.presenters.revision import RevisionPresenter
from assessments.services import waivers
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
from fieldkit.errors import UserError
from teams.models import Member, Role


@assessment_view(Role.LEAD)
def waive(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    presenter = RevisionPresenter.of(working_draft(assessment), timezone.now())
    result = presenter.verdict.result(request.GET.get("check", ""))
    if result is None:
        raise Http404
    back = requirement_url(assessment, result.requirement, "checks")
    days = presenter.situation.policy.waiver_days
    form = WaiverForm(request.POST or None, initial={"expires": presenter.situation.today + timedelta(min(30, days))})
    if form.is_valid():
        try:
            waivers.waive(member, assessment.pk, result.id, now=timezone.now(), **form.cleaned_data)
        except UserError as error:
            form.add_error(None, str(error))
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
