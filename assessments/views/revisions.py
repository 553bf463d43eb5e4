"""Starting an assessment or its next revision, and discarding a draft."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.revisions import StartForm
from assessments.models import Assessment, System
from assessments.services import revisions, shown
from assessments.services.conflicts import ConflictError, as_seen
from assessments.views.decorators import assessment_view, posted_etag, requirement_url
from checklists.content import SOURCE_LABELS
from fieldkit.errors import UserError
from teams.access import team_view
from teams.models import Member, Role

MAX_SYSTEMS_SUGGESTED = 200


@team_view(Role.LEAD)
def start_assessment(request: HttpRequest, member: Member) -> HttpResponse:
    form = StartForm(request.POST or None, initial={"system": request.GET.get("system", "")})
    if "system" in request.GET:
        del form.fields["description"]
    seen = posted_etag(request)
    if form.is_valid():
        data = form.cleaned_data
        try:
            if data.get("description"):
                revisions.describe_system(member, data["system"], data["description"], seen, timezone.now())
            assessment = revisions.start_assessment(
                member, data["system"], data["model"], timezone.now(), data.get("description", "")
            )
        except revisions.AlreadyAssessedError as error:
            messages.info(request, f"{error} This is it.")
            return redirect(error.assessment)
        except ConflictError as error:
            seen = error.etag
            choice = "Press again to replace that with yours, or empty this field to keep it."
            form.add_error(
                "description", f"The system is already described as “{error.theirs.removesuffix('.')}”. {choice}"
            )
        except UserError as error:
            form.add_error(None, str(error))
        else:
            return _first_page(request, assessment)
    systems = System.objects.filter(team=member.team_id).order_by("-pk").values_list("name", flat=True)
    context = {"form": form, "seen": seen, "systems": systems[:MAX_SYSTEMS_SUGGESTED]}
    return render(request, "assessments/start.html", context)


def _first_page(request: HttpRequest, assessment: Assessment) -> HttpResponse:
    """Requirement 1, unless the team's other assessments have given all three of its pins."""
    assert assessment.working
    if not assessment.working.content.pins.keys() >= SOURCE_LABELS.keys():
        return redirect(requirement_url(assessment, 1))
    messages.info(request, "The team has assessed this model before, so its sources are pinned. See requirement 1.")
    return redirect("drop", assessment.pk)


@assessment_view(Role.LEAD)
@require_POST
def start_revision(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    revisions.start_revision(member, assessment.pk, timezone.now())
    return redirect(requirement_url(assessment, 1))


@assessment_view(Role.LEAD)
@require_POST
def discard_draft(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    with as_seen(member, assessment.pk, posted_etag(request), shown.everything):
        revisions.discard_draft(member, assessment.pk, timezone.now())
    messages.success(request, "The draft is discarded. Its files are still in the team's evidence.")
    return redirect(assessment if assessment.decision else "decisions")
