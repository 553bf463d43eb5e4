"""A checklist that is based on an earlier built-in version."""

import pytest

from checklists import carry_over, custom, upgrade, writing
from checklists.checklist import built_in, built_in_text, default, parse
from checklists.content import NOT_YET_PINNED
from checklists.rule import evaluate
from checklists.situation import Situation
from tests.checklists.agent import NOW, Agent


def own(question="dpa", check="dpa", text=None):
    asked = f"      - {{id: {question}, type: yes_no, proof: true, text: Is it signed}}\n"
    checked = f"      - {{id: {check}, test: proven, questions: [{question}], title: It is signed, remedy: Sign it}}\n"
    text = (text or built_in_text(1)).replace("    questions:\n", f"    questions:\n{asked}", 1)
    return custom.validated(text.replace("    checks:\n", f"    checks:\n{checked}", 1))


def test_the_first_built_in_checklist_still_decides():
    assert evaluate(Situation(built_in(1), Agent().answer(no_prompts=None).content, NOW)).ceiling == "deploy"


def test_the_first_built_in_checklist_upgrades_to_the_default():
    assert upgrade.upgraded(built_in(1)).has_same_parts(default())


def test_an_upgrade_departs_from_the_default_as_the_team_did_before():
    text = built_in_text(1).replace("drill_days: 90", "drill_days: 60").replace("  - bias\n", "  - bias\n  - taste\n")
    before = own(text=text.replace("pricing: [1, 10]", "pricing: [1, 9, 10]"))
    after = custom.validated(writing.as_text(upgrade.upgraded(before)))
    assert len(custom.departures(before)) == 5
    assert (custom.departures(after), after.built_in) == (custom.departures(before), 2)


def test_an_upgrade_keeps_reworded_advice():
    text = built_in_text(1).replace("Set a spend cap", "Ask finance").replace("Another model's id, or", "Ours is")
    after = upgrade.upgraded(parse(text.replace("A leaderboard measures", "Ranks measure")))
    assert after.checks["spend_cap"].remedy == "Ask finance"
    assert after.questions["fallback"].hint.startswith("Ours is")
    assert after.numbered[9].why.startswith("Ranks measure")


def test_a_teams_ids_that_are_now_built_in_are_renamed_with_their_answers():
    before = own(question="no_prompts", check="prompts")
    after = custom.validated(writing.as_text(upgrade.upgraded(before)))
    content = Agent().answer(no_prompts="yes").add("no_prompts").content
    carry_over.to_checklist(content, before, after)
    assert evaluate(Situation(after, content, NOW)).result("own_prompts").status == "pass"
    assert content.answer("no_prompts") == NOT_YET_PINNED


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        (default(), default(), True),
        (built_in(1), default(), True),
        (own(), upgrade.upgraded(own()), True),
        (own(), default(), False),
        (built_in(1), upgrade.upgraded(own()), False),
        (default(), built_in(1), False),
    ],
    ids=range(6),
)
def test_only_new_built_in_parts_count_as_an_upgrade(before, after, same):
    assert upgrade.is_same_or_upgraded(before, after) is same


def test_pinned_prompts_need_no_reason_on_upgrade():
    content = Agent().answer(no_prompts=None).content
    content.prompts = {"system.md": "0" * 64}
    carry_over.to_checklist(content, built_in(1), default())
    assert "no_prompts" not in content.answers
