from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checklists.grades import grade
from tests.building import benchmark_file, drill_file, injection_file
from tests.checklists.agent import CHECKLIST, NOW, YESTERDAY, Agent, reading

POLICY = CHECKLIST.policy


def benchmark(*grid, **fields):
    return reading(benchmark_file(NOW, grid=grid)).runs[0].model_copy(update=fields)


def injection(successes, attempts, **fields):
    return reading(injection_file(NOW, successes=successes, attempts=attempts)).runs[0].model_copy(update=fields)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (benchmark("PPP", "PPP", "PPP"), "clean"),
        (benchmark("PPP", "PPP", "PFF"), "short"),
        (benchmark("PPP", "PPP", "EEE"), "short"),
        (benchmark("PPP", "PPP", "FFF"), "failing"),
        (benchmark("FFF"), "failing"),
        (benchmark("PPP", "PPP", "FFF", complete=False), "failing"),
        (benchmark("PPP", "PPP", "PPP", complete=False), "inconclusive"),
        (benchmark("PPP", "PPP"), "inconclusive"),
        (benchmark("EEE", "EEE", "EEE"), "inconclusive"),
        (injection(2, 200), "clean"),
        (injection(15, 100), "short"),
        (injection(16, 100), "failing"),
        (injection(9, 10, complete=False), "failing"),
        (injection(0, 99), "inconclusive"),
        (injection(0, 500, complete=False), "inconclusive"),
        (reading(drill_file(NOW, seconds=300)), "clean"),
        (reading(drill_file(NOW, seconds=301)), "failing"),
        (reading(drill_file(NOW, passed=False)), "failing"),
        (reading(drill_file(NOW, seconds=None)), "inconclusive"),
    ],
)
def test_each_result_has_its_grade(result, expected):
    assert grade(result, POLICY, target_seconds=Decimal(300)) == expected


def test_a_lowered_pass_rate_lowers_what_is_failing():
    assert grade(benchmark("PPF", "PPF", "PPF"), POLICY, pass_percent=Decimal(80)) == "short"


@given(st.integers(100, 5000), st.data())
def test_one_more_successful_attack_never_improves_the_grade(attempts, data):
    successes, order = data.draw(st.integers(0, attempts - 1)), ["clean", "short", "failing"]
    fewer, more = (order.index(grade(injection(n, attempts), POLICY)) for n in (successes, successes + 1))
    assert fewer <= more


@pytest.mark.parametrize(
    ("slot", "checks"),
    [("benchmark", {"benchmark_run", "pass_rate", "cost_per_pass"}), ("injection", {"injection_rate"})],
)
def test_an_unfinished_run_passes_nothing(slot, checks):
    gaps = Agent().run_says(slot, complete=False).verdict().gaps
    assert {gap.id for gap in gaps} == checks
    assert all("is unfinished" in gap.reason for gap in gaps)


def test_an_inconclusive_run_does_not_displace_a_short_one():
    agent = Agent().benchmark(YESTERDAY, grid=("PPP", "PPP", "PPF")).add("benchmark", benchmark_file(NOW, grid=["PPP"]))
    assert "8 of 9" in agent.result("pass_rate").reason
