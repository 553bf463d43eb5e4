"""A requirement's questions, each with its answer and attachments."""

from dataclasses import dataclass
from typing import NamedTuple

from assessments.presenters import runs
from assessments.presenters.revision import RevisionPresenter
from assessments.services import answers
from assessments.services.conflicts import etag
from checklists.checklist import Question
from checklists.checks.benchmark import lowered_rate
from checklists.content import Attachment
from checklists.grades import Grade


class AttachmentRow(NamedTuple):
    attachment: Attachment
    choice: runs.RunChoice | None  # the form for its run's details
    is_own_result: bool  # of this model or fallback
    grade: Grade | None


@dataclass(frozen=True)
class QuestionPresenter:
    presenter: RevisionPresenter
    question: Question

    @property
    def shown(self) -> bool:
        return self.presenter.situation.asks(self.question) or bool(self.attachments)

    @property
    def value(self) -> str:
        return self.presenter.content.answer(self.question.id)

    @property
    def words(self) -> str:
        return answers.in_words(self.question, self.value)

    @property
    def etag(self) -> str:
        return etag(self.value)

    @property
    def options(self) -> list[tuple[str, str, bool]]:
        picked = self.value.split(",")
        return [(key, label, key in picked) for key, label in answers.options(self.question).items()]

    @property
    def attachments(self) -> list[Attachment]:
        return self.presenter.content.attached(self.question.id)

    @property
    def rows(self) -> list[AttachmentRow]:
        situation = self.presenter.situation
        rows = []
        for attachment in self.attachments:
            own = self._is_own_result(attachment)
            result = attachment.drill or attachment.run
            grade = situation.grade(result, lowered_rate(situation)) if own and result else None
            choice = runs.RunChoice(attachment, situation) if attachment.runs else None
            rows.append(AttachmentRow(attachment, choice, own, grade))
        return rows

    def _is_own_result(self, attachment: Attachment) -> bool:
        if self.question.type != "result":
            return False
        situation = self.presenter.situation
        return (
            situation.is_for_fallback(attachment.drill) if attachment.drill else situation.may_be_this_model(attachment)
        )

    @property
    def counted_result(self) -> Attachment | None:
        """Of several results, the one that the rule reads."""
        return self.presenter.situation.latest(self.question.id) if self.question.type == "result" else None
