"""An assessment's results: every run and drill that concerns its model, recording more, and setting one aside."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import bearing, citations, landing, results, ties, tray
from assessments.changing import Refusal
from assessments.models import Assessment, Result, Revision
from assessments.views.fetching import assessment_view
from assessments.views.forms import ReasonForm, valid
from assessments.views.sheet import Sheet
from boundary.paging import page_of
from checklists.checks.benchmark import lowered_rate
from checklists.grades import Grade
from checklists.situation import Situation
from evidence import intake
from teams.access import require
from teams.models import Member, Role

PAGE_SIZE = 25
TONES = {Grade.CLEAN: "good", Grade.SHORT: "warn", Grade.FAILING: "bad", Grade.INCONCLUSIVE: ""}


@dataclass(frozen=True)
class ResultRow:
    """A result as it bears on one revision."""

    result: Result
    grade: Grade | None  # None if it is of another model or fallback
    note: str

    @property
    def title(self) -> str:
        title = bearing.title(self.result)
        return title[0].upper() + title[1:]

    @property
    def figures(self) -> str:
        return bearing.describe(self.result).capitalize()

    @property
    def tone(self) -> str:
        return TONES[self.grade] if self.grade else ""


def listed_for(assessment: Assessment, *situations: Situation) -> QuerySet[Result]:
    """Newest first: the system's drills, the runs of these revisions' snapshots, and whatever else was sent here."""
    wanted = Q(kind="drill") | Q(sent_to=assessment)
    for situation in situations:
        wanted |= ties.runs_of(situation.content)
    found = Result.objects.filter(wanted, system=assessment.system_id).order_by("-counts_from", "-pk")
    return found.select_related("evidence", "build", "set_aside_by__user").defer("evidence__reading_json")


def result_row(result: Result, revision: Revision, situation: Situation) -> ResultRow:
    if not ties.is_about(result, situation):
        other = getattr(result.figures, "fallback", "") or result.snapshot or result.model or "no known model"
        return ResultRow(result, None, f"{'For the fallback' if result.kind == 'drill' else 'A run of'} {other}.")
    if citations.cites(situation.latest(result.kind), result):
        graded = situation.grade(result.figures, lowered_rate(situation))
        return ResultRow(result, graded, f"Revision {revision.number} cites it.")
    if not revision.sha256:
        return ResultRow(result, situation.grade(result.figures, lowered_rate(situation)), "")
    found = bearing.on(revision, result)
    return ResultRow(result, found.grade, found.spared_because and f"It re-opens nothing: {found.spared_because}.")


def result_rows(found: list[Result], sheets: list[Sheet]) -> list[ResultRow]:
    """Each by the first of the sheets that it is about."""
    rows = []
    for result in found:
        sheet = next((sheet for sheet in sheets if ties.is_about(result, sheet.at)), sheets[0])
        rows.append(result_row(result, sheet.revision, sheet.at))
    return rows


def live_sheets(assessment: Assessment) -> list[Sheet]:
    return [Sheet.of(revision, timezone.now()) for revision in (assessment.decision, assessment.working) if revision]


@assessment_view()
def results_page(request: HttpRequest, member: Member, assessment: Assessment) -> HttpResponse:
    if request.method == "POST":
        require(member, Role.LEAD)
        received = intake.receive(request, member, timezone.now(), assessment.subject, landing.ANY_RESULT)
        for evidence in received.evidence:
            try:
                landing.attach_file(member, assessment.pk, landing.ANY_RESULT, evidence, timezone.now())
            except Refusal as refusal:
                received.errors.append(str(refusal))
        return intake.respond(request, received.errors, request.path)
    sheets = live_sheets(assessment)
    page = page_of(request, PAGE_SIZE, listed_for(assessment, *(sheet.at for sheet in sheets)))
    arriving = tray.bound_for(member.team_id, assessment.subject) if member.is_lead else []
    context = {
        "assessment": assessment,
        "page": page,
        "rows": result_rows(page.object_list, sheets),
        "arrivals": [arrival for arrival in arriving if arrival.slot and not arrival.evidence_id],
        "refused": [arrival for arrival in arriving if arrival.evidence_id and arrival.refusal],
    }
    return render(request, "assessments/results.html", context)


@assessment_view(Role.LEAD)
@require_POST
def set_aside(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    reason = valid(ReasonForm(request.POST))["reason"]
    results.set_aside(member, assessment.pk, [result_id], reason, timezone.now())
    return redirect("results", assessment.pk)


@assessment_view(Role.LEAD)
@require_POST
def bring_back(request: HttpRequest, member: Member, assessment: Assessment, result_id: int) -> HttpResponse:
    results.bring_back(member, assessment.pk, result_id, timezone.now())
    return redirect("results", assessment.pk)
