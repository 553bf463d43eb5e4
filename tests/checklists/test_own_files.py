"""What a team's file may hold, and how it is written back."""

from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from checklists import custom, upgrade, writing
from checklists.answer_words import in_words
from checklists.checklist import Checklist, Question, default_text, parse
from tests.checklists.own import own_checklists, spelt, with_own, words

QUESTION = {"id": "dpa", "type": "yes_no", "text": "Is the contract signed?"}
CHECK = {"id": "dpa", "test": "yes", "questions": ["dpa"], "title": "It is signed", "remedy": "Sign it"}


@settings(max_examples=10)
@given(own_checklists(), st.sampled_from([">", "|", "'", '"', None, "json"]), st.sampled_from(["\n", "\r\n"]), words)
@example(with_own([QUESTION], [CHECK]), ">", "\n", "Ours")
def test_any_accepted_checklist_survives_a_round_trip(fields, style, line_end, name):
    text = spelt(fields, style).replace("\n", line_end)
    accepted = upgrade.upgraded(custom.validated(text))
    assert accepted == upgrade.upgraded(Checklist(**fields))
    policy = accepted.policy.model_copy(update={"pass_percent": Decimal("99.125"), "drill_days": 7})
    changed = accepted.model_copy(update={"name": name, "version": 7, "policy": policy})
    assert custom.validated(writing.as_edit_of(text, changed), [accepted]) == changed


@pytest.mark.parametrize("line", ["name: Readygate", "version: 2", "  drill_days: 90"])
def test_a_block_scalar_is_replaced_and_the_comments_stay(line):
    key, value = line.split(": ")
    text = default_text().replace(line, f"{key}: >-\n      {value}")
    policy = parse(text).policy.model_copy(update={"drill_days": 7})
    changed = parse(text).model_copy(update={"name": "Ours", "version": 3, "policy": policy})
    written = writing.as_edit_of(text, changed)
    assert parse(written) == changed
    assert "# Policy defaults" in written


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        (with_own(name=" "), "name cannot be blank"),
        (with_own([QUESTION | {"text": ""}]), "text cannot be blank"),
        (with_own([QUESTION], [CHECK | {"title": " \u200b"}]), "title cannot be blank"),
        (with_own([QUESTION], [CHECK | {"remedy": "\n"}]), "remedy cannot be blank"),
        (with_own([QUESTION | {"type": "choice", "options": {"eu": ""}}]), "needs a label"),
        (with_own([QUESTION | {"type": "choice", "options": {"": "None"}}]), "needs a label, and a key"),
        (with_own([QUESTION | {"type": "choice", "options": {"eu ": "Europe"}}]), "no spaces around it"),
        (with_own(not_assessed=[*with_own()["not_assessed"], ""]), "topic cannot be blank"),
        (with_own([QUESTION | {"text": "Is it\x1b signed?"}]), "no character"),
        (with_own([QUESTION], [CHECK | {"id": "lower_pass_percent"}]), "is taken"),
    ],
    ids=range(10),
)
def test_a_part_that_could_not_be_shown_or_chosen_is_refused(fields, fault):
    with pytest.raises(custom.InvalidChecklistError, match=fault):
        custom.validated(spelt(fields))


@pytest.mark.parametrize(("written", "read"), [("030", 24), ("1:30", 90), ("yes", 1)])
def test_a_threshold_that_yaml_would_misread_is_refused(written, read):
    with pytest.raises(custom.InvalidChecklistError, match=f"^Line 7: drill_days would be read as {read}\\."):
        custom.validated(default_text().replace("drill_days: 90", f"drill_days: {written}"))


def test_a_merge_key_is_refused():
    with pytest.raises(custom.InvalidChecklistError, match="Line 1: Write it out in full"):
        custom.validated(default_text().replace("name: Readygate", "<<: {name: Ours}"))


def test_a_question_keeps_its_id_when_only_the_way_it_is_offered_changes():
    offered = spelt(with_own([QUESTION | {"offer_last": True}]))
    assert custom.validated(offered, [Checklist(**with_own([QUESTION]))]).questions["dpa"].offer_last


def test_an_older_file_cannot_ask_a_renamed_question_differently():
    question = QUESTION | {"id": "changes_files"}
    earlier = upgrade.upgraded(Checklist(**with_own([question], built_in=1)))
    with pytest.raises(custom.InvalidChecklistError, match="Use a new id"):
        custom.validated(spelt(with_own([question | {"type": "count"}], built_in=1)), [earlier])


@pytest.mark.parametrize(
    ("kind", "value", "said"),
    [
        ("count", "12000", "12,000"),
        ("money", "1.5", "$1.50"),
        ("money", "1200.125", "$1,200.125"),
        ("money", "0", "$0.00"),
        ("percent", "0.50", "0.5%"),
        ("percent", "", ""),
    ],
)
def test_a_number_is_worded_with_its_unit_and_never_rounded(kind, value, said):
    assert in_words(Question(id="own", type=kind, text="How much?"), value) == said
