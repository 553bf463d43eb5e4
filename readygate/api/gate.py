"""Putting a pipeline's question to the gate."""

import json
from datetime import datetime
from io import BytesIO
from typing import Any

from django.utils import timezone
from ninja import Router, Status
from pydantic import BaseModel, Field

from assessments.services import gate
from evidence.readers.registry import read
from fieldkit.documents import BadFileError, Tools
from readygate.api.access import ApiRequest, operation
from readygate.api.schemas import Line, Name, StrictBody, absolute_url
from teams.models import Scope

MAX_FILES = 50
NO_TOOLS = "No tool list was given. Send the agent's tools, or [] if it has none."

router = Router(tags=["Gate"])


class GateQuestion(StrictBody):
    system: Name = Field(description="The system's slug.")
    model: Name = Field(description="The assessment's model id, or the snapshot that it resolved to.")
    stage: gate.Stage = "production"
    tools: Any = Field(default=None, description="A tool file's JSON, or [] for none. Without it the answer is no.")
    more_tools: list[Any] = Field(default=[], max_length=MAX_FILES - 1, description="Further tool files' JSON.")
    commit: Line | None = Field(default=None, description="Logged with the answer.")


class GateAnswer(BaseModel):
    allowed: bool
    reasons: list[str] = Field(description="Why not. Empty for a yes.")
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
    """May this system run this model, at this stage, with these tools? 200 is yes and 409 is no. Both are logged."""
    tools = NO_TOOLS if asked.tools is None else _read_tool_files([asked.tools, *asked.more_tools])
    question = gate.GateRequest(asked.system, asked.model, asked.stage, tools, asked.commit or "")
    logged = gate.ask(request.auth.team_id, request.auth.signed_as, question, timezone.now())
    answer = GateAnswer(
        allowed=logged.allowed,
        reasons=logged.reasons,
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


def _read_tool_files(documents: list[Any]) -> Tools | str:
    """The tools of all the files, or why they cannot be read.

    Two different tools with the same name are both kept, so that the unsigned one shuts the gate.
    """
    files: list[Tools] = []
    for number, document in enumerate(documents, 1):
        label = f"Tool file {number}" if len(documents) > 1 else "The tool list"
        try:
            files.append(_read_tool_file(json.dumps(document).encode()))
        except RecursionError:
            return f"{label} is nested too deeply to read."
        except BadFileError as error:
            return f"{label} cannot be read. {error}"
    if len(files) == 1:
        return files[0]
    merged = {tool.fingerprint: tool for file in files for tool in file.tools}
    return Tools(format="Several files", tools=tuple(merged.values()), complete=all(file.complete for file in files))


def _read_tool_file(text: bytes) -> Tools:
    if text == b"[]":  # no reader can recognise an empty list
        return Tools(format="Empty list", tools=())
    reading = read(BytesIO(text), "tools.json")
    if not isinstance(reading, Tools):
        raise BadFileError("It is in no tool format that Readygate knows. Try `readygate read` on the file.")
    return reading
