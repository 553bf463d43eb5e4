"""A push's outcome as Markdown, for a pull request: the status, and what differs from the signed build."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from django.conf import settings
from django.urls import reverse

from assessments.models import State
from assessments.presenters.definitions import definition_changes
from assessments.presenters.diffs import Line, diff_lines
from assessments.services import prompts
from assessments.services.push import ModelOutcome, Status
from assessments.services.pushed_drafts import holds_build
from boundary.invisible import visible
from checklists.content import Content

MAX_SUMMARY = 60_000  # characters; a comment on GitHub holds 65,536
MAX_DIFF_LINES = 200  # shown of one prompt or tool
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


def next_page(outcome: ModelOutcome) -> str:
    """Where a person carries on. For a change to a signed build, that is the page that confirms and submits it."""
    assert outcome.assessment
    if outcome.wants_draft and outcome.assessment.decision_id:
        draft = outcome.assessment.revisions.filter(state=State.DRAFT).first()
        if draft and holds_build(draft, outcome.model):
            return reverse("submit", args=[outcome.assessment.pk])
    return outcome.assessment.get_absolute_url()


def _status(outcome: ModelOutcome) -> Iterator[str]:
    yield f"### {_text(outcome.model.id)}: {HEADINGS[outcome.status]}"
    if sentences := [*outcome.reasons, *outcome.notes]:
        yield "\n".join(f"- {_text(sentence)}" for sentence in sentences)
    if outcome.assessment:
        yield f"[Open the assessment]({settings.BASE_URL}{next_page(outcome)})"


def _differences(outcome: ModelOutcome, *, named: bool) -> Iterator[str]:
    decision = outcome.assessment.decision if outcome.assessment else None
    if decision is None:
        return
    signed: Content = decision.frozen.content
    suffix = f" ({_text(outcome.model.id)})" if named else ""
    for tool in definition_changes(signed.tools, outcome.model.tools.tools):
        heading = f"{'Changed' if tool.before else 'New'} tool {_text(tool.after.name)}{suffix}"
        yield _diff(heading, chain(tool.description_lines(), tool.schema_lines()))
    if signed.prompts and outcome.model.build.prompts:
        for change in prompts.changes(decision.team_id, signed.prompts, outcome.model.build.prompts):
            how = "New" if change.before is None else "Removed" if change.after is None else "Changed"
            yield _diff(f"{how} prompt {_text(change.path)}{suffix}", diff_lines(change.before, change.after))


def _diff(heading: str, lines: Iterator[Line]) -> str:
    shown = "\n".join(
        "@@\n" * line.after_gap + line.sign + visible(line.text[:2_000]) for line in islice(lines, MAX_DIFF_LINES)
    )
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", shown)), default=0))
    rest = "\n\nMore lines are not shown." if next(lines, None) else ""
    return f"#### {heading}\n\n{fence}diff\n{shown}\n{fence}{rest}"


def _text(text: str) -> str:
    """Users' text, on one line, with nothing that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>&|~#!@$]|:(?=//))", r"\\\1", " ".join(text.split()))
