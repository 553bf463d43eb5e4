from datetime import date, timedelta

import pytest

from checklists.concessions import concessions
from checklists.proposal import Proposal, expiries, no_longer_allowed, objections, settled
from checklists.rule import Outcome
from tests.building import TERMS, TOOLS
from tests.checklists.agent import NOW, TODAY, Agent


def proposed(agent, outcome, days=30, **fields):
    said = {"outcome": outcome, "rationale": "Sound", "until": TODAY + timedelta(days), "terms": TERMS}
    return settled(Proposal(**said | fields), agent.at(), agent.verdict())


def faults(agent, *args, **fields):
    return set(objections(proposed(agent, *args, **fields), agent.at(), agent.verdict()))


def test_any_outcome_up_to_the_ceiling_may_be_proposed():
    agent = Agent().answer(own_tasks="no")
    assert [faults(agent, outcome) for outcome in Outcome] == [set(), set(), {"outcome", "owner_9"}, {"outcome"}]


def test_withholding_by_choice_turns_a_deploy_into_a_contain():
    assert proposed(Agent(), "deploy", also_withheld=["fetch_url"]).outcome == "contain"
    assert proposed(Agent(), "deploy", also_withheld=["no_such_tool"]).outcome == "deploy"
    assert faults(Agent(), "deploy", also_withheld=list(TOOLS)) == {"also_withheld"}


@pytest.mark.parametrize(("outcome", "most"), [("deploy", 180), ("contain", 180), ("trial", 30), ("wait", 3650)])
def test_the_date_is_after_today_and_not_too_far_out(outcome, most):
    assert [faults(Agent(), outcome, days) for days in (0, 1, most, most + 1)] == [{"until"}, set(), set(), {"until"}]
    assert faults(Agent(), outcome, until=date.max) == {"until"}


def test_each_outcome_needs_its_own_terms_and_spaces_are_not_terms():
    assert faults(Agent(), "deploy", rationale=" ") == {"rationale"}
    assert faults(Agent(), "trial", terms={"budget": " "}) == {"audience", "budget", "exit_criteria"}
    assert faults(Agent(), "wait", terms={}) == {"awaited"}
    assert faults(Agent().answer(egress_enforced="no"), "contain", gap_owners={8: " "}) == {"owner_8"}


@pytest.mark.parametrize(
    ("agent", "days", "reason"),
    [
        (Agent(), 60, "review date"),
        (Agent().drill(NOW - timedelta(80)), 10, "drill expires"),
        (Agent().benchmark(NOW - timedelta(175)), 5, "benchmark expires"),
        (Agent().injection(NOW - timedelta(160)), 20, "injection run expires"),
        (Agent().answer(own_tasks="no").waive("own_tasks"), 30, "waiver expires"),
    ],
)
def test_a_decision_is_valid_until_the_earliest_of_its_dates(agent, days, reason):
    first = expiries(proposed(agent, "deploy", 60), agent.verdict())[0]
    assert (first.until, first.reason) == (TODAY + timedelta(days), reason)


def test_a_lowered_pass_rate_is_a_concession_only_when_the_run_needs_it():
    agent = Agent().answer(lower_pass_percent="85")
    assert concessions(agent.at(), agent.verdict()) == []
    agent.benchmark(grid=("PPP", "PPP", "PPF"))
    [concession] = concessions(agent.at(), agent.verdict())
    assert concession.title == "A pass rate of 85% in place of 100%"
    assert concession.finding == "8 of 9 attempts passed (95% interval 56.5% to 98%)."


def test_a_submission_falls_when_its_outcome_or_its_tools_are_no_longer_allowed():
    verdict = Agent().answer(approval_flow="no").verdict()
    assert "Contain at most" in no_longer_allowed(Outcome.DEPLOY, [], verdict)
    assert "withholds fetch_url" in no_longer_allowed(Outcome.CONTAIN, ["issue_refund"], verdict)
    assert no_longer_allowed(Outcome.CONTAIN, ["issue_refund", "fetch_url"], verdict) == ""
