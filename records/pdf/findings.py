"""What follows page one: each requirement's checks and answers, and the evidence behind them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from assessments.presenters import charts
from assessments.presenters.runs import grid
from assessments.services.answers import in_words
from checklists.checks.cost import cost
from checklists.content import Confirmation, Exhibit
from checklists.findings import CheckResult
from checklists.progress import Progress, progress
from checklists.situation import Situation
from records.pdf.record_data import RecordData


@dataclass(frozen=True)
class Row:
    """A check's result, and every tool for which it came out the same."""

    result: CheckResult
    tools: list[str]


@dataclass(frozen=True)
class Section:
    progress: Progress
    rows: list[Row]
    inapplicable: list[str]  # the titles of checks that pass because the agent lacks what they are about
    answers: list[tuple[str, str]]
    answered_by: list[str]
    confirmation: Confirmation | None
    confirmed_by: str


@dataclass(frozen=True)
class Held:
    exhibit: Exhibit
    requirements: list[int]
    entered: bool


def runs(sheet: RecordData) -> dict[str, Any]:
    """The charts that there is evidence for."""
    situation = Situation(sheet.checklist, sheet.frozen.content, sheet.frozen.submitted_at)
    spent = cost(situation)
    found = {
        "injection": charts.injection_chart(situation),
        "grid": grid(situation),
        "cost": spent and charts.cost_chart(spent),
    }
    return {name: chart for name, chart in found.items() if chart}


def sections(sheet: RecordData) -> list[Section]:
    return [
        _section(sheet, step) for step in progress(sheet.checklist, sheet.frozen.verdict, final=sheet.stage != "draft")
    ]


def _section(sheet: RecordData, step: Progress) -> Section:
    frozen, number = sheet.frozen, step.requirement.number
    results, answers = frozen.verdict.of(number), frozen.content.answers
    answered = [question for question in step.requirement.questions if question.id in answers]
    alike = defaultdict(list)
    for result in results:
        if result.applies:
            alike[result.title, result.status, result.reason, result.basis, result.evidence].append(result)
    confirmation = frozen.content.confirmed.get(number)
    return Section(
        progress=step,
        rows=[Row(group[0], [result.tool for result in group if result.tool]) for group in alike.values()],
        inapplicable=[result.title for result in results if not result.applies],
        answers=[(question.text, in_words(question, answers[question.id].value)) for question in answered],
        answered_by=sorted({frozen.people[answers[question.id].by] for question in answered}),
        confirmation=confirmation,
        confirmed_by=frozen.people[confirmation.by] if confirmation else "",
    )


def exhibits(sheet: RecordData) -> list[Held]:
    """Each file and link once, with the requirements that it stands under."""
    asking = {slot: requirement.number for slot, requirement in sheet.checklist.requirement_asking.items()}
    asking["tools"] = asking["no_tools"]
    found: dict[int, Held] = {}
    for attachment in sorted(sheet.frozen.content.attachments, key=lambda attachment: asking[attachment.slot]):
        for exhibit in filter(None, [attachment, attachment.proof]):
            held = found.setdefault(exhibit.evidence, Held(exhibit, [], exhibit is attachment and attachment.entered))
            if asking[attachment.slot] not in held.requirements:
                held.requirements.append(asking[attachment.slot])
    return list(found.values())
