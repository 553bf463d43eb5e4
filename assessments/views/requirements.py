"""The page of one requirement, and the saving of its answers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments.models import Assessment
from assessments.presenters import runs, tool_filters
from assessments.presenters.pins import pin_rows
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.tool_rows import TABLES, cells, tool_rows
from assessments.services import answers, assignments, comments, uploads
from assessments.services.conflicts import etag
from assessments.services.drafts import Draft
from assessments.views.decorators import assessment_view, requirement_url
from checklists.checklist import Question, Requirement
from checklists.checks.benchmark import lowered_rate
from checklists.content import Attachment
from checklists.findings import CheckResult
from checklists.grades import Grade
from teams.http import wants_json
from teams.models import Member, Role

MAX_TOOL_GAPS_SHOWN = 3  # for one check; the table has them all


class AttachmentRow(NamedTuple):
    attachment: Attachment
    choice: runs.Choice | None  # what is left to say of its run
    is_own_result: bool  # of this model or fallback
    grade: Grade | None


@dataclass(frozen=True)
class Asked:
    """A question with its answer and evidence."""

    sheet: RevisionPresenter
    question: Question

    @property
    def shown(self) -> bool:
        return self.sheet.situation.asks(self.question) or bool(self.attachments)

    @property
    def value(self) -> str:
        return self.sheet.content.answer(self.question.id)

    @property
    def words(self) -> str:
        return answers.in_words(self.question, self.value)

    @property
    def seen(self) -> str:
        return etag(self.value)

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        picked = self.value.split(",")
        return [(key, label, key in picked) for key, label in answers.options(self.question).items()]

    @property
    def attachments(self) -> list[Attachment]:
        return self.sheet.content.attached(self.question.id)

    @property
    def rows(self) -> list[AttachmentRow]:
        situation, rows = self.sheet.situation, []
        for attachment in self.attachments:
            own, result = self._is_own_result(attachment), attachment.drill or attachment.run
            grade = situation.grade(result, lowered_rate(situation)) if own and result else None
            choice = runs.Choice(attachment, situation) if attachment.runs else None
            rows.append(AttachmentRow(attachment, choice, own, grade))
        return rows

    def _is_own_result(self, attachment: Attachment) -> bool:
        if self.question.type != "result":
            return False
        situation = self.sheet.situation
        return (
            situation.is_for_fallback(attachment.drill) if attachment.drill else situation.may_be_this_model(attachment)
        )

    @property
    def counts(self) -> Attachment | None:
        """Of several results, the one that the rule reads."""
        return self.sheet.situation.latest(self.question.id) if self.question.type == "result" else None


def _requirement(sheet: RevisionPresenter, number: int) -> Requirement:
    if number not in sheet.situation.checklist.numbered:
        raise Http404
    return sheet.situation.checklist.numbered[number]


def _live(member: Member, assessment: Assessment, sheet: RevisionPresenter, requirement: Requirement) -> dict[str, Any]:
    """The context of the parts that change with every save."""
    results = [result for result in sheet.verdict.of(requirement.number) if result.applies or result.is_gap]
    shown: list[CheckResult] = []
    gaps: Counter[str] = Counter()
    for result in results:
        if result.tool and result.status in ("fail", "missing"):
            gaps[result.title] += 1
            if gaps[result.title] <= MAX_TOOL_GAPS_SHOWN:
                shown.append(result)
        elif not result.tool or result.status == "waived":
            shown.append(result)
    return {
        "assessment": assessment,
        "base": assessment.get_absolute_url(),
        "sheet": sheet,
        "requirement": requirement,
        "editable": sheet.is_draft and member.is_lead,
        "results": [(result, sheet.may_waive(result)) for result in shown],
        "more_gaps": [(title, n - MAX_TOOL_GAPS_SHOWN) for title, n in gaps.items() if n > MAX_TOOL_GAPS_SHOWN],
        "passing_tools": Counter(r.title for r in results if r.tool and r.status in ("pass", "stale")).items(),
        "charts": runs.charts_of(assessment, sheet, requirement.number, timezone.now()),
    }


@assessment_view()
def requirement(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    sheet = RevisionPresenter.latest(assessment, timezone.now())
    requirement = _requirement(sheet, number)
    context = _live(member, assessment, sheet, requirement)
    every = tool_rows(sheet, number, context["editable"])
    arriving = uploads.pending_uploads_for(member.team_id, assessment.subject) if context["editable"] else []
    context |= {
        "asked": [Asked(sheet, question) for question in requirement.questions],
        "following": sheet.situation.checklist.numbered.get(number + 1),
        "stale": [entry for entry in sheet.stale if entry[0] == requirement],
        "confirmed": sheet.content.confirmed.get(number),
        "comments": comments.thread(assessment.pk, number),
        "assignee": assignments.assignees(assessment).get(number),
        "leads": assignments.leads(member.team_id) if sheet.is_draft and member.holds(Role.LEAD, Role.ADMIN) else [],
        "table": f"assessments/requirements/table_{number}.html" if number in TABLES else "",
        "rows": tool_filters.narrowed(every, request.GET),
        "row_count": len(every),
        "filters": tool_filters.offered(sheet, every, request.GET),
        "grid": runs.grid(sheet.situation) if number == 9 else None,
        "unplaced": [one for one in arriving if one.added_by_id == member.pk and one.evidence_id and one.refusal],
        "arrivals": [one for one in arriving if one.slot and not one.evidence_id],
    }
    if number == 1:
        context |= {"pins": pin_rows(sheet), "claims": [(claim, etag(claim)) for claim in sheet.content.claims]}
    return render(request, "assessments/requirement.html", context)


def saved(
    request: HttpRequest, member: Member, assessment: Assessment, draft: Draft, number: int, seen: str, anchor: str
) -> HttpResponse:
    """Answer a save: with the parts of the page that it changed, or without a script by going back to the page."""
    if not wants_json(request):
        return redirect(requirement_url(assessment, number, anchor))
    sheet = (
        RevisionPresenter(draft.revision, *draft.evaluated)
        if draft.evaluated
        else RevisionPresenter.of(draft.revision, draft.now)
    )
    requirement = _requirement(sheet, number)
    context = _live(member, assessment, sheet, requirement)
    parts = {name: f"assessments/parts/{name}.html" for name in ("steps", "ceiling", "checks")}
    html = {name: render_to_string(template, context, request) for name, template in parts.items()}
    return JsonResponse(
        {
            "seen": seen,
            "status": f"Saved {timezone.localtime(draft.now):%H:%M}",
            "html": html | cells(tool_rows(sheet, number, editable=True)),
            "shown": {f"question-{question.id}": Asked(sheet, question).shown for question in requirement.questions},
        }
    )


@assessment_view(Role.LEAD)
@require_POST
def answer(request: HttpRequest, member: Member, assessment: Assessment, question: str) -> HttpResponse:
    text, seen = ",".join(request.POST.getlist("value")), request.POST.get("over") or request.POST.get("seen", "")
    draft = answers.save_answer(member, assessment.pk, question, text, seen, timezone.now())
    number = draft.revision.checklist.requirement_asking[question].number
    return saved(
        request, member, assessment, draft, number, etag(draft.content.answer(question)), f"question-{question}"
    )


@assessment_view(Role.LEAD, Role.REVIEWER, Role.ADMIN)
@require_POST
def comment(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    _requirement(RevisionPresenter.latest(assessment, timezone.now()), number)
    comments.add_comment(member, assessment, number, request.POST.get("text", ""), timezone.now())
    return redirect(requirement_url(assessment, number, "comments"))


@assessment_view(Role.LEAD, Role.ADMIN)
@require_POST
def assign(request: HttpRequest, member: Member, assessment: Assessment, number: int) -> HttpResponse:
    _requirement(RevisionPresenter.latest(assessment, timezone.now()), number)
    chosen = request.POST.get("assignee", "")
    assignments.assign(member, assessment.pk, number, int(chosen[:18]) if chosen.isdecimal() else None, timezone.now())
    return redirect(requirement_url(assessment, number))
