"""The new model's sources and answers, which are given once for all the drafts of a move.

What is given fills each blank, and replaces what the page showed. A draft that says something else keeps it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from assessments.models import Revision
from assessments.services import answers, pins, shown
from assessments.services.conflicts import ConflictError, as_seen, etag
from assessments.services.moves import Move
from checklists.checklist import Question
from checklists.situation import Situation
from fieldkit.errors import UserError
from teams.access import require_role
from teams.models import Member, Role
from watches.models import Source


def commonest(values: Iterable[str]) -> str:
    """Of those that are not empty; empty if all are."""
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), "")


@dataclass(frozen=True)
class SharedQuestion:
    question: Question
    asked: list[tuple[Revision, Situation]]

    @property
    def value(self) -> str:
        return commonest(situation.content.answer(self.question.id) for _, situation in self.asked)

    @property
    def is_open(self) -> bool:
        return not all(situation.content.answer(self.question.id) for _, situation in self.asked)

    @property
    def seen(self) -> str:
        """Covers the answer that is shown and, for a question about a run, the runs that count."""
        about = self.question.about
        runs = [shown.counted_run(situation, about).etag for _, situation in self.asked] if about else []
        return etag([self.value, runs])


def shared_questions(drafts: Sequence[Revision], now: datetime) -> list[SharedQuestion]:
    """The questions about the model that any draft asks. A bill or a lowered pass rate is each system's own."""
    shared: dict[str, SharedQuestion] = {}
    for draft in drafts:
        situation = Situation(draft.checklist, draft.content, now)
        for question in draft.checklist.questions.values():
            is_own = question.type == "result" or question.proof or question.optional
            if question.per_model and not is_own and situation.asks(question):
                shared.setdefault(question.id, SharedQuestion(question, [])).asked.append((draft, situation))
    return list(shared.values())


def save_answers(
    member: Member, move: Move, texts: Mapping[str, str], seen: Mapping[str, str], now: datetime
) -> list[str]:
    """Both mappings are by question id. Returns why each draft that was not given an answer was not."""
    require_role(member, Role.LEAD)
    given = [shared for shared in shared_questions(move.drafts(), now) if texts.get(shared.question.id)]
    for shared in given:
        question = shared.question
        if seen.get(question.id) != shared.seen and (question.about or texts[question.id] != shared.value):
            since = f"now has the answer: {answers.in_words(question, shared.value)}" if shared.value else "is blank."
            raise UserError(f"Something changed since you opened this page. “{question.text}” {since}")
    refusals = []
    for shared in given:
        key, value = shared.question.id, shared.value
        for draft, _ in shared.asked:
            current = draft.content.answer(key)
            if current == texts[key] or current not in ("", value):
                continue
            try:
                answers.save_answer(member, draft.assessment_id, key, texts[key], etag(current), now)
            except ConflictError as error:
                refusals.append(f"{draft.assessment.title} keeps the answer that it was just given: {error.theirs}")
            except UserError as error:
                refusals.append(f"{draft.assessment.title} was not answered. {error}")
    return refusals


def pins_etag(drafts: Sequence[Revision], *kinds: str) -> str:
    """Covers the sources of those kinds that most of the drafts pin."""
    return commonest(shown.pins(draft.content, *kinds).etag for draft in drafts)


def pin_sources(
    member: Member, move: Move, sources: Sequence[Source], kinds: Sequence[str], seen: str, now: datetime
) -> list[str]:
    """`seen` is the `pins_etag` of `kinds`. Returns why each draft that was not given the sources was not."""
    require_role(member, Role.LEAD)
    refusals = []
    for draft in move.drafts():
        pinned = {pin.source for pin in draft.content.pins.values()}
        if all(source.pk in pinned for source in sources):
            continue
        expected = shown.pins(draft.content, *kinds).etag and seen
        try:
            with as_seen(member, draft.assessment_id, expected, shown.in_draft(shown.pins, *kinds)):
                pins.pin_sources(member, draft.assessment_id, sources, now)
        except UserError as error:
            refusals.append(f"Nothing was pinned for {draft.assessment.title}. {error}")
    return refusals
