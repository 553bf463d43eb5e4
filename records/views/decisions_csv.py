"""The decisions list as CSV: every page of it, with the same filters and order."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from assessments import queries
from assessments.forms.decisions import read_search
from assessments.models import Assessment
from assessments.presenters.decisions import decision_rows
from fieldkit.errors import UserError
from records.packs.registers import CsvRow, as_csv
from teams.access import team_view
from teams.models import Member

HEADER = "system,model,owner,outcome,state,gate,valid_until,valid_reason,retires_on,working_revision,waiting_on"
ROWS_AT_A_TIME = 500


@team_view()
def export(request: HttpRequest, member: Member) -> StreamingHttpResponse:
    now, people = timezone.now(), queries.member_names(member.team_id)
    search, errors = read_search(request.GET, people)
    if errors:
        raise UserError(f"Nothing was exported. {' '.join(errors)}")
    rows = _rows(queries.listed_for(member, search, now.date()), people, now)
    response = StreamingHttpResponse(as_csv(HEADER, rows), content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"decisions-{now.date()}.csv") or ""
    return response


def _rows(assessments: QuerySet[Assessment], people: dict[int, str], now: datetime) -> Iterator[CsvRow]:
    ids = list(assessments.values_list("pk", flat=True))
    for start in range(0, len(ids), ROWS_AT_A_TIME):
        some = ids[start : start + ROWS_AT_A_TIME]
        found = queries.for_list(Assessment.objects.all()).in_bulk(some)
        waited_on = queries.people_waited_on(some, now.date())
        for row in decision_rows([found[pk] for pk in some if pk in found], now):  # a draft may be discarded meanwhile
            assessment, decision, working = row.assessment, row.assessment.decision, row.assessment.working
            yield [
                assessment.system.name,
                assessment.model,
                people.get(assessment.owner_id),
                decision and decision.outcome,
                row.state,
                row.gate,
                decision and decision.valid_until,
                decision and decision.valid_reason,
                decision and decision.retires_on,
                working and working.get_state_display(),
                ", ".join(waited_on[assessment.pk]),
            ]
