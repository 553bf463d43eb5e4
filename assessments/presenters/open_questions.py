"""The questions that a draft still needs answered, and the values that their form starts with."""

from collections.abc import Collection

from assessments.presenters.revision import RevisionPresenter
from assessments.services.earlier_answers import Suggestion, last_answers
from checklists.checklist import Question
from teams.models import Member


def open_questions(presenter: RevisionPresenter, suggested: Collection[str] = ()) -> list[Question]:
    """Those of unmet requirements that are asked, unanswered and need no file. An optional one must be `suggested`."""
    situation = presenter.situation
    unmet = {gap.requirement for gap in presenter.verdict.gaps}
    return [
        question
        for number in sorted(unmet)
        for question in situation.checklist.numbered[number].questions
        if not (question.type == "result" or question.proof)
        and (not question.optional or question.id in suggested)
        and situation.asks(question)
        and not situation.content.answer(question.id)
    ]


def suggestions(member: Member, presenter: RevisionPresenter) -> dict[str, Suggestion]:
    first_time = {
        "rollback_owner": Suggestion(member.name, "You, unless you name someone else."),
        "approvers": Suggestion("1", "One is the strictest."),
    }
    return first_time | last_answers(presenter.revision.assessment, presenter.situation.checklist)
