"""A team's own checklist: the default with other policy numbers, other advice, and questions of its own."""

from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation

import yaml
from pydantic import ValidationError

from checklists.checklist import ADVICE, Check, Checklist, Policy, Question, Requirement, built_in
from checklists.concessions import LOWERED_RATE
from checklists.situation import CONDITIONS
from checklists.upgrade import renamed_questions, upgraded
from checklists.yaml_positions import InvalidChecklistError as InvalidChecklistError
from checklists.yaml_positions import Place, composed, node_at, not_yaml
from fieldkit.files.validation import PLAIN_MESSAGES
from fieldkit.wording import figure, listed

MAX_BYTES = 200_000
CONTENTS = {"questions", "checks"}
SHOWN_TEXT = {"title", "text", "remedy"}  # the fields of a question or check that cannot be blank
OFFERING = {"about_vendor", "offer_last", "optional"}  # they change when a question is put, and not what it asks
# The tests that a team's own checks can use, with the types of question that each reads.
OWN_TESTS = {
    "yes": {"yes_no"},
    "proven": {"yes_no"},
    "stated": {"line", "text", "count", "money", "percent", "choice", "choices"},
}

Fault = tuple[Place, str]


def validated(text: str, earlier: Iterable[Checklist] = ()) -> Checklist:
    """The checklist in a file, checked against the built-in version that it is based on.

    `earlier` are the team's earlier versions, whose answers drafts still hold. Raises `InvalidChecklistError`.
    """
    root = composed(text)
    try:
        checklist = Checklist.model_validate(yaml.safe_load(text))
    except ValidationError as error:
        faults = []
        for detail in error.errors():
            field = detail["loc"][-1] if detail["loc"] else "The file"
            faults.append((detail["loc"], f"{field}: {PLAIN_MESSAGES.get(detail['type'], detail['msg'])}."))
    except (yaml.YAMLError, ValueError) as error:
        raise not_yaml(error) from None
    else:
        faults = [*_number_faults(checklist.policy, root), *_faults(checklist, earlier)]
    if faults:
        raise InvalidChecklistError((node_at(root, place).start_mark.line + 1, fault) for place, fault in faults)
    return checklist


def _number_faults(policy: Policy, root: yaml.Node) -> Iterator[Fault]:
    """YAML reads 030 as 24, 1:30 as 90 and yes as 1."""
    for name, value in policy:
        try:
            is_as_written = Decimal(str(node_at(root, ("policy", name)).value)) == value
        except InvalidOperation:
            is_as_written = False
        if not is_as_written:
            yield ("policy", name), f"{name} would be read as {value}. Write a plain number, with no leading zero."


def _is_blank(text: str) -> bool:
    return not any(character.isprintable() and not character.isspace() for character in text)


def _faults(checklist: Checklist, earlier: Iterable[Checklist]) -> Iterator[Fault]:
    default = built_in(checklist.built_in)
    if [listed_requirement.number for listed_requirement in checklist.requirements] != list(default.numbered):
        yield ("requirements",), "Keep the ten requirements, in order. Put your own questions under them."
        return
    if _is_blank(checklist.name):
        yield ("name",), "name cannot be blank."
    for index, topic in enumerate(checklist.not_assessed):
        if _is_blank(topic):
            yield ("not_assessed", index), "A topic cannot be blank."
    for kind, numbers in default.stale_when.items():
        if not set(numbers) <= set(checklist.stale_when.get(kind, ())) <= set(default.numbered):
            yield ("stale_when", kind), f"{kind} must list {listed([str(n) for n in numbers])}, and only numbers to 10."
    for kind in checklist.stale_when.keys() - default.stale_when.keys():
        yield ("stale_when", kind), f"{kind} is no kind of source."
    for topic in set(default.not_assessed) - set(checklist.not_assessed):
        yield ("not_assessed",), f"Keep “{topic}” in this list."
    taken = {"questions": {"tools"}, "checks": {LOWERED_RATE}}
    # Drafts hold their answers under the ids that the questions have once upgraded.
    asked_before = {question.id: question for version in earlier for question in upgraded(version).questions.values()}
    for old_id, new_id in renamed_questions(checklist).items():
        asked_before.pop(old_id, None)
        if new_id in asked_before:
            asked_before[old_id] = asked_before[new_id].model_copy(update={"id": old_id})
    for index, (requirement, original) in enumerate(zip(checklist.requirements, default.requirements, strict=True)):
        for place, fault in _requirement_faults(requirement, original, taken, asked_before):
            yield ("requirements", index, *place), fault


