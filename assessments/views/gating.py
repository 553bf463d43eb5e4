"""An assessment's gate: how it stands, its exceptions, and what it has been asked."""

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments import gate, hotfixes, standing, timeline
from assessments.changing import Refusal
from assessments.models import Assessment, Hotfix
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

    causes = standing.known_causes(decision, now) if decision else []
    exceptions = list(Hotfix.objects.filter(revision__assessment=assessment).order_by("-pk")[:PERIODS_SHOWN])
    waiting = next((one for one in exceptions if not one.signed_at and one.revision_id == assessment.decision_id), None)
    answers = page_of(request, ANSWERS_SHOWN, assessment.gate_answers.order_by("-at", "-pk"))
    context = {
        "assessment": assessment,
        "position": gate.position(decision, causes, now),
        "causes": causes,
        "obstacle": hotfixes.obstacle(decision, causes),
        "form": form,
        "error": error,
        "waiting": waiting,
        "seen": waiting and hotfixes.signing_token(waiting, causes),
        "exceptions": [one for one in exceptions if one.signed_at],
        "periods": timeline.periods(assessment, now)[::-1][:PERIODS_SHOWN],
        "page": answers,
        "address": settings.BASE_URL,
    }
    return render(request, "assessments/gate.html", context, status=400 if error else 200)
