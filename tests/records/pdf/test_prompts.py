"""What a record says of prompts, the routine term and small calls."""

from dataclasses import replace

import pytest
from django.utils import timezone

from checklists.checklist import built_in
from fieldkit.builds import prompt_hash, prompts_hash
from records.pdf import record_data, rendering
from tests import building
from tests.records.pdfs import pages

pytestmark = pytest.mark.slow

[(PATH, TEXT)] = building.PROMPTS.items()


def record_of(revision):
    return pages(rendering.render(record_data.signed(revision)))


@pytest.mark.parametrize(
    ("routine", "term"),
    [
        (True, "Prompt edits hold without a new signature, if each passes a new benchmark and injection run."),
        (False, "Each prompt edit needs a new signature."),
    ],
)
def test_page_one_says_what_a_prompt_edit_needs(cast, routine, term):
    first = record_of(building.decide(cast, prompts=building.PROMPTS, routine=routine))[0]
    assert f"Prompts (1) {term}" in first
    assert "changes to the agent's prompt" not in first


def test_a_draft_states_no_term(cast):
    draft = building.build(cast.lead, prompts=building.PROMPTS).working
    first = pages(rendering.render(record_data.preview(draft, cast.lead, timezone.now())))[0]
    assert "prompt edit" not in first.lower()


def test_a_record_gives_each_prompts_path_and_hash_and_not_its_text(cast):
    data = record_data.signed(building.decide(cast, prompts=building.PROMPTS))
    first, *later = pages(rendering.render(data))
    assert prompts_hash({PATH: prompt_hash(TEXT)}) in " ".join(later)
    assert f"{PATH} {prompt_hash(TEXT)}" in " ".join(later)
    assert "You help with orders" not in " ".join([first, *later, data.seal.revision.decode()])


def test_page_one_gives_the_reason_why_prompts_are_not_pinned(cast):
    first = record_of(building.decide(cast))[0]
    not_assessed = first.partition("Not assessed:")[2]
    assert "changes to the agent's prompt (They are written in the vendor's console)." in not_assessed
    assert "prompt edit" not in first.lower()


def test_a_reason_too_wide_for_page_one_is_cut_there_and_given_whole_later(cast):
    assessment = building.build(cast.lead)
    building.answer(cast.lead, assessment, "no_prompts", f"{'﷽' * 450} and no more")
    first, *later = record_of(building.sign(cast.reviewer, building.submit(cast.lead, assessment)))
    assert "changes to the agent's prompt (" in first
    assert ("Shortened" in first, "and no more" in first) == (True, False)
    assert "and no more" in " ".join(later).partition("This record says nothing about")[2]


def test_a_record_on_the_first_checklist_lists_that_checklists_topics_alone(cast):
    data = replace(record_data.signed(building.decide(cast)), checklist=built_in(1))
    first = pages(rendering.render(data))[0]
    assert f"Not assessed: {'; '.join(built_in(1).not_assessed)}." in first


def test_a_tools_row_gives_its_rule_for_small_calls(cast):
    assessment = building.build(cast.lead)
    rule = {"argument": "amount_cents", "maximum": 500, "count": 10, "total": 2000}
    building.edit_tool(cast.lead, assessment, "issue_refund", "small", small_calls=rule)
    building.confirm(cast.lead, assessment)
    record = " ".join(record_of(building.sign(cast.reviewer, building.submit(cast.lead, assessment))))
    assert "while amount_cents is from 0 to 500, for up to 10 calls" in record.partition("Tools (3)")[2]
