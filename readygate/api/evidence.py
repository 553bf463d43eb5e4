"""Uploading evidence and results, and what has become of them."""

from datetime import datetime
from typing import Any, BinaryIO, Literal, cast

from django.utils import timezone
from ninja import File, Query, Router, Status, UploadedFile
from pydantic import BaseModel, Field

from assessments.models import Assessment
from assessments.presenters.results import ResultRow, listed_for, live_sheets, result_rows
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.runs import Choice
from assessments.services import results, tools, uploads
from assessments.services.drafts import working_draft
from checklists.content import RESULT_KINDS, Attachment
from checklists.grades import Grade
from checklists.rule import Outcome
from evidence import pending_uploads
from evidence.models import PendingUpload
from fieldkit.errors import UserError
from fieldkit.wording import listed
from readygate.api.access import Call
from readygate.api.assessments import READING, WRITING, fetch, question_of
from readygate.api.decisions import DecisionState
from readygate.api.errors import ApiError, or_error
from readygate.api.shapes import Id, Name, Page, Paging, link, link_to, page

INVENTORY = "tools"

router = Router(tags=["Evidence"])


class Attached(BaseModel):
    state: Literal["attached"] = "attached"
    question: str
    name: str
    sha256: str = Field(description="Empty for a link.")
    summary: str = Field(description="What was read in it.")
    to_do: str = Field(description="What a lead must still say of a run, such as its model or date. Empty if nothing.")


class Waiting(BaseModel):
    state: Literal["reading", "held_back", "refused"]
    id: int
    name: str
    detail: str


class RecordedResult(BaseModel):
    id: int
    kind: Literal["benchmark", "injection", "drill"]
    started_at: datetime | None
    recorded_at: datetime
    snapshot: str = Field(description="What a run is tied to. Empty for a drill, or if it is not known.")
    sha256: str = Field(description="Of the file that first brought it.")
    figures: str
    grade: Grade | None = Field(description="Null if it is of another model or fallback.")
    note: str
    set_aside: str = Field(description="The lead's reason. Empty unless it was set aside.")


class ResultPage(Page[RecordedResult]):
    pass


class Upload(Attached):
    results: list[RecordedResult] = Field(description="The file's runs or drill, as the system has them.")
    decision_state: DecisionState | None = Field(description="Once they have been acted on.")
    removed: int = Field(description="How many tools `replace` took out of the inventory.")
    ceiling: Outcome


class SlowUpload(Waiting):
    status_url: str = Field(description="Lists it as waiting, until it is listed as attached.")


class EvidenceList(BaseModel):
    attached: list[Attached]
    waiting: list[Waiting] = Field(description="Files that were sent to this assessment, and do not count yet.")
    ceiling: Outcome


def _to_do(attachment: Attachment, sheet: RevisionPresenter, assessment: Assessment) -> str:
    snapshot, run = sheet.content.snapshot, attachment.run
    if (
        not attachment.runs
        or Choice(attachment, sheet.situation).is_made
        or sheet.situation.of_another_snapshot(attachment)
    ):
        return ""
    steps = []
    if run is None:
        steps.append(f"choose one of its {len(attachment.runs)} runs")
    elif sheet.situation.model_of(attachment) != snapshot:
        steps.append(f"say whether {run.model or 'its unnamed model'} is {snapshot}")
    if not (attachment.ran_on or all(one.ran_at for one in ([run] if run else attachment.runs))):
        steps.append("say when it was run")
    number = sheet.situation.checklist.requirement_asking[attachment.slot].number
    return f"A lead must still {listed(steps)}, at {link(f'{assessment.get_absolute_url()}requirements/{number}/')}"


def _waiting(arrival: PendingUpload, assessment: Assessment) -> Waiting:
    state: Literal["reading", "held_back", "refused"]
    page = link(assessment.get_absolute_url())
    if arrival.state == PendingUpload.State.HELD:
        state = "held_back"
        detail = (
            f"It seems to hold an API key ({'; '.join(arrival.sightings)}), so it is held back. Send it without the "
            f"key; if that is no secret, {arrival.added_by.name} can say so at {link('/evidence/')}"
        )
    elif arrival.state == PendingUpload.State.REFUSED:
        state, detail = "refused", arrival.refusal
    elif arrival.state == PendingUpload.State.READ and not arrival.slot:
        state, detail = "refused", f"{arrival.refusal} It waits to be placed at {page}".strip()
    else:
        state, detail = "reading", "It is still being read, and does not count yet."
    return Waiting(state=state, id=arrival.pk, name=arrival.name, detail=detail)


