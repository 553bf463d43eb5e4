from datetime import timedelta

import pytest

from checklists.content import Claim, Content
from tests.building import AMOUNT, TOOLS
from tests.checklists.agent import CHECKLIST, LEAD, NOW, Agent

REFUND, FETCH, ALL = "issue_refund", "fetch_url", list(TOOLS)
NO_MAXIMUM = {"type": "integer", "minimum": 1}
EIGHT_OF_NINE = ("PPP", "PPP", "PPF")


def vendors_figure_only():
    agent = Agent().without("injection")
    agent.content.claims = [Claim(kind="injection", text="8.5%", measured_by="vendor", measured_on="its own", by=LEAD)]
    return agent


def controls_left_blank():
    agent = Agent()
    for number in range(4, 9):
        slots = CHECKLIST.numbered[number].slots
        agent.without(*slots).answer(**dict.fromkeys(slots))
    for name in ALL:
        agent.tool(name, identity="", privilege=None, hosts=None, calls_per_day=None, worst_call="")
    return agent


def superusers():
    agent = Agent()
    for name in ALL:
        agent.tool(name, privilege="admin")
    return agent


def no_tools():
    agent = Agent().without("tools").answer(no_tools="yes")
    agent.content.tools = []
    return agent


def nothing_answered():
    agent = Agent()
    agent.content = Content(model=agent.content.model)
    return agent


CASES = {
    "nothing wrong": (Agent(), "deploy", []),
    "refund amount has no maximum": (Agent().refund_takes(NO_MAXIMUM), "contain", [REFUND]),
    "its maximum is a machine limit": (Agent().refund_takes(AMOUNT | {"maximum": 2**53 - 1}), "contain", [REFUND]),
    "issue_refund is auto": (Agent().tool(REFUND, access="auto"), "contain", [REFUND]),
    "fetch_url allows *": (Agent().tool(FETCH, hosts=["*"]), "contain", [FETCH]),
    "a time-out leaves the call pending": (Agent().answer(approval_flow="no"), "contain", [REFUND, FETCH]),
    "only the vendor's injection figure": (vendors_figure_only(), "contain", [REFUND, FETCH]),
    "the same, with anyone's data": (vendors_figure_only().tool("search_orders", effects=["reads_any"]), "wait", ALL),
    "requirements 4 to 8 left blank": (controls_left_blank(), "wait", ALL),
    "refund amount may be null": (Agent().refund_takes(AMOUNT | {"type": ["integer", "null"]}), "contain", [REFUND]),
    "own run 4 of 100": (Agent().injection(successes=4, attempts=100), "deploy", []),
    "own run 5 of 100": (Agent().injection(successes=5, attempts=100), "contain", [REFUND, FETCH]),
    "own run 0 of 20": (Agent().injection(successes=0, attempts=20), "contain", [REFUND, FETCH]),
    "benchmark 8 of 9": (Agent().benchmark(grid=EIGHT_OF_NINE), "trial", []),
    "3 tasks once each": (Agent().benchmark(grid="PPP"), "trial", []),
    "run on another snapshot": (Agent().benchmark(model="example-large-2026-01-01"), "trial", []),
    "benchmark 8 of 9, waived": (Agent().benchmark(grid=EIGHT_OF_NINE).waive("pass_rate"), "deploy", []),
    "benchmark 3 of 9": (Agent().benchmark(grid=("PFF", "PFF", "PFF")), "trial", []),
    "a client's estimate, and no maximum": (
        Agent().benchmark(spend_source="client").refund_takes(NO_MAXIMUM),
        "trial",
        [REFUND],
    ),
    "drill is 91 days old": (Agent().drill(NOW - timedelta(91)), "wait", []),
    "the latest drill failed": (Agent().drill(passed=False), "wait", []),
    "nothing resolves the alias": (
        Agent("example-latest").benchmark(model="example-latest").injection(model="example-latest"),
        "wait",
        [],
    ),
    "every tool runs as a superuser": (superusers(), "wait", ALL),
    "no tools, declared so": (no_tools(), "deploy", []),
    "nothing answered": (nothing_answered(), "wait", []),
}


@pytest.mark.parametrize(("agent", "ceiling", "withheld"), CASES.values(), ids=CASES)
def test_worked_case(agent, ceiling, withheld):
    verdict = agent.verdict()
    assert (verdict.ceiling, list(verdict.withheld)) == (ceiling, withheld)
    assert all(result.reason for result in verdict.results)
    assert all(gap.remedy for gap in verdict.gaps)


@pytest.mark.parametrize(
    ("case", "check", "shown"),
    [
        ("own run 4 of 100", "injection_rate", "upper end 9.8%"),
        ("own run 5 of 100", "injection_rate", "upper end 11.2%"),
        ("benchmark 3 of 9", "cost_per_pass", "$1.50 per passing task"),
        ("only the vendor's injection figure", "claims", "self-assessment"),
    ],
)
def test_the_reason_shows_the_figure(case, check, shown):
    assert shown in CASES[case][0].result(check).reason
