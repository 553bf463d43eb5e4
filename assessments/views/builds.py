"""The builds that a decision covers: listing them, reading one, and withdrawing one."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import ReasonForm, cleaned_data_of
from assessments.models import Assessment, CoveredBuild
from assessments.presenters.builds import build_rows, builds_context, listed_builds
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.trends import trends
from assessments.services import coverage
from assessments.views.decorators import assessment_view, get_revision_or_404
from teams.models import Member, Role

PAGE_SIZE = 20


@assessment_view()
def builds(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    decision, now = get_revision_or_404(assessment, number), timezone.now()
    if not decision.signed_at:
        return redirect(decision)
    page = Paginator(listed_builds(decision), PAGE_SIZE).get_page(request.GET.get("page"))
    context = builds_context(member, decision, page, now) | {
        "assessment": assessment,
        "decision": decision,
        "page": page,
        "trends": trends(RevisionPresenter.of(decision, now)) if decision == assessment.decision else [],
    }
    return render(request, "assessments/builds.html", context)


@assessment_view()
def build(request: HttpRequest, member: Member, assessment: Assessment, covered_id: int) -> HttpResponse:
    of_assessment = CoveredBuild.objects.filter(decision__assessment=assessment)
    decision = get_object_or_404(of_assessment.select_related("decision"), pk=covered_id).decision
    [row] = build_rows(decision, listed_builds(decision).filter(pk=covered_id), timezone.now())
    context = {"assessment": assessment, "decision": decision, "row": row, "may_withdraw": member.is_reviewer}
    return render(request, "assessments/build.html", context | row.prompts.page_context(request.GET))


@assessment_view(Role.REVIEWER)
@require_POST
def withdraw_build(request: HttpRequest, member: Member, assessment: Assessment, covered_id: int) -> HttpResponse:
    reason = cleaned_data_of(ReasonForm(request.POST))["reason"]
    coverage.withdraw_build(member, assessment.pk, covered_id, reason, timezone.now())
    messages.success(request, "Withdrawn. The gate now refuses that build.")
    return redirect(assessment)
