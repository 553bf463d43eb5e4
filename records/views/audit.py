"""The auditors' pages: what was in force on a date, audit packs, and the gate's answers."""

from datetime import timedelta

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from assessments.dates import end_of_day
from assessments.models import STANDING, Assessment, GateAnswer, Revision
from assessments.presenters.gate import listed_answers
from assessments.services import timeline
from boundary.filenames import clean_filename
from checklists.rule import Outcome
from fieldkit.errors import UserError
from fieldkit.slugs import slugify
from records.forms import DayForm, RangeForm
from records.packs import export
from teams.access import team_view
from teams.http import set_back_url
from teams.models import Member

PAGE_SIZE = 25
UNASKED_PAGE_SIZE = 10
MAX_NAME_BYTES = 124  # of a pack's own file name


def _download(member: Member, scope: export.PackScope) -> StreamingHttpResponse:
    response = StreamingHttpResponse(export.export_pack(member, scope, timezone.now()), content_type="application/zip")
    name = clean_filename(f"audit-pack-{slugify(scope.description)}.zip", max_bytes=MAX_NAME_BYTES)
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


@team_view()
def audit(request: HttpRequest, member: Member) -> HttpResponseBase:
    now = timezone.now()
    initial = {"first": now.date() - timedelta(365), "last": now.date()}
    dates = RangeForm(request.POST if request.method == "POST" else None, initial=initial)
    if dates.is_valid():
        try:
            return _download(member, export.of_dates(member.team_id, **dates.cleaned_data))
        except UserError as error:
            dates.add_error(None, str(error))

    day = DayForm({"on": request.GET.get("on", now.date())})
    context: dict[str, object] = {"day": day, "dates": dates}
    if day.is_valid():
        on = day.cleaned_data["on"]
        start, end = end_of_day(on - timedelta(1)), min(end_of_day(on), now)
        stood = export.of_dates(member.team_id, on, on).decisions if start <= now else Revision.objects.none()
        ids = stood.order_by("-signed_at", "-pk").values_list("pk", flat=True)
        page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
        rows = timeline.between(list(page), start, end, now)
        context |= {"on": on, "page": page, "rows": rows, "future": start > now}
    return render(request, "records/audit.html", context, status=400 if dates.errors else 200)


@require_POST
@team_view()
def decision_pack(request: HttpRequest, member: Member, pk: int, number: int) -> HttpResponseBase:
    signed = Revision.objects.filter(assessment__team=member.team_id, signed_at__isnull=False)
    decision = get_object_or_404(signed.select_related("assessment__system"), assessment=pk, number=number)
    set_back_url(request, decision.get_absolute_url())
    return _download(member, export.of_decision(decision))


@team_view()
def gate_log(request: HttpRequest, member: Member) -> HttpResponse:
    show = request.GET.get("show", "")
    filters = {"yes": Q(allowed=True), "no": Q(allowed=False), "exception": Q(exception__isnull=False)}
    answers = listed_answers(GateAnswer.objects.filter(filters.get(show, Q()), team=member.team_id))
    # `__in=[False]` compares the column, so that SQLite can use its index. `=False` would compile to NOT.
    unasked = Assessment.objects.filter(team=member.team_id, gate_queried__in=[False], decision_state__in=STANDING)
    unasked = unasked.exclude(outcome=Outcome.WAIT).select_related("system").order_by("-pk")
    context = {
        "page": Paginator(answers, PAGE_SIZE).get_page(request.GET.get("page")),
        "show": show,
        "unasked": Paginator(unasked, UNASKED_PAGE_SIZE).get_page(request.GET.get("unasked")),
    }
    return render(request, "records/gate_log.html", context)
