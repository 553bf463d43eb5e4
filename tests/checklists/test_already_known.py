"""What the evidence shows is not asked."""

import pytest

from checklists import carry_over
from checklists.checklist import built_in
from checklists.rule import evaluate
from checklists.situation import Situation
from fieldkit.documents import Harness
from tests.checklists.agent import CHECKLIST, NOW, Agent
from tests.vendor import MODEL

FILE_QUESTIONS = ("changes_files", "fresh_fixture", "protected_files")


def asked(agent, *questions):
    return [question for question in questions if agent.at().asks(CHECKLIST.questions[question])]


def with_a_silent_harness(effects=("reads_own",)):
    agent = Agent().tool("search_orders", effects=list(effects)).run_says("benchmark", harness=Harness())
    return agent.answer(negative_test="yes", dry_run="yes", command_decides="yes")


@pytest.mark.parametrize("other", ["benchmark", "injection"])
def test_a_run_on_the_snapshot_shows_access(other):
    agent = Agent().answer(access=None).without(other)
    assert (agent.status("access"), agent.result("access").basis) == ("pass", "measured")
    assert asked(agent, "access") == []


@pytest.mark.parametrize(
    "change",
    [
        lambda agent: agent.without("benchmark"),
        lambda agent: agent.benchmark(model="example-large-2026-01-01"),
        lambda agent: agent.run_says("benchmark", passes=0, errors=9),
        lambda agent: setattr(agent.content.attached("benchmark")[0], "entered", True),
        lambda agent: setattr(agent.content.attached("benchmark")[0], "stands_for", MODEL),
    ],
    ids=["none", "another snapshot", "every attempt errored", "typed in", "on the lead's word"],
)
def test_a_run_that_does_not_show_access_leaves_the_question(change):
    agent = Agent().answer(access=None).without("injection")
    change(agent)
    assert (agent.status("access"), asked(agent, "access")) == ("missing", ["access"])


def test_a_no_to_access_outweighs_a_run():
    agent = Agent().answer(access="no")
    assert (agent.status("access"), asked(agent, "access")) == ("fail", ["access"])


def test_fixtures_are_not_asked_about_where_no_tool_can_change_files():
    agent = with_a_silent_harness()
    assert (asked(agent, *FILE_QUESTIONS), agent.status("harness")) == ([], "pass")
    assert "as no tool can change files: a fresh fixture and protected files" in agent.result("harness").reason


@pytest.mark.parametrize("effect", ["writes", "deletes", "runs_code"])
def test_fixtures_are_asked_about_where_a_tool_may_change_files(effect):
    agent = with_a_silent_harness([effect])
    assert (asked(agent, *FILE_QUESTIONS), agent.status("harness")) == (list(FILE_QUESTIONS), "missing")


def test_fixtures_are_asked_about_until_the_tools_are_confirmed():
    assert with_a_silent_harness().tool("fetch_url", confirmed=False).status("harness") == "missing"


def test_tasks_that_change_no_files_need_no_fixture():
    agent = with_a_silent_harness(["writes"]).answer(changes_files="no")
    assert (asked(agent, *FILE_QUESTIONS), agent.status("harness")) == (["changes_files"], "pass")


def test_a_file_that_says_it_lacks_a_fixture_fails_whatever_the_tasks():
    agent = with_a_silent_harness().run_says("benchmark", harness=Harness(fresh_fixture=False))
    assert agent.answer(changes_files="no").status("harness") == "fail"


def test_the_first_checklist_asks_about_fixtures_whatever_the_tools():
    verdict = evaluate(Situation(built_in(1), with_a_silent_harness().content, NOW))
    assert verdict.result("harness").status == "missing"


@pytest.mark.parametrize("version", [1, 2])
def test_a_lowered_pass_rate_does_not_carry_to_another_model(version):
    content = Agent().answer(lower_pass_percent="85").content
    carried = carry_over.to_another_model(built_in(version), content, "example-small", independent=True)
    assert (carried.answer("lower_pass_percent"), carried.answer("cost_limit")) == ("", "2.00")