@router.get("assessments/{id}/evidence", auth=READING, response=or_error({200: EvidenceList}))
def list_evidence(request: Call, id: Id) -> EvidenceList:
    """What is attached to the latest revision, and what is still being read, is held back or was refused."""
    assessment = fetch(request, id)
    sent = PendingUpload.objects.filter(team=assessment.team_id, place=assessment.subject).select_related(
        "added_by__user"
    )
    waiting = [_waiting(arrival, assessment) for arrival in sent.order_by("pk")]
    # Read afresh, or a file that the worker has attached meanwhile would be in neither list.
    sheet = RevisionPresenter.latest(fetch(request, id), timezone.now())
    attached = [
        Attached(
            question=one.slot,
            name=one.name,
            sha256=one.sha256,
            summary=one.summary,
            to_do=_to_do(one, sheet, assessment),
        )
        for one in sheet.content.attachments
    ]
    return EvidenceList(attached=attached, waiting=waiting, ceiling=sheet.verdict.ceiling)


def _recorded(row: ResultRow) -> RecordedResult:
    result = row.result
    return RecordedResult.model_validate(
        {name: getattr(result, name) for name in ("id", "kind", "recorded_at", "snapshot")}
        | {"started_at": result.figures.ran_at, "sha256": result.evidence.sha256, "set_aside": result.set_aside_reason}
        | {"figures": row.figures, "grade": row.grade, "note": row.note}
    )


@router.get("assessments/{id}/results", auth=READING, response=or_error({200: ResultPage}))
def list_results(request: Call, id: Id, paging: Query[Paging]) -> dict[str, Any]:
    """The runs of this model and the system's drills, newest first, each graded against the decision or the draft."""
    assessment = fetch(request, id)
    sheets = live_sheets(assessment)
    found = listed_for(assessment, *(sheet.situation for sheet in sheets))
    return page(request, found, paging, lambda result: _recorded(*result_rows([result], sheets)))


@router.post("assessments/{id}/evidence/{question}", auth=WRITING, response=or_error({201: Upload, 202: SlowUpload}))
def upload_evidence(
    request: Call, id: Id, question: Name, file: File[UploadedFile], replace: bool = False
) -> Status[Upload | SlowUpload]:
    """Attach a file under a question of the draft, or under `tools` to merge it into the tool inventory.

    Under `benchmark`, `injection` or `drill` it is recorded against the system even if there is no draft, and a
    failing one shuts the gate. With `replace`, tools that the file lacks are removed, and one page of a longer list is
    refused. A large file is read by the worker: 202 means that it does not count yet. A file that seems to hold an API
    key is `held_back`.
    """
    member, assessment, now = request.auth, fetch(request, id), timezone.now()
    revision = (
        RevisionPresenter.latest(assessment, now).revision if question in RESULT_KINDS else working_draft(assessment)
    )
    if question != INVENTORY:
        asked = question_of(revision, question)
        if not (asked.proof or asked.type == "result"):
            raise UserError("That question takes an answer, not a file.")
        if replace:
            raise UserError("Only the tool inventory can be replaced. Other evidence is added to what is there.")
    name, content = file.name or "", cast(BinaryIO, file)
    arrival = pending_uploads.take(member, name, content, now, assessment.subject, question, listed=False)
    if arrival.state == PendingUpload.State.REFUSED:
        raise UserError(arrival.refusal)
    if arrival.evidence is None:
        waiting = _waiting(arrival, assessment)
        if waiting.state == "held_back":
            raise ApiError("held_back", waiting.detail)
        return Status(202, SlowUpload(**dict(waiting), status_url=link_to("list_evidence", id)))
    evidence, removed = arrival.evidence, 0
    if question == INVENTORY:
        comparison = tools.import_tools(member, id, [evidence], now, replace=replace)
        removed = len(comparison.absent) if replace else 0
    else:
        uploads.attach_file(member, id, question, evidence, now)
    assessment = fetch(request, id)
    sheets = live_sheets(assessment)
    held = (one for one in sheets[-1].content.attached(question) if one.sha256 == evidence.sha256)
    upload = Upload(
        question=question,
        name=evidence.name,
        sha256=evidence.sha256,
        summary=evidence.summary,
        to_do=next((_to_do(one, sheets[-1], assessment) for one in held if sheets[-1].is_draft), ""),
        results=[_recorded(row) for row in result_rows(list(results.stored_for(assessment, evidence)), sheets)],
        decision_state=cast(DecisionState | None, assessment.decision_state or None),
        removed=removed,
        ceiling=sheets[-1].verdict.ceiling,
    )
    return Status(201, upload)
