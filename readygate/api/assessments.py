"""Assessments, their checks and their answers."""

from datetime import date, datetime
from typing import Any, Literal

from django.http import Http404
from django.utils import timezone
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from assessments.models import Assessment, Revision
from assessments.presenters.revision import RevisionPresenter
from assessments.services import answers, revisions
from assessments.services.conflicts import ConflictError, etag
from assessments.services.drafts import working_draft
from assessments.services.locks import with_revisions
from checklists.checklist import Group, Question, Requirement
from checklists.findings import Basis
from checklists.findings import Status as CheckStatus
from checklists.rule import Outcome
from readygate.api.access import Bearer, Call
from readygate.api.decisions import DecisionState
from readygate.api.errors import ApiError, or_error
from readygate.api.shapes import Body, Id, Line, Name, Page, Paging, Prose, link, page
from teams.models import Scope

READING, WRITING = Bearer(Scope.READ, Scope.WRITE), Bearer(Scope.WRITE)

router = Router(tags=["Assessments"])


class AssessmentInBrief(BaseModel):
    id: int
    system: str = Field(description="The system's slug.")
    system_name: str
    model: str
    decision: int | None = Field(description="The id of its latest signed revision.")
    decision_state: DecisionState | None
    working_state: Literal["draft", "in_review"] | None = Field(description="Of its unsigned revision, if it has one.")
    updated_at: datetime
    url: str = Field(description="Its page.")


class CheckResult(BaseModel):
    id: str
    title: str
    status: CheckStatus
    reason: str
    basis: Basis
    remedy: str
    expires: date | None


class AskedQuestion(BaseModel):
    id: str
    text: str
    type: str = Field(description="A `result` takes a file, and no answer.")
    options: dict[str, str] = Field(description="The values that it takes, with their labels. Empty for free text.")
    proof: bool = Field(description="Whether a yes needs evidence too.")
    asked: bool = Field(description="False if it does not apply to this agent.")
    value: str
    seen: str = Field(description="Stands for `value`. Send it back to change the answer.")


class RequirementInFull(BaseModel):
    number: int
    title: str
    group: Group
    met: bool
    questions: list[AskedQuestion]
    checks: list[CheckResult]


class AssessmentInFull(AssessmentInBrief):
    revision: int = Field(description="The number of the revision shown: the unsigned one, or else the decision.")
    snapshot: str
    ceiling: Outcome
    withheld: list[str]
    requirements: list[RequirementInFull]


class AssessmentPage(Page[AssessmentInBrief]):
    pass


class AssessmentFilters(Paging):
    system: Line = Field(default="", description="The system's slug.")
    model: Line = ""


class NewAssessment(Body):
    system: Name = Field(description="A system's slug, or the name of a new one.")
    model: Name
    description: Prose = Field(default="", description="Of a new system.")


class NewAnswer(Body):
    value: Prose = Field(description="Empty to take the answer back. Join several choices with commas.")
    seen: Line = Field(default="", description="From the question as you read it. Needed to replace an answer.")
    overwrite: bool = Field(default=False, description="Replace whatever answer is there, unseen.")


class SavedAnswer(BaseModel):
    question: AskedQuestion
    ceiling: Outcome


def fetch(request: Call, pk: int) -> Assessment:
    found = with_revisions(Assessment.objects.filter(team=request.auth.team_id, pk=pk))
    if not found:
        raise Http404
    return found[0]


def question_of(revision: Revision, question_id: str) -> Question:
    questions = revision.checklist.questions
    if question_id not in questions:
        raise ApiError("not_found", f"The checklist has no such question. It has: {', '.join(questions)}.")
    return questions[question_id]


def _in_brief(assessment: Assessment) -> dict[str, Any]:
    return {
        "id": assessment.pk,
        "system": assessment.system.slug,
        "system_name": assessment.system.name,
        "model": assessment.model,
        "decision": assessment.decision_id,
        "decision_state": assessment.decision_state or None,
        "working_state": assessment.working_state or None,
        "updated_at": assessment.updated_at,
        "url": link(assessment.get_absolute_url()),
    }


