"""A source's page, with the decisions that rely on it, and renaming or retiring the source."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import queries
from assessments.forms.sources import SourceNameForm
from assessments.models import PinnedSource
from assessments.services import batches, pins
from fieldkit.errors import UserError
from teams.access import require_role, team_view
from teams.http import set_back_url
from teams.models import Member
from watches import sources
from watches.models import Source
from watches.views.sources import source_context

PAGE_SIZE = 10


@team_view()
def source(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    context = source_context(request, member, pk)
    page = Paginator(PinnedSource.objects.filter(source=pk).order_by("-pk"), PAGE_SIZE).get_page(
        request.GET.get("relying")
    )
    context |= {
        "relying_page": page,
        "relying": queries.assessments_with_pins(page),
        "reopened": batches.reopened_by(pk).count(),
    }
    return render(request, "assessments/source.html", context)


@require_POST
@team_view()
def edit_source(request: HttpRequest, member: Member, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, team=member.team_id, pk=pk)
    require_role(member, *sources.EDITORS)
    set_back_url(request, source.get_absolute_url())
    form = SourceNameForm(request.POST)
    if "retire" in request.POST:
        pins.retire_source(member, source, timezone.now())
    elif form.is_valid():
        sources.rename(member, source, form.cleaned_data["name"], timezone.now())
    else:
        raise UserError("Give it a name of at most 200 characters.")
    return redirect(source)
