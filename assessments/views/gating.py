"""An assessment's gate: how it stands, its exceptions, and what it has been asked."""

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments import hotfixes, standing, timeline
from assessments.changing import Refusal
from assessments.models import Assessment
from assessments.views.fetching import assessment_view
from assessments.views.forms import ReasonForm
from boundary.paging import page_of
from teams.access import require
from teams.credentials import NotConfirmed, confirm_identity
from teams.models import Member, Role

ANSWERS_SHOWN = 25
PERIODS_SHOWN = 50


class RequestForm(ReasonForm):
    hours = forms.IntegerField(min_value=1, max_value=hotfixes.LONGEST_HOURS, initial=24)


@assessment_view()
def gate_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    now, decision, signing, error = timezone.now(), assessment.decision, "seen" in request.POST, ""
    form = RequestForm(request.POST if request.method == "POST" and not signing else None)
    try:
        if "end" in request.POST:
            hotfixes.end(member, assessment.pk, now)
            return redirect("gate", assessment.pk)
        if signing:
            require(member, Role.REVIEWER)
            confirm_identity(request)
            hotfixes.sign(member, assessment.pk, request.POST["seen"], now)
            return redirect("gate", assessment.pk)
        if form.is_bound:
            require(member, Role.LEAD, Role.REVIEWER)
        if form.is_valid():
            hotfixes.ask_for(member, assessment.pk, now=now, **form.cleaned_data)
            return redirect("gate", assessment.pk)
    except (Refusal, NotConfirmed) as refusal:
        error = str(refusal)

    state = standing.of(decision, now).gate if decision else standing.UNSIGNED
    waiting = decision.hotfixes.filter(signed_at=None).first() if decision else None
    answers = page_of(request, ANSWERS_SHOWN, assessment.gate_answers.order_by("-at", "-pk"))
    context = {
        "assessment": assessment,
        "position": state,
        "causes": state.against,
        "obstacle": hotfixes.obstacle(decision, state),
        "barred": decision and waiting and hotfixes.obstacle_to_signing(member, decision, waiting),
        "form": form,
        "error": error,
        "waiting": waiting,
        "seen": waiting and hotfixes.signing_token(waiting, state),
        "exceptions": timeline.exceptions(assessment.revisions.all(), now)[::-1][:PERIODS_SHOWN],
        "periods": timeline.periods(assessment, now)[::-1][:PERIODS_SHOWN],
        "page": answers,
        "address": settings.BASE_URL,
    }
    return render(request, "assessments/gate.html", context, status=400 if error else 200)
