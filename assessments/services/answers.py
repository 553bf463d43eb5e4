"""Answers to the checklist's questions, and the outside claims that a draft lists."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from django import forms
from django.core.exceptions import ValidationError

from assessments.models import Result
from assessments.services.conflicts import ConflictError, etag
from assessments.services.drafts import Draft, edit_draft
from checklists.answer_words import in_words as in_words
from checklists.answer_words import options as options
from checklists.checklist import Question, default
from checklists.content import Answer, Claim
from checklists.situation import Situation
from fieldkit.documents import Drill
from fieldkit.errors import UserError
from teams.models import Member

MAX_CLAIMS = 50
WITH_THOUSANDS_SEPARATORS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
FIELDS: dict[str, forms.Field] = {
    "line": forms.CharField(max_length=500),
    "text": forms.CharField(max_length=10_000),
    "count": forms.IntegerField(min_value=0, max_value=10**12),
    "money": forms.DecimalField(min_value=Decimal(0), max_digits=18, decimal_places=6),
    "percent": forms.DecimalField(min_value=Decimal(0), max_value=Decimal(100), decimal_places=6),
}
# The built-in checks divide by these numbers, or use them as limits.
BUILT_IN_FIELDS = FIELDS | {
    "count": forms.IntegerField(min_value=1, max_value=10**12),
    "money": forms.DecimalField(min_value=Decimal("0.000001"), max_digits=18, decimal_places=6),
    "percent": forms.DecimalField(min_value=Decimal(1), max_value=Decimal(100), decimal_places=2),
}


def plain_number(text: str) -> str:
    """A number as people type it, without its unit or thousands separators."""
    text = text.strip().strip("$%").strip()
    if "," in text and not WITH_THOUSANDS_SEPARATORS.fullmatch(text):
        raise ValidationError(f"“{text}” could be read two ways. Use a point for decimals, as in 1.50.")
    return text.replace(",", "")


def cleaned(question: Question, text: str) -> str:
    """The answer as it is stored; empty to clear it."""
    text = text.replace("\r\n", "\n").strip()
    if not text:
        return ""
    if labels := options(question):
        picked = set(text.split(","))
        if not picked <= set(labels) or (len(picked) > 1 and question.type != "choices"):
            raise UserError("Choose from the options given.")
        if "none" in picked and len(picked) > 1:
            raise UserError(f"“{labels['none']}” cannot go with another choice.")
        return ",".join(option for option in labels if option in picked)
    if question.type not in FIELDS:
        raise UserError("This question takes a file, not an answer.")
    field = (BUILT_IN_FIELDS if question.id in default().questions else FIELDS)[question.type]
    try:
        value = field.clean(text if question.type in ("line", "text") else plain_number(text))
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from None
    return f"{abs(value):f}" if isinstance(value, Decimal) else str(value)  # abs, for “-0”


def save_answer(
    member: Member, assessment_id: int, question_id: str, text: str, seen: str | None, now: datetime
) -> Draft:
    """Save one answer. `seen` is the etag of the answer that the form showed; a stale one raises `ConflictError`.

    With None it replaces whatever is there.
    """
    with edit_draft(member, assessment_id, now) as draft:
        _set_answer(draft, member, question_id, text, seen)
    return draft


def save_open_answers(
    member: Member, assessment_id: int, texts: Mapping[str, str], now: datetime, *, affirmed: Collection[str] = ()
) -> Draft:
    """Answer questions that were shown blank: all of them, or none if someone has answered one otherwise since.

    Each of the `affirmed` that is then still asked and unanswered is answered yes, if a check wants a plain yes to it.
    """
    with edit_draft(member, assessment_id, now) as draft:
        for question_id, text in texts.items():
            try:
                if text:
                    _set_answer(draft, member, question_id, text, etag(""))
            except ConflictError as error:
                asked = draft.revision.checklist.questions[question_id].text
                raise UserError(f"{error.who} has just answered “{asked}”: {error.theirs}") from None
        situation = draft.situation()
        for question in situation.checklist.questions.values():
            is_open = situation.asks(question) and not draft.content.answer(question.id)
            if is_open and question.id in affirmed and question.id in situation.checklist.affirmable:
                _set_answer(draft, member, question.id, "yes", etag(""))
    return draft


def _set_answer(draft: Draft, member: Member, question_id: str, text: str, seen: str | None) -> None:
    question = draft.revision.checklist.questions.get(question_id)
    if question is None:
        raise UserError("The checklist has no such question.")
    value = cleaned(question, text)
    answers = draft.content.answers
    current = draft.content.answer(question_id)
    if value == current:
        return
    if seen not in (None, etag(current)):
        by = answers[question_id].by if current else None
        raise ConflictError(in_words(question, current), by, etag(current))
    if value:
        answers[question_id] = Answer(value=value, by=member.pk)
    else:
        del answers[question_id]
    # Free text stays out of the ledger, which can never be edited.
    shown = f": {in_words(question, value)}" if value and question.type not in ("line", "text") else ""
    draft.log("answer.saved", f"{'Answered' if value else 'Cleared'} “{question.text}”{shown}")


def take_from_drill(situation: Situation, result: Result) -> list[str]:
    """Fill in a blank fallback and target time from a drill of that fallback. Returns the questions answered.

    A later drill never replaces them, so it cannot move the target that it is judged by.
    """
    drill, content = result.figures, situation.content
    if not isinstance(drill, Drill) or result.set_aside_by_id or not situation.is_for_fallback(drill):
        return []
    target = f"{drill.target_seconds:f}" if drill.target_seconds else ""
    answered = []
    for question_id, text in {"fallback": drill.fallback, "target_seconds": target}.items():
        question = situation.checklist.questions[question_id]
        with suppress(UserError):  # what the form would refuse is left for a person to answer
            if not content.answer(question_id) and (value := cleaned(question, text)):
                content.answers[question_id] = Answer(value=value, by=result.recorded_by_id)
                answered.append(question.text)
    return answered


def add_claim(member: Member, assessment_id: int, claim: Claim, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        if len(draft.content.claims) >= MAX_CLAIMS:
            raise UserError(f"A revision lists {MAX_CLAIMS} claims at most.")
        if claim not in draft.content.claims:
            draft.content.claims.append(claim)
            draft.log("claim.added", "Listed an outside claim")


def remove_claim(member: Member, assessment_id: int, seen: str, now: datetime) -> None:
    with edit_draft(member, assessment_id, now) as draft:
        kept = [claim for claim in draft.content.claims if etag(claim) != seen]
        if kept != draft.content.claims:
            draft.content.claims = kept
            draft.log("claim.removed", "Removed an outside claim")
