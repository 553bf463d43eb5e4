"""An assessment's gate: how it stands, what it has been asked, and the forms for its exceptions."""

from datetime import datetime

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments.forms.gate_exceptions import ExceptionRequestForm
from assessments.models import Assessment
from assessments.presenters.gate import gate_context, listed_answers
from assessments.services import gate_exceptions, shown
from assessments.services.conflicts import Shown, as_seen
from assessments.views.decorators import assessment_view, posted_etag
from fieldkit.errors import UserError
from teams.access import require_role
from teams.credentials import confirm_identity
from teams.models import Member, Role

PAGE_SIZE = 25


@assessment_view()
def gate_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now = timezone.now()
    form = ExceptionRequestForm(request.POST if "hours" in request.POST else None)
    message = ""
    if request.method == "POST":
        try:
            if _change_exception(request, member, assessment, form, now):
                return redirect("gate", assessment.pk)
        except UserError as error:
            message = str(error)
    page = Paginator(listed_answers(assessment.gate_answers.all()), PAGE_SIZE).get_page(request.GET.get("page"))
    context = gate_context(member, assessment, now) | {"form": form, "error": message, "page": page}
    return render(request, "assessments/gate.html", context, status=400 if message else 200)


def _change_exception(
    request: HttpRequest, member: Member, assessment: Assessment, form: ExceptionRequestForm, now: datetime
) -> bool:
    """End, decline, request or sign an exception, by which form was posted. False if the request form is invalid."""
    require_role(member, Role.LEAD, Role.REVIEWER)
    seen = posted_etag(request)
    if "end" in request.POST:
        with as_seen(member, assessment.pk, seen, _last_signed):
            gate_exceptions.end_exception(member, assessment.pk, now)
    elif "decline" in request.POST:
        with as_seen(member, assessment.pk, seen, _waiting):
            gate_exceptions.decline_request(member, assessment.pk, now)
    elif form.is_bound:
        if not form.is_valid():
            return False
        with as_seen(member, assessment.pk, seen, _waiting):
            gate_exceptions.request_exception(member, assessment.pk, now=now, **form.cleaned_data)
    else:
        require_role(member, Role.REVIEWER)
        confirm_identity(request)
        gate_exceptions.sign_exception(member, assessment.pk, seen, now)
    return True


def _waiting(assessment: Assessment) -> Shown:
    return shown.exception(gate_exceptions.waiting_request(assessment))


def _last_signed(assessment: Assessment) -> Shown:
    return shown.exception(gate_exceptions.last_signed(assessment))
