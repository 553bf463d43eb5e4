"""Answers to the checklist's questions, and the outside claims that a draft lists."""

import re
from datetime import datetime
from decimal import Decimal

from django import forms
from django.core.exceptions import ValidationError

from assessments.services.conflicts import ConflictError, etag
from assessments.services.drafts import Draft, edit_draft
from checklists.checklist import Question
from checklists.content import Answer, Claim
from fieldkit.errors import UserError
from teams.models import Member

YES_NO = {"yes": "Yes", "no": "No"}
MAX_CLAIMS = 50
WITH_THOUSANDS_SEPARATORS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
FIELDS: dict[str, forms.Field] = {
    "line": forms.CharField(max_length=500),
    "text": forms.CharField(max_length=10_000),
    "count": forms.IntegerField(min_value=1, max_value=10**12),
    "money": forms.DecimalField(min_value=Decimal("0.000001"), max_digits=18, decimal_places=6),
    "percent": forms.DecimalField(min_value=Decimal(1), max_value=Decimal(100), decimal_places=2),
}


def options(question: Question) -> dict[str, str]:
    return YES_NO if question.type == "yes_no" else question.options


def in_words(question: Question, value: str) -> str:
    labels = options(question)
    return ", ".join(labels.get(part, part) for part in value.split(",")) if labels else value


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
    try:
        value = FIELDS[question.type].clean(text if question.type in ("line", "text") else plain_number(text))
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from None
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def save_answer(member: Member, assessment_id: int, question_id: str, text: str, seen: str, now: datetime) -> Draft:
    """Save one answer. `seen` is the etag of the answer that the form showed; a stale one raises `ConflictError`."""
    with edit_draft(member, assessment_id, now) as draft:
        question = draft.revision.checklist.questions.get(question_id)
        if question is None:
            raise UserError("The checklist has no such question.")
        value = cleaned(question, text)
        answers = draft.content.answers
        current = draft.content.answer(question_id)
        if value != current:
            if seen != etag(current):
                by = answers[question_id].by if current else None
                raise ConflictError(in_words(question, current), by, etag(current))
            if value:
                answers[question_id] = Answer(value=value, by=member.pk)
            else:
                del answers[question_id]
            # Free text stays out of the ledger, which can never be edited.
            shown = f": {in_words(question, value)}" if value and question.type not in ("line", "text") else ""
            draft.log("answer.saved", f"{'Answered' if value else 'Cleared'} “{question.text}”{shown}")
    return draft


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
