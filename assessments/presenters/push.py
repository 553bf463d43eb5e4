"""A push's outcome as Markdown, for a pull request: the status, and what differs from the signed build."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence

from django.conf import settings

from assessments.services import prompts
from assessments.services.push import ModelOutcome, Status
from checklists.content import Content
from fieldkit.documents import ToolDefinition

MAX_SUMMARY = 60_000  # characters; a comment on GitHub holds 65,536
MAX_DIFF_LINES = 200  # shown of one prompt or tool
MAX_COMPARED_LINES = 2_000
HEADINGS = {
    Status.COVERED: "covered by the decision",
    Status.ADMITTED: "a routine change, which needs no signature",
    Status.NEEDS_RESULTS: "a routine change, which needs new runs",
    Status.NEEDS_SIGNATURE: "needs a signature",
    Status.FAILING: "a result on this build is failing",
    Status.BLOCKED: "blocked",
}


def summarise(system: str, outcomes: Sequence[ModelOutcome]) -> str:
    """Every model's status comes before the first diff, so that only diffs are ever left out."""
    text = "\n\n".join([f"## Readygate: {_text(system)}", *(block for one in outcomes for block in _status(one))])
    for outcome in outcomes:
        for block in _differences(outcome, named=len(outcomes) > 1):
            if len(text) + len(block) > MAX_SUMMARY:
                return f"{text}\n\nMore differs than fits here.\n"
            text += f"\n\n{block}"
    return text + "\n"


def _status(outcome: ModelOutcome) -> Iterator[str]:
    yield f"### {_text(outcome.model.id)}: {HEADINGS[outcome.status]}"
    if sentences := [*outcome.reasons, *outcome.notes]:
        yield "\n".join(f"- {_text(sentence)}" for sentence in sentences)
    if outcome.assessment:
        yield f"[Open the assessment]({settings.BASE_URL}{outcome.assessment.get_absolute_url()})"


def _differences(outcome: ModelOutcome, *, named: bool) -> Iterator[str]:
    decision = outcome.assessment.decision if outcome.assessment else None
    if decision is None:
        return
    signed: Content = decision.frozen.content
    suffix = f" ({_text(outcome.model.id)})" if named else ""
    before = {tool.name: tool.definition for tool in signed.tools}
    for tool in outcome.model.tools.tools:
        old = before.get(tool.name)
        if old is None or old.fingerprint != tool.fingerprint:
            heading = f"{'Changed' if old else 'New'} tool {_text(tool.name)}{suffix}"
            yield _diff(heading, _definition(old) if old else "", _definition(tool))
    if signed.prompts and outcome.model.build.prompts:
        for change in prompts.changes(decision.team_id, signed.prompts, outcome.model.build.prompts):
            how = "New" if change.before is None else "Removed" if change.after is None else "Changed"
            yield _diff(f"{how} prompt {_text(change.path)}{suffix}", change.before or "", change.after or "")


def _definition(tool: ToolDefinition) -> str:
    schema = json.dumps(json.loads(tool.schema_text), indent=2, ensure_ascii=False) if tool.schema_text else ""
    return f"{tool.description}\n{schema}"


def _diff(heading: str, before: str, after: str) -> str:
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > MAX_COMPARED_LINES:
        return f"#### {heading}\n\nIt is too long to compare here."
    lines = list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]
    shown = "\n".join(line[:2_000] for line in lines[:MAX_DIFF_LINES])
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    rest = f"\n\n{len(lines) - MAX_DIFF_LINES:,} more lines are not shown." if len(lines) > MAX_DIFF_LINES else ""
    return f"#### {heading}\n\n{fence}diff\n{shown}\n{fence}{rest}"


def _text(text: str) -> str:
    """Users' text, on one line, with nothing that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>&|~#!@$]|:(?=//))", r"\\\1", " ".join(text.split()))
