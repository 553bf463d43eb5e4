"""What follows page one: each requirement's checks and answers, and the evidence behind them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from assessments.presenters import charts
from assessments.presenters.runs import benchmark_grid
from checklists.answer_words import in_words
from checklists.checks.cost import cost
from checklists.content import Confirmation, Exhibit
from checklists.findings import CheckResult
from checklists.progress import Progress, progress
from records.pdf.record_data import RecordData


@dataclass(frozen=True)
class ResultGroup:
    """A check's result, and every tool for which it came out the same."""

    result: CheckResult
    tools: list[str]


@dataclass(frozen=True)
class RequirementSection:
    progress: Progress
    rows: list[ResultGroup]
    inapplicable: list[str]  # the titles of checks that pass because the agent lacks what they are about
    answers: list[tuple[str, str]]
    answered_by: list[str]
    confirmation: Confirmation | None
    confirmed_by: str


@dataclass(frozen=True)
class ListedExhibit:
    exhibit: Exhibit
    requirements: list[int]
    entered: bool  # typed into a form, and not uploaded


def build_charts(data: RecordData) -> dict[str, Any]:
    """The charts that there is evidence for."""
    situation = data.situation
    spent = cost(situation)
    by_name = {
        "injection": charts.injection_chart(situation),
        "grid": benchmark_grid(situation),
        "cost": spent and charts.cost_chart(spent),
    }
    return {name: chart for name, chart in by_name.items() if chart}


def build_sections(data: RecordData) -> list[RequirementSection]:
    return [_section(data, step) for step in progress(data.checklist, data.frozen.verdict, final=data.stage != "draft")]


def _section(data: RecordData, step: Progress) -> RequirementSection:
    frozen = data.frozen
    number = step.requirement.number
    results = frozen.verdict.of(number)
    answers = frozen.content.answers
    answered = [question for question in step.requirement.questions if question.id in answers]
    alike = defaultdict(list)
    for result in results:
        if result.applies:
            alike[result.title, result.status, result.reason, result.basis, result.evidence].append(result)
    confirmation = frozen.content.confirmed.get(number)
    return RequirementSection(
        progress=step,
        rows=[ResultGroup(group[0], [result.tool for result in group if result.tool]) for group in alike.values()],
        inapplicable=[result.title for result in results if not result.applies],
        answers=[(question.text, in_words(question, answers[question.id].value)) for question in answered],
        answered_by=sorted({frozen.people[by] for question in answered if (by := answers[question.id].by)}),
        confirmation=confirmation,
        confirmed_by=frozen.people[confirmation.by] if confirmation else "",
    )


def list_exhibits(data: RecordData) -> list[ListedExhibit]:
    """Each file and link once, with the requirements that it supports."""
    number_of_slot = {slot: requirement.number for slot, requirement in data.checklist.requirement_asking.items()}
    number_of_slot["tools"] = number_of_slot["no_tools"]
    listed: dict[int, ListedExhibit] = {}
    # A draft may still hold the proof of a question that is gone. It will not be submitted.
    attachments = [attachment for attachment in data.frozen.content.attachments if attachment.slot in number_of_slot]
    for attachment in sorted(attachments, key=lambda attachment: number_of_slot[attachment.slot]):
        for exhibit in filter(None, [attachment, attachment.proof]):
            entered = exhibit is attachment and attachment.entered
            item = listed.setdefault(exhibit.evidence, ListedExhibit(exhibit, [], entered))
            if number_of_slot[attachment.slot] not in item.requirements:
                item.requirements.append(number_of_slot[attachment.slot])
    return list(listed.values())