def _in_full(assessment: Assessment) -> dict[str, Any]:
    sheet = RevisionPresenter.latest(assessment, timezone.now())
    return _in_brief(assessment) | {
        "revision": sheet.revision.number,
        "snapshot": sheet.content.snapshot,
        "ceiling": sheet.verdict.ceiling,
        "withheld": sheet.verdict.withheld,
        "requirements": [_requirement(sheet, requirement) for requirement in sheet.situation.checklist.requirements],
    }


def _requirement(sheet: RevisionPresenter, requirement: Requirement) -> RequirementInFull:
    results = sheet.verdict.of(requirement.number)
    return RequirementInFull(
        number=requirement.number,
        title=requirement.title,
        group=requirement.group,
        met=not any(result.is_gap for result in results),
        questions=[_question(sheet, question) for question in requirement.questions],
        checks=[CheckResult.model_validate(result, from_attributes=True) for result in results],
    )


def _question(sheet: RevisionPresenter, question: Question) -> AskedQuestion:
    value = sheet.content.answer(question.id)
    return AskedQuestion(
        id=question.id,
        text=question.text,
        type=question.type,
        options=answers.options(question),
        proof=question.proof,
        asked=sheet.situation.asks(question),
        value=value,
        seen=etag(value),
    )


@router.get("assessments", auth=READING, response=or_error({200: AssessmentPage}))
def list_assessments(request: Call, filters: Query[AssessmentFilters]) -> dict[str, Any]:
    """The team's assessments, oldest first. Each is one system with one model."""
    wanted = {"system__slug": filters.system, "model": filters.model}
    found = Assessment.objects.filter(team=request.auth.team_id, **{k: value for k, value in wanted.items() if value})
    return page(request, found.select_related("system").order_by("pk"), filters, _in_brief)


@router.post("assessments", auth=WRITING, response=or_error({201: AssessmentInFull}))
def start_assessment(request: Call, new: NewAssessment) -> Status[dict[str, Any]]:
    """Assess a model for a system. The draft starts from the system's last assessment, if it has one."""
    known = request.auth.team.systems.filter(slug=new.system).first()
    name = known.name if known else new.system
    started = revisions.start_assessment(request.auth, name, new.model, timezone.now(), new.description)
    return Status(201, _in_full(fetch(request, started.pk)))


@router.get("assessments/{id}", auth=READING, response=or_error({200: AssessmentInFull}))
def get_assessment(request: Call, id: Id) -> dict[str, Any]:
    """One assessment, with its requirements, answers, checks and ceiling."""
    return _in_full(fetch(request, id))


@router.post("assessments/{id}/revisions", auth=WRITING, response=or_error({200: AssessmentInFull}))
def start_revision(request: Call, id: Id) -> dict[str, Any]:
    """Open the next draft, unless there is an unsigned revision already. The decision stays in force."""
    revisions.start_revision(request.auth, fetch(request, id).pk, timezone.now())
    return _in_full(fetch(request, id))


@router.put("assessments/{id}/answers/{question}", auth=WRITING, response=or_error({200: SavedAnswer}))
def save_answer(request: Call, id: Id, question: Name, answer: NewAnswer) -> SavedAnswer:
    """Answer a question of the draft. Replacing an answer that you have not seen is a `conflict`."""
    assessment, now = fetch(request, id), timezone.now()
    asked = question_of(working_draft(assessment), question)
    try:
        draft = answers.save_answer(request.auth, id, question, answer.value, answer.seen or etag(""), now)
    except ConflictError as conflict:
        if not answer.overwrite:
            advice = "To replace that, send the question's present `seen`, or `overwrite`."
            raise ApiError("conflict", f"The answer is now “{conflict.theirs}”. {advice}") from None
        draft = answers.save_answer(request.auth, id, question, answer.value, conflict.etag, now)
    sheet = (
        RevisionPresenter(draft.revision, *draft.evaluated)
        if draft.evaluated
        else RevisionPresenter.of(draft.revision, now)
    )
    return SavedAnswer(question=_question(sheet, asked), ceiling=sheet.verdict.ceiling)
