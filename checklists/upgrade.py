"""Bringing a team's checklist onto the latest built-in version, with everything that the team changed in it."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from checklists.checklist import ADVICE, Check, Checklist, Part, Question, Requirement, built_in, default

P = TypeVar("P", Question, Check)


def is_outdated(checklist: Checklist) -> bool:
    return checklist.built_in < default().built_in


def upgraded(own: Checklist) -> Checklist:
    """The latest built-in checklist, with the team's name, version, thresholds, advice, questions and checks."""
    if not is_outdated(own):
        return own
    base, latest = built_in(own.built_in), default()
    own_topics = [topic for topic in own.not_assessed if topic not in base.not_assessed]
    return Checklist(
        name=own.name,
        version=own.version,
        built_in=latest.built_in,
        policy=own.policy,
        stale_when=own.stale_when,
        not_assessed=(*latest.not_assessed, *own_topics),
        requirements=tuple(_upgraded_requirement(own, number) for number in latest.numbered),
    )


def is_same_or_upgraded(before: Checklist, after: Checklist) -> bool:
    """Whether the team has changed nothing between the two, though the built-in parts may be newer."""
    return before == after or (is_outdated(before) and upgraded(before).has_same_parts(after))


def renamed_questions(own: Checklist) -> dict[str, str]:
    """A new id for each of the team's own questions whose id is now a built-in one's."""
    return _new_ids(own.questions, built_in(own.built_in).questions, default().questions)


def _new_ids(own: Collection[str], base: Collection[str], latest: Collection[str]) -> dict[str, str]:
    new_ids = {}
    for old_id in own:
        if old_id in latest and old_id not in base:
            new_ids[old_id] = f"own_{old_id}"
            while new_ids[old_id] in own:
                new_ids[old_id] = f"own_{new_ids[old_id]}"
    return new_ids


def _upgraded_requirement(checklist: Checklist, number: int) -> Requirement:
    base = built_in(checklist.built_in)
    own, old, latest = (each.numbered[number] for each in (checklist, base, default()))
    question_ids = renamed_questions(checklist)
    check_ids = _new_ids(checklist.checks, base.checks, default().checks)
    own_questions = [
        question.model_copy(update={"id": question_ids.get(question.id, question.id)})
        for question in own.questions
        if question.id not in base.questions
    ]
    own_checks = [
        check.model_copy(
            update={
                "id": check_ids.get(check.id, check.id),
                "questions": tuple(question_ids.get(question, question) for question in check.questions),
            }
        )
        for check in own.checks
        if check.id not in base.checks
    ]
    questions = _with_own_advice(latest.questions, checklist.questions, base.questions)
    checks = _with_own_advice(latest.checks, checklist.checks, base.checks)
    parts = {"questions": (*questions, *own_questions), "checks": (*checks, *own_checks)}
    return latest.model_copy(update=_reworded(own, old) | parts)


def _with_own_advice(latest: Iterable[P], own: dict[str, P], base: dict[str, P]) -> list[P]:
    return [
        part.model_copy(update=_reworded(own[part.id], base[part.id])) if part.id in base else part for part in latest
    ]


def _reworded(own: Part, base: Part) -> dict[str, object]:
    return {name: value for name, value in own if name in ADVICE and value != getattr(base, name)}
