from datetime import timedelta

import pytest

from checklists.adverse_evidence import is_failing
from checklists.carry_over import mark_stale, to_next_revision
from checklists.content import Confirmation
from tests.building import benchmark_file, drill_file, injection_file
from tests.checklists.agent import LEAD, NOW, TODAY, Agent, attachment, counts


def stale(*requirements, agent=None):
    agent = agent or Agent()
    mark_stale(agent.content, requirements, "Snapshot changed")
    return agent


def still_stale(agent):
    return {result.requirement for result in agent.verdict().results if result.status == "stale"}


def test_what_passed_goes_stale_and_what_failed_still_fails():
    agent = stale(9, agent=Agent().answer(own_tasks="no"))
    assert (agent.status("pass_rate"), agent.status("own_tasks"), still_stale(agent)) == ("stale", "fail", {9})


def test_a_newer_benchmark_clears_both_requirements_that_read_it():
    assert still_stale(stale(1, 6, 9, 10).add("benchmark", benchmark_file(NOW))) == {1, 6}


@pytest.mark.parametrize(
    ("requirement", "slot", "body"),
    [
        (9, "benchmark", benchmark_file(NOW - timedelta(50))),
        (6, "injection", injection_file(NOW - timedelta(50))),
        (3, "drill", drill_file(NOW, passed=False)),
        (10, "billed_total", None),
        (7, "egress_enforced", None),
    ],
    ids=["an older benchmark", "an older injection run", "a failed drill", "an unasked question", "another's proof"],
)
def test_evidence_that_supports_no_check_clears_nothing(requirement, slot, body):
    assert still_stale(stale(requirement).add(slot, body)) == {requirement}


def test_evidence_that_cleared_one_change_does_not_clear_the_next():
    agent = stale(9).add("benchmark", benchmark_file(NOW))
    assert still_stale(stale(9, agent=agent)) == {9}


def test_a_stale_check_is_shown_even_where_it_would_not_apply():
    agent = stale(8, agent=Agent().tool("fetch_url", effects=[]))
    assert all(gap.applies for gap in agent.verdict().gaps)
    assert still_stale(agent) == {8}


def test_a_later_change_spends_a_confirmation_but_keeps_its_causes():
    agent = Agent()
    agent.content.confirmed[9] = Confirmation(causes=["the tool set changed"], reason="A typo", by=LEAD)
    content = stale(9, agent=agent).content
    assert (content.confirmed, content.stale[9].causes) == ({}, ["the tool set changed", "snapshot changed"])


def test_waivers_that_expired_or_went_stale_are_dropped():
    agent = Agent().waive("own_tasks").waive("delimited", TODAY - timedelta(1)).waive("spend_cap", TODAY)
    assert list(to_next_revision(stale(9, agent=agent).at(), independent=True).waivers) == ["spend_cap"]


def test_staleness_that_was_signed_uncleared_passes_to_the_next_revision():
    agent = stale(6, 9).add("benchmark", benchmark_file(NOW))
    assert list(to_next_revision(agent.at(), independent=True).stale) == [6]


@pytest.mark.parametrize(
    ("evidence", "failing"),
    [
        (attachment("closed_set", tests=counts(3, 1)), True),
        (attachment("drill", drill_file(NOW, passed=False)), True),
        (attachment("drill", drill_file(NOW, seconds=900)), True),
        (attachment("benchmark", benchmark_file(NOW, grid=("PPP", "PPP", "PPF"))), True),
        (attachment("injection", injection_file(NOW, successes=5, attempts=100)), True),
        (attachment("benchmark", benchmark_file(NOW)), False),
        (attachment("closed_set", tests=counts(3)), False),
    ],
)
def test_evidence_is_failing_however_the_draft_is_arranged_around_it(evidence, failing):
    agent = Agent().answer(lower_pass_percent="1", ways_in="none").tool("fetch_url", access="forbidden")
    assert is_failing(agent.at(), evidence) is failing
