"""Putting a pipeline's question to the gate."""

from datetime import datetime
from typing import Annotated, Any

from django.utils import timezone
from ninja import Router, Status
from pydantic import BaseModel, Field

from assessments.services import coverage, gate
from fieldkit.builds import MAX_PROMPT_PATH, MAX_PROMPTS
from fieldkit.documents import BadFileError, Tools
from fieldkit.tools.lists import read_lists
from readygate.api.access import ApiRequest, operation
from readygate.api.schemas import Line, Name, StrictBody, absolute_url
from teams.models import Scope

MAX_FILES = 50
NO_TOOLS = "No tool list was given. Send the agent's tools, or [] if it has none."

PromptPath = Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_PATH, pattern=r"^[^\x00-\x1f\x7f]*$")]
PromptHashes = Annotated[
    dict[PromptPath, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]],
    Field(max_length=MAX_PROMPTS, description="By path, the SHA-256 of each prompt as UTF-8 with LF line endings."),
]

router = Router(tags=["Gate"])


class GateQuestion(StrictBody):
    system: Name = Field(description="The system's slug.")
    model: Name = Field(description="The assessment's model id, or the snapshot that it resolved to.")
    stage: gate.Stage = "production"
    tools: Any = Field(default=None, description="A tool file's JSON, or [] for none. Without it the answer is no.")
    more_tools: list[Any] = Field(default=[], max_length=MAX_FILES - 1, description="Further tool files' JSON.")
    exclude: list[str] = Field(default=[], description="Tools in those files that the model is not offered.")
    prompts: PromptHashes = {}
    commit: Line | None = Field(default=None, description="Logged with the answer.")


class GateAnswer(BaseModel):
    allowed: bool
    reasons: list[str] = Field(description="Why not. Empty for a yes.")
    notes: list[str] = Field(description="What a yes does not cover, or when it will end.")
    system: str
    model: str
    stage: gate.Stage
    commit: str
    id: int = Field(description="Of this answer in the log.")
    at: datetime
    decision: int | None = Field(description="The id of the decision that answered.")
    exception_until: datetime | None = Field(description="Set if the yes rests on an exception.")
    url: str | None = Field(description="The assessment's page.")


@router.post("gate", **operation([Scope.GATE], {200: GateAnswer, 409: GateAnswer}))
def ask_gate(request: ApiRequest, asked: GateQuestion) -> Status[GateAnswer]:
    """May this system run this model, at this stage, with this build? 200 is yes and 409 is no. Both are logged."""
    question = gate.GateRequest(
        asked.system, asked.model, asked.stage, _read_tools(asked), asked.commit or "", asked.prompts
    )
    logged = gate.ask(request.auth.team_id, request.auth.signed_as, question, timezone.now())
    answer = GateAnswer(
        allowed=logged.allowed,
        reasons=logged.reasons,
        notes=coverage.notes(logged.revision, logged.covered_build) if logged.revision and logged.allowed else [],
        system=logged.system,
        model=logged.model,
        stage=asked.stage,
        commit=logged.commit,
        id=logged.pk,
        at=logged.at,
        decision=logged.revision_id,
        exception_until=logged.exception.ends_at if logged.exception else None,
        url=absolute_url(logged.assessment.get_absolute_url()) if logged.assessment else None,
    )
    return Status(200 if answer.allowed else 409, answer)


def _read_tools(asked: GateQuestion) -> Tools | str:
    """The tools of all the files, or why there is no list."""
    if asked.tools is None:
        return NO_TOOLS
    try:
        return read_lists([("", file) for file in (asked.tools, *asked.more_tools)], set(asked.exclude), analyse=False)
    except BadFileError as error:
        return str(error)
