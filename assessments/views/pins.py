"""Pinning sources to a draft."""

from dataclasses import replace

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.forms.common import cleaned_data_of
from assessments.forms.pins import PinForm
from assessments.models import Assessment
from assessments.presenters.pins import sources_to_offer
from assessments.services import pins
from assessments.services.drafts import working_draft
from assessments.views.decorators import assessment_view, requirement_url
from teams.models import Member, Role
from watches import sources
from watches.models import Kind, Source
from watches.versions import content_of
from watches.views.add_source import add_source_page, vendor_page

FROM_VENDOR = "vendor"  # in place of a kind: add a vendor's snapshot, pricing and system card together


@assessment_view(Role.LEAD)
def choose_source(request: HttpRequest, member: Member, assessment: Assessment, kind: str) -> HttpResponse:
    if kind not in Kind.values:
        raise Http404
    draft = working_draft(assessment)
    context = {"assessment": assessment, "kind": Kind(kind), "checklist": draft.checklist}
    if request.method != "POST" and "source" not in request.GET:
        search = request.GET.get("q", "").strip()
        offered = sources_to_offer(member, kind, assessment.model, search)
        if not offered and not search:
            return redirect("pin-new", assessment.pk, kind)
        return render(request, "assessments/choose_source.html", context | {"offered": offered, "search": search})
    chosen = cleaned_data_of(PinForm(request.POST or request.GET))
    source = get_object_or_404(Source, team=member.team_id, kind=kind, pk=chosen["source"])
    of_another_model = bool(source.url) and source.model not in ("", assessment.model)
    if request.method != "POST":
        content = content_of(
            source.latest, replace(source.scope, model=assessment.model) if of_another_model else source.scope
        )
        return render(request, "assessments/choose_source.html", context | {"source": source, "content": content})
    if of_another_model:
        source = sources.add_for_model(member, source, assessment.model, timezone.now())
    pins.pin_source(member, assessment.pk, source, timezone.now(), chosen["tied"])
    return redirect(requirement_url(assessment, 1))


@assessment_view(Role.LEAD)
def new_source(request: HttpRequest, member: Member, assessment: Assessment, kind: str) -> HttpResponse:
    if kind not in (*Kind.values, FROM_VENDOR):
        raise Http404
    working_draft(assessment)
    back = requirement_url(assessment, 1)

    def pin(added: list[Source]) -> HttpResponse:
        if kind == Kind.OTHER:  # the lead has yet to say which requirements it bears on
            return redirect(reverse("pin", args=[assessment.pk, kind], query={"source": added[0].pk}))
        pins.pin_sources(member, assessment.pk, added, timezone.now())
        return redirect(back)

    if kind == FROM_VENDOR:
        return vendor_page(request, member, model=assessment.model, back=back, then=pin)
    return add_source_page(request, member, kind=kind, model=assessment.model, back=back, then=pin)


@assessment_view(Role.LEAD)
@require_POST
def unpin(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    pins.unpin(member, assessment.pk, request.POST.get("key", ""), timezone.now())
    return redirect(requirement_url(assessment, 1))
