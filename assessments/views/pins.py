"""Requirement 1's own actions: pinning sources and listing outside claims."""

from dataclasses import replace

from django import forms
from django.db import transaction
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import valid
from assessments.models import Assessment
from assessments.services import answers, pins
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
from checklists.content import Claim
from fieldkit.errors import UserError
from teams.models import Member, Role
from watches import sources
from watches.models import Kind, Source
from watches.versions import content_of
from watches.views.add_source import add_source_page, vendor_page

MAX_OFFERED = 50
FROM_VENDOR = "vendor"  # in place of a kind: all three at once


def _offered(member: Member, kind: str, model: str, search: str) -> list[Source]:
    """The team's sources that fit this model, then each address that is watched only for other models."""
    found = (
        Source.objects.filter(team=member.team_id, kind=kind, retired=False).select_related("current").order_by("-pk")
    )
    if search:
        found = found.filter(Q(name__icontains=search) | Q(url__icontains=search))
    fitting = list(found.filter(model__in=["", model])[:MAX_OFFERED])
    others = found.exclude(url__in=["", *(source.url for source in fitting)]).exclude(model__in=["", model])
    shareable = {source.url: source for source in others[:MAX_OFFERED] if not source.is_for_one_model}
    return fitting + list(shareable.values())


@assessment_view(Role.LEAD)
def choose_source(request: HttpRequest, member: Member, assessment: Assessment, kind: str) -> HttpResponse:
    if kind not in Kind.values:
        raise Http404
    draft = working_draft(assessment)
    context = {"assessment": assessment, "kind": Kind(kind), "checklist": draft.checklist}
    if request.method != "POST" and "source" not in request.GET:
        search = request.GET.get("q", "").strip()
        offered = _offered(member, kind, assessment.model, search)
        if not offered and not search:
            return redirect("pin-new", assessment.pk, kind)
        return render(request, "assessments/choose_source.html", context | {"offered": offered, "search": search})
    chosen = valid(PinForm(request.POST or request.GET))
    source = get_object_or_404(Source, team=member.team_id, kind=kind, pk=chosen["source"])
    borrowed = bool(source.url) and source.model not in ("", assessment.model)
    if request.method != "POST":
        content = content_of(source.latest, replace(source.scope, model=assessment.model) if borrowed else source.scope)
        return render(request, "assessments/choose_source.html", context | {"source": source, "content": content})
    if borrowed:
        try:
            source = sources.add_for_model(member, source, assessment.model, timezone.now())
        except UserError as refusal:
            raise UserError(str(refusal)) from None
    pins.pin_source(member, assessment.pk, source, timezone.now(), chosen["tied"])
    return redirect(requirement_url(assessment, 1))


class PinForm(forms.Form):
    source = forms.IntegerField()
    tied = forms.TypedMultipleChoiceField(choices=[(n, n) for n in range(1, 11)], coerce=int, required=False)


@assessment_view(Role.LEAD)
def new_source(request: HttpRequest, member: Member, assessment: Assessment, kind: str) -> HttpResponse:
    if kind not in (*Kind.values, FROM_VENDOR):
        raise Http404
    working_draft(assessment)
    back = requirement_url(assessment, 1)

    def pin(added: list[Source]) -> HttpResponse:
        if kind == Kind.OTHER:  # the lead has yet to say which requirements it bears on
            return redirect(reverse("pin", args=[assessment.pk, kind], query={"source": added[0].pk}))
        with transaction.atomic():
            for source in added:
                pins.pin_source(member, assessment.pk, source, timezone.now())
        return redirect(back)

    if kind == FROM_VENDOR:
        return vendor_page(request, member, model=assessment.model, back=back, then=pin)
    return add_source_page(request, member, kind=kind, model=assessment.model, back=back, then=pin)


@assessment_view(Role.LEAD)
@require_POST
def unpin(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    pins.unpin(member, assessment.pk, request.POST.get("key", ""), timezone.now())
    return redirect(requirement_url(assessment, 1))


class ClaimForm(forms.Form):
    kind = forms.ChoiceField(
        label="It is", choices={"score": "A score", "injection": "An injection rate", "risk": "A risk rating"}
    )
    text = forms.CharField(label="The claim", max_length=500, help_text="For example: 8.5% of injections succeed.")
    measured_by = forms.ChoiceField(
        label="Who measured it?",
        choices={"vendor": "The vendor", "third_party": "A third party"},
        widget=forms.RadioSelect,
    )
    measured_on = forms.CharField(label="On what?", max_length=500, help_text="The benchmark, data or setting.")


@assessment_view(Role.LEAD)
def add_claim(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    form = ClaimForm(request.POST or None)
    back = requirement_url(assessment, 1, "claims")
    if form.is_valid():
        answers.add_claim(member, assessment.pk, Claim(**form.cleaned_data, by=member.pk), timezone.now())
        return redirect(back)
    lede = "Someone else's figure is context for the reviewer. It passes no check."
    context = {"title": "List an outside claim", "lede": lede, "button": "List the claim", "back": back}
    return render(request, "assessments/form.html", context | {"assessment": assessment, "form": form})


@assessment_view(Role.LEAD)
@require_POST
def remove_claim(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    answers.remove_claim(member, assessment.pk, request.POST.get("claim", ""), timezone.now())
    return redirect(requirement_url(assessment, 1, "claims"))
