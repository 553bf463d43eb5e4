"""Checks that rest on a person's answer, with or without proof."""

from dataclasses import replace

from checklists.answer_words import in_words
from checklists.checklist import Check
from checklists.findings import UNANSWERED, Finding, judged, missing
from checklists.situation import Situation
from fieldkit.wording import counted, listed


def yes(situation: Situation, check: Check) -> Finding:
    answers = {situation.content.answer(question) for question in check.questions}
    if "no" in answers:
        return judged(False, "Answered no.")
    return judged(True, "Answered yes.") if answers == {"yes"} else UNANSWERED


def stated(situation: Situation, check: Check) -> Finding:
    questions = [situation.checklist.questions[question] for question in check.questions]
    answers = [in_words(question, situation.content.answer(question.id)) for question in questions]
    if not all(answers):
        return UNANSWERED
    if len(answers) == 1:
        return judged(True, answers[0])
    return judged(True, " ".join(f"{q.text} “{answer}”." for q, answer in zip(questions, answers, strict=True)))


def proven(situation: Situation, check: Check) -> Finding:
    return yes_with_proof(situation, check.questions[0])


def yes_with_proof(situation: Situation, question: str) -> Finding:
    answer, shown = situation.content.answer(question), proof(situation, question)
    if answer == "no":
        return judged(False, "Answered no.")
    if shown.status == "fail":
        return shown
    return replace(shown, reason=f"Answered yes. {shown.reason}") if answer else UNANSWERED


def proof(situation: Situation, question: str) -> Finding:
    """What the attachments under a question show. One failing report outweighs the rest."""
    attachments = situation.content.attached(question)
    if not attachments:
        return missing("No proof is attached.")
    if against := [attachment for attachment in attachments if attachment.disproves]:
        reason = f"{against[0].name} does not pass: {against[0].summary}."
        return judged(False, reason, measured=True, evidence=against, remedy="Replace the failing report")
    if cases := [case for attachment in attachments for case in attachment.cases]:
        reason = f"Shown by {counted(len(cases), 'passing test')}, on the lead's word: {listed(cases, len(cases))}."
        return judged(True, reason, evidence=attachments)
    names = [
        f"{attachment.name} (link, not captured)" if attachment.url else attachment.name for attachment in attachments
    ]
    return judged(True, f"Proof: {listed(names)}.", evidence=attachments)
