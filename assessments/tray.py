"""The files that a lead has dropped on an assessment: where each seems to belong, and attaching them all."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet

from assessments import answers, attachments, citations, inventory, landing, standing, suggestions
from assessments.changing import Refusal
from assessments.drafting import Conflict, token, working_draft
from assessments.models import Assessment, Revision
from boundary.queries import prepared
from checklists.checklist import Checklist, Question
from checklists.content import RESULT_KINDS
from evidence.models import Arrival, Evidence
from formats.documents import Tests
from teams.models import Member

MOST_CASES_PROPOSED = 5


@dataclass(frozen=True)
class Place:
    """Somewhere that a file can go."""

    slot: str
    requirement: int
    text: str
    proposed: bool
    says_yes: bool = False  # putting it there answers the question too, if nobody has
    cases: Sequence[str] = ()  # the passing tests that seem to show the point


@dataclass
class Dropped:
    """One file, or several pieces that are counted as one run."""

    checklist: Checklist
    arrivals: list[Arrival] = field(default_factory=list)
    gives_way_to: str = ""  # the name of the result that would count in its place, were all attached

    @property
    def id(self) -> int:
        """It changes when a file joins, so that a choice never covers one that was not shown."""
        return self.arrivals[-1].pk

    @property
    def files(self) -> list[Evidence]:
        return [arrival.evidence for arrival in self.arrivals if arrival.evidence]

    @property
    def file(self) -> Evidence:
        return self.files[0]

    @property
    def is_piece(self) -> bool:
        return landing.is_piece(self.file)

    @property
    def fails(self) -> bool:
        return isinstance(self.file.reading, Tests) and not self.file.reading.counts.passed

    @cached_property
    def places(self) -> list[Place]:
        """Everywhere that it can go."""
        kind, questions, asking = self.file.kind, self.checklist.questions, self.checklist.requirement_asking
        if kind == "tools":
            return [Place("tools", 2, "The tool inventory", proposed=True)]
        if kind in questions and questions[kind].type == "result":
            return [Place(kind, asking[kind].number, questions[kind].text, proposed=True)]
        return [self._as_proof(question) for question in questions.values() if question.proof]

    def _as_proof(self, question: Question) -> Place:
        reading, cases = self.file.reading, []
        if isinstance(reading, Tests):
            cases = suggestions.showing(question, reading.passing)[:MOST_CASES_PROPOSED]
        names = [self.file.name, *(reading.failing if isinstance(reading, Tests) else ())]
        # A file that was not read is never ticked, and tests can show how an agent behaves but not what was billed.
        fits = question.type == "yes_no" and isinstance(reading, Tests)
        return Place(
            question.id,
            self.checklist.requirement_asking[question.id].number,
            question.text,
            proposed=fits and bool(cases or suggestions.showing(question, names)),
            says_yes=question.type == "yes_no" and not self.fails,
            cases=() if self.fails else cases,
        )

    @property
    def proposed(self) -> list[Place]:
        return [place for place in self.places if place.proposed]

    @property
    def others(self) -> list[Place]:
        return [place for place in self.places if not place.proposed]


def arrivals_of(member: Member, assessment: Assessment) -> QuerySet[Arrival]:
    return Arrival.objects.filter(team=member.team_id, place=assessment.subject, added_by=member).order_by("pk")


@prepared
def bound_for(team_id: int, place: str) -> QuerySet[Arrival]:
    """Everyone's files that are on their way to one assessment."""
    return Arrival.objects.filter(team=team_id, place=place).select_related("added_by__user").order_by("pk")


def dropped(member: Member, assessment: Assessment) -> list[Dropped]:
    """The member's files that have been read, and wait to be placed."""
    draft, found = working_draft(assessment), dict[object, Dropped]()
    for arrival in arrivals_of(member, assessment).filter(slot="").select_related("evidence"):
        if file := arrival.evidence:
            key = (file.kind, file.reading.format) if landing.is_piece(file) else file.pk
            found.setdefault(key, Dropped(draft.checklist)).arrivals.append(arrival)
    _rank([one for one in found.values() if one.file.kind in RESULT_KINDS], draft, member)
    return sorted(found.values(), key=lambda one: min((place.requirement for place in one.proposed), default=99))


def _rank(results: list[Dropped], draft: Revision, member: Member) -> None:
    """Ask the rule which result of each kind would count."""
    if not results:
        return
    new = [citations.attachment_of(one.file, one.file.kind, member.pk) for one in results]
    held = {(one.slot, one.mark) for one in draft.content.attachments}
    together = draft.content.attachments + [one for one in new if (one.slot, one.mark) not in held]
    at = standing.situation(draft, results[-1].arrivals[-1].added_at, pins=[])
    at = replace(at, content=draft.content.model_copy(update={"attachments": together}))
    counting = {kind: at.latest(kind) for kind in RESULT_KINDS}
    for one in results:
        if (winner := counting[one.file.kind]) and winner.sha256 != one.file.sha256:
            one.gives_way_to = winner.name


def attach_all(
    member: Member, assessment: Assessment, chosen: Mapping[int, Mapping[str, Sequence[str]]], now: datetime
) -> list[Evidence]:
    """Put dropped files where `chosen` says: by a file's id, each slot with the tests that show its point.

    A file with no slot stays only in the library. One that is refused stays dropped, with the reason. Returns the tool
    files that would change the inventory, which are not imported until the lead has seen how.
    """
    shown = [one for one in dropped(member, assessment) if one.id in chosen]
    tools = [one for one in shown if one.file.kind == "tools" and "tools" in chosen[one.id]]
    for one in shown:
        if one not in tools:
            try:
                _attach(member, assessment, one, chosen[one.id], now)
            except Refusal as refusal:
                _rows([one]).update(refusal=str(refusal))
            else:
                _rows([one]).delete()
    lists = [one.file for one in tools]
    try:
        if lists and not inventory.compare(working_draft(assessment).content, lists).only_adds:
            return lists
        if lists:
            inventory.import_tools(member, assessment.pk, lists, now)
            _rows(tools).delete()
    except Refusal as refusal:
        _rows(tools[:1]).update(refusal=f"No tools were imported. {refusal}")
    return []


def _rows(some: Sequence[Dropped]) -> QuerySet[Arrival]:
    return Arrival.objects.filter(pk__in=[arrival.pk for one in some for arrival in one.arrivals])


def _attach(
    member: Member, assessment: Assessment, one: Dropped, slots: Mapping[str, Sequence[str]], now: datetime
) -> None:
    for place in one.places:
        if place.slot not in slots:
            continue
        evidence = landing.pool(member, one.files, now)
        attachments.attach(member, assessment.pk, place.slot, evidence, now)
        if slots[place.slot]:
            attachments.pick_cases(member, assessment.pk, place.slot, evidence, slots[place.slot], now)
        if place.says_yes:
            with suppress(Conflict):  # someone has said no, and that stands
                answers.save_answer(member, assessment.pk, place.slot, "yes", token(""), now)