def _altered(part: Requirement | Question | Check, original: Requirement | Question | Check) -> list[str]:
    skipped = ADVICE | (CONTENTS if isinstance(part, Requirement) else set())
    return [name for name, value in original if name not in skipped and getattr(part, name) != value]


def _requirement_faults(
    requirement: Requirement, original: Requirement, taken: dict[str, set[str]], asked_before: dict[str, Question]
) -> Iterator[Fault]:
    for name in _altered(requirement, original):
        yield (name,), f"A built-in requirement's {name} cannot change."
    for contents in sorted(CONTENTS):
        standard = {part.id: part for part in getattr(original, contents)}
        for index, part in enumerate(getattr(requirement, contents)):
            if part.id in taken[contents]:
                faults = [f"The id {part.id} is taken."]
            elif part.id in standard:
                faults = [
                    f"The {name} of the built-in {part.id} cannot change." for name in _altered(part, standard[part.id])
                ]
            elif isinstance(part, Question):
                faults = list(_own_question_faults(part, asked_before.get(part.id)))
            else:
                faults = list(_own_check_faults(part, requirement))
            faults += [f"{name} cannot be blank." for name, text in part if name in SHOWN_TEXT and _is_blank(text)]
            yield from (((contents, index), fault) for fault in faults)
            taken[contents].add(part.id)
        for missing in standard.keys() - {part.id for part in getattr(requirement, contents)}:
            yield (contents,), f"The built-in {missing} is missing. Keep it; a check that does not suit can be waived."


def _condition_faults(when: str) -> Iterator[str]:
    if when and when not in CONDITIONS:
        yield f"when must be one of: {', '.join(CONDITIONS)}."


def _own_question_faults(question: Question, before: Question | None) -> Iterator[str]:
    yield from _condition_faults(question.when)
    if question.type == "result" or question.about:
        yield "Results are read by the built-in questions only. Ask a yes_no question with proof."
    if bool(question.options) != (question.type in ("choice", "choices")) or any(
        "," in key for key in question.options
    ):
        yield "A choice needs options, with no comma in a key. No other type takes any."
    if any(
        _is_blank(key) or key != " ".join(key.split()) or _is_blank(label) for key, label in question.options.items()
    ):
        yield "An option needs a label, and a key on one line with no spaces around it."
    if question.proof and question.type != "yes_no":
        yield "Only a yes_no question takes proof."
    if before and set(_altered(question, before)) - OFFERING:
        yield f"An earlier version asked {question.id} differently, and its answers would stand for this. Use a new id."


def _own_check_faults(check: Check, requirement: Requirement) -> Iterator[str]:
    yield from _condition_faults(check.when)
    asked = {question.id: question for question in requirement.questions}
    if check.test not in OWN_TESTS or check.each or check.source:
        yield "Your own check has the test yes, proven or stated, and neither each nor source."
        return
    if not check.questions or (check.test == "proven" and len(check.questions) > 1):
        yield "Name the questions that it reads; proven reads exactly one."
    for name in check.questions:
        if name not in asked:
            yield f"This requirement has no question {name}."
        elif asked[name].type not in OWN_TESTS[check.test] or (check.test == "proven" and not asked[name].proof):
            wanted = " or ".join(sorted(OWN_TESTS[check.test])) + (
                ", with proof: true" if check.test == "proven" else ""
            )
            yield f"{check.test} reads a question of type {wanted}."
        elif asked[name].when not in ("", check.when):
            yield f"Give it the same when as {name}, or it could fail on a question that is never shown."


def departures(checklist: Checklist) -> list[str]:
    """Each way in which a checklist decides differently from the default."""
    default = built_in(checklist.built_in)
    sentences = [
        f"{Policy.model_fields[name].title}: {figure(Decimal(value))} in place of {figure(Decimal(default_value))}."
        for name, default_value in default.policy
        if (value := getattr(checklist.policy, name)) != default_value
    ]
    for kind, numbers in checklist.stale_when.items():
        if more := sorted(set(numbers) - set(default.stale_when[kind])):
            sentences.append(
                f"A {kind.replace('-', ' ')} change also makes stale: {listed([str(n) for n in more], 10)}."
            )
    for requirement in checklist.requirements:
        questions = [part.text for part in requirement.questions if part.id not in default.questions]
        checks = [part.title for part in requirement.checks if part.id not in default.checks]
        sentences += [f"Requirement {requirement.number} also asks: {text}" for text in questions]
        sentences += [f"Requirement {requirement.number} also checks: {title}" for title in checks]
    return sentences + [
        f"Also not assessed: {topic}." for topic in checklist.not_assessed if topic not in default.not_assessed
    ]
