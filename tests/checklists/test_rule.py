from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checklists.checks import SYSTEM_TESTS, TOOL_TESTS
from checklists.progress import squares
from checklists.rule import Outcome, decide
from checklists.situation import CONDITIONS
from checklists.tools import EFFECTS, KINDS, Tool
from fieldkit.tools.definitions import define
from tests.checklists.agent import CHECKLIST, NOW, TODAY, Agent

TOOL = st.tuples(st.sampled_from(["auto", "gated", "forbidden"]), st.lists(st.sampled_from(list(EFFECTS)), max_size=3))
GAP = st.sampled_from(["fail", "missing", "stale"])


def agent_with(tools):
    agent = Agent()
    agent.content.tools = [
        Tool(definition=define(name, "", None), access=access, effects=effects, confirmed=True)
        for name, (access, effects) in tools.items()
    ]
    return agent


def closing(results, ids, status="pass"):
    return [replace(result, status=status) if result.id in ids else result for result in results]


@st.composite
def findings(draw):
    """Any tools, with gaps in any of their checks. Half have a sound Foundation, or nearly all would be Wait."""
    agent = agent_with({f"tool_{n}": tool for n, tool in enumerate(draw(st.lists(TOOL, max_size=4)))})
    results, first = agent.verdict().results, draw(st.sampled_from([1, 4]))
    ids = st.sampled_from([result.id for result in results if result.requirement >= first])
    gaps = draw(st.dictionaries(ids, GAP, min_size=1, max_size=6))
    return agent.at().callable_tools, [replace(result, status=gaps.get(result.id, "pass")) for result in results]


@given(findings(), st.sampled_from(["pass", "waived"]))
def test_closing_any_one_gap_never_lowers_the_ceiling_or_withholds_more(found, status):
    tools, results = found
    before = decide(CHECKLIST, tools, results)
    for gap in before.gaps:
        after = decide(CHECKLIST, tools, closing(results, {gap.id}, status))
        assert after.ceiling.rank >= before.ceiling.rank
        assert set(after.withheld) <= set(before.withheld)


@given(findings())
def test_the_ceiling_follows_the_table(found):
    tools, results = found
    verdict = decide(CHECKLIST, tools, results)
    gaps = {gap.requirement for gap in verdict.gaps}
    if gaps & {1, 2, 3} or 0 < len(tools) == len(verdict.withheld):
        assert verdict.ceiling == "wait"
    else:
        assert verdict.ceiling == ("trial" if gaps & {9, 10} else "contain")


@given(findings())
def test_closing_the_gaps_named_for_a_higher_outcome_reaches_it(found):
    tools, results = found
    verdict = decide(CHECKLIST, tools, results)
    assert list(verdict.between) == [outcome for outcome in Outcome if outcome.rank > verdict.ceiling.rank]
    for outcome, ids in verdict.between.items():
        assert decide(CHECKLIST, tools, closing(results, ids)).ceiling.rank >= outcome.rank


SIDE_EFFECTS = {"writes", "moves_money", "deletes", "contacts", "runs_code"}


@pytest.mark.parametrize(
    ("check", "withheld"),
    [
        ("bounds_checked", SIDE_EFFECTS),
        ("approval_flow", {"gated"}),
        ("delimited", SIDE_EFFECTS | {"reaches_network", "reads_any"}),
        ("grants_reviewed", SIDE_EFFECTS | {"reads_own", "reads_any"}),
        ("egress_enforced", {"reaches_network", "runs_code"}),
    ],
)
def test_a_gap_about_the_whole_system_withholds_a_class(check, withheld):
    tools = {effect: ("auto", [effect]) for effect in EFFECTS}
    agent = agent_with(tools | {"gated": ("gated", []), "plain": ("auto", []), "off": ("forbidden", list(EFFECTS))})
    results = [replace(one, status="missing" if one.id == check else "pass") for one in agent.verdict().results]
    assert set(decide(CHECKLIST, agent.at().callable_tools, results).withheld) == withheld


def test_a_forbidden_tool_is_skipped():
    agent = Agent().refund_takes({}).tool("issue_refund", access="forbidden", identity="root", worst_call="")
    assert agent.verdict().ceiling == "deploy"


def test_checks_about_tools_that_the_agent_lacks_pass_and_their_questions_are_hidden():
    agent = Agent().tool("fetch_url", effects=[]).answer(egress_enforced=None)
    assert [(result.status, result.applies) for result in agent.verdict().of(8)] == [("pass", False)] * 2
    assert not agent.at().asks(CHECKLIST.questions["egress_enforced"])


def test_until_the_tools_are_confirmed_no_kind_of_tool_is_ruled_out():
    agent = Agent().tool("fetch_url", effects=[], confirmed=False).answer(egress_enforced=None)
    assert [result.status for result in agent.verdict().of(8)] == ["missing"] * 2


def test_a_foundation_check_cannot_be_waived():
    assert Agent().drill(passed=False).waive("drill").verdict().ceiling == "wait"


def test_a_waiver_covers_one_check_of_one_tool():
    agent = Agent().tool("fetch_url", privilege=None).tool("issue_refund", privilege=None).waive("identity:fetch_url")
    assert agent.verdict().withheld == ("issue_refund",)


def test_a_waiver_holds_through_its_last_day():
    agent = Agent().answer(own_tasks="no").waive("own_tasks", TODAY)
    assert agent.status("own_tasks", NOW + timedelta(hours=11, minutes=59)) == "waived"
    assert agent.status("own_tasks", NOW + timedelta(hours=12)) == "fail"


def test_progress_has_a_square_for_each_requirement():
    verdict = Agent().answer(retention=None, delimited="no", own_tasks="no").waive("own_tasks").verdict()
    assert squares(CHECKLIST, verdict) == "tmmmmgmmwm"
    assert squares(CHECKLIST, verdict, final=True) == "gmmmmgmmwm"


def test_the_checklist_names_only_things_that_exist():
    assert [requirement.group for requirement in CHECKLIST.requirements] == (
        ["foundation"] * 3 + ["control"] * 5 + ["proof"] * 2
    )
    assert {question.when for question in CHECKLIST.questions.values()} <= {
        "",
        "not_shown",
        "not_shown_for_files",
        *CONDITIONS,
    }
    checks = [check for requirement in CHECKLIST.requirements for check in requirement.checks]
    assert len({check.id for check in checks}) == len(checks)
    for check in checks:
        assert check.test in (TOOL_TESTS if check.each else SYSTEM_TESTS)
        assert check.when in {"", *CONDITIONS}
        assert check.each in {"", *KINDS}
        assert set(check.questions) <= set(CHECKLIST.questions)
