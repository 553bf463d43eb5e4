"""An assessment's gate: how it stands, its exceptions, and what it has been asked."""

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments.forms.common import ReasonForm
from assessments.models import Assessment
from assessments.services import gate_exceptions, timeline, validity
from assessments.views.decorators import assessment_view
from boundary.paging import page_of
from fieldkit.errors import UserError
from teams.access import require
from teams.credentials import IdentityError, confirm_identity
from teams.models import Member, Role

ANSWERS_SHOWN = 25
PERIODS_SHOWN = 50


class RequestForm(ReasonForm):
    hours = forms.IntegerField(min_value=1, max_value=gate_exceptions.MAX_HOURS, initial=24)


@assessment_view()
def gate_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now, decision, signing, error = timezone.now(), assessment.decision, "seen" in request.POST, ""
    form = RequestForm(request.POST if request.method == "POST" and not signing else None)
    try:
        if "end" in request.POST:
            gate_exceptions.end_exception(member, assessment.pk, now)
            return redirect("gate", assessment.pk)
        if signing:
            require(member, Role.REVIEWER)
            confirm_identity(request)
            gate_exceptions.sign_exception(member, assessment.pk, request.POST["seen"], now)
            return redirect("gate", assessment.pk)
        if form.is_bound:
            require(member, Role.LEAD, Role.REVIEWER)
        if form.is_valid():
            gate_exceptions.request_exception(member, assessment.pk, now=now, **form.cleaned_data)
            return redirect("gate", assessment.pk)
    except (UserError, IdentityError) as refusal:
        error = str(refusal)

    state = validity.load_standing(decision, now).gate if decision else validity.UNSIGNED
    waiting = decision.exceptions.filter(signed_at=None).first() if decision else None
    answers = page_of(request, ANSWERS_SHOWN, assessment.gate_answers.order_by("-at", "-pk"))
    context = {
        "assessment": assessment,
        "position": state,
        "causes": state.against,
        "obstacle": gate_exceptions.obstacle_to_exception(decision, state),
        "barred": decision and waiting and gate_exceptions.obstacle_to_signing(member, decision, waiting),
        "form": form,
        "error": error,
        "waiting": waiting,
        "seen": waiting and gate_exceptions.signing_etag(waiting, state),
        "exceptions": timeline.exceptions(assessment.revisions.all(), now)[::-1][:PERIODS_SHOWN],
        "periods": timeline.periods(assessment, now)[::-1][:PERIODS_SHOWN],
        "page": answers,
        "address": settings.BASE_URL,
    }
    return render(request, "assessments/gate.html", context, status=400 if error else 200)
