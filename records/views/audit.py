"""The auditors' pages: what was in force on a date, audit packs, and the gate's answers."""

from datetime import date, timedelta

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from assessments.dates import end_of_day
from assessments.forms.common import DateInput
from assessments.models import STANDING, Assessment, GateAnswer, Revision
from assessments.services import timeline
from checklists.rule import Outcome
from fieldkit.errors import UserError
from records.packs import export
from teams.access import team_view
from teams.models import Member

PAGE_SIZE = 25
UNASKED_PAGE_SIZE = 10


def _day(label: str) -> forms.DateField:
    def plausible(day: date) -> None:
        if not 2000 <= day.year <= 2999:
            raise forms.ValidationError("Give a date with a year from 2000 to 2999.")

    return forms.DateField(label=label, widget=DateInput, validators=[plausible])


class DayForm(forms.Form):
    on = _day("Date, in UTC")


class RangeForm(forms.Form):
    first = _day("From")
    last = _day("To")

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["first"] > self.cleaned_data["last"]:
            self.add_error("last", "This is before the first date.")


def _download(member: Member, scope: export.Scope) -> StreamingHttpResponse:
    response = StreamingHttpResponse(export.export(member, scope, timezone.now()), content_type="application/zip")
    name = export.safe_name(f"audit-pack-{slugify(scope.words, allow_unicode=True)}.zip")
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
        page = Paginator(stood.order_by("-signed_at", "-pk").values_list("pk", flat=True), PAGE_SIZE).get_page(
            request.GET.get("page")
        )
        rows = timeline.between(list(page), start, end, now)
        context |= {"on": on, "page": page, "rows": rows, "future": start > now}
    return render(request, "records/audit.html", context, status=400 if dates.errors else 200)


@require_POST
@team_view()
def decision_pack(request: HttpRequest, member: Member, pk: int, number: int) -> HttpResponseBase:
    signed = Revision.objects.filter(assessment__team=member.team_id, signed_at__isnull=False)
    decision = get_object_or_404(signed.select_related("assessment__system"), assessment=pk, number=number)
    try:
        return _download(member, export.of_decision(decision))
    except UserError as error:
        messages.error(request, str(error))
        return redirect(decision)


@team_view()
def gate_log(request: HttpRequest, member: Member) -> HttpResponse:
    show = request.GET.get("show", "")
    filters = {"yes": Q(allowed=True), "no": Q(allowed=False), "exception": Q(exception__isnull=False)}
    answers = GateAnswer.objects.filter(filters.get(show, Q()), team=member.team_id).order_by("-at", "-pk")
    unasked = Assessment.objects.filter(team=member.team_id, gate_queried__in=[False], decision_state__in=STANDING)
    unasked = unasked.exclude(outcome=Outcome.WAIT).select_related("system").order_by("-pk")
    context = {
        "page": Paginator(answers, PAGE_SIZE).get_page(request.GET.get("page")),
        "show": show,
        "unasked": Paginator(unasked, UNASKED_PAGE_SIZE).get_page(request.GET.get("unasked")),
    }
    return render(request, "records/gate_log.html", context)
