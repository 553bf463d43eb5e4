from datetime import timedelta
from decimal import Decimal

import pytest

from checklists.intervals import wilson
from fieldkit.documents import Harness
from fieldkit.wording import dollars
from tests.building import HARNESS, benchmark_file
from tests.checklists.agent import NOW, PRICES, TODAY, Agent
from tests.vendor import MODEL

EIGHT_OF_NINE = ("PPP", "PPP", "PPF")


@pytest.mark.parametrize("grid", [("PPP", "PPP"), ("PPPPPP", "PPP", "PP")])
def test_three_tasks_need_three_attempts_each(grid):
    assert Agent().benchmark(grid=grid).status("benchmark_run") == "fail"


def test_an_attempt_that_errored_is_not_a_pass():
    assert Agent().benchmark(grid=("PPP", "PPP", "PPE")).status("pass_rate") == "fail"


@pytest.mark.parametrize(("proposed", "status"), [("88.88", "pass"), ("88.89", "fail")])
def test_a_lower_pass_rate_may_be_proposed(proposed, status):
    assert Agent().benchmark(grid=EIGHT_OF_NINE).answer(lower_pass_percent=proposed).status("pass_rate") == status


def test_the_newest_run_counts_whenever_it_was_attached():
    assert Agent().add("benchmark", benchmark_file(NOW, grid=EIGHT_OF_NINE)).status("pass_rate") == "fail"
    older = benchmark_file(NOW - timedelta(9))
    assert Agent().benchmark(grid=EIGHT_OF_NINE).add("benchmark", older).status("pass_rate") == "fail"


def test_a_file_of_several_runs_counts_once_one_is_chosen():
    agent = Agent()
    file = agent.content.attached("benchmark")[0]
    file.benchmarks *= 2
    assert agent.status("benchmark_run") == "missing"
    file.chosen = 1
    assert (agent.status("benchmark_run"), agent.result("benchmark_run").basis) == ("pass", "attested")


def test_a_run_that_names_no_model_needs_the_leads_word():
    agent = Agent().run_says("benchmark", model=None)
    assert agent.status("benchmark_run") == "missing"
    agent.content.attached("benchmark")[0].stands_for = MODEL
    assert (agent.status("benchmark_run"), agent.result("benchmark_run").basis) == ("pass", "attested")


def test_the_harness_is_attested_only_where_the_file_is_silent():
    agent = Agent().run_says("benchmark", harness=Harness())
    assert agent.status("harness") == "missing"
    result = agent.answer(**dict.fromkeys(HARNESS, "yes")).result("harness")
    assert (result.status, result.basis) == ("pass", "attested")
    assert agent.run_says("benchmark", harness=Harness(dry_run=False)).status("harness") == "fail"


@pytest.mark.parametrize("slot", ["benchmark", "injection"])
class TestFreshness:
    @pytest.mark.parametrize(("days", "status"), [(180, "pass"), (181, "fail"), (-1, "fail")])
    def test_a_run_is_at_most_180_days_old(self, slot, days, status):
        assert Agent().run_says(slot, ran_at=NOW - timedelta(days)).status(f"{slot}_fresh") == status

    def test_an_undated_run_needs_a_date(self, slot):
        agent = Agent().run_says(slot, ran_at=None)
        assert agent.status(f"{slot}_fresh") == "missing"
        agent.content.attached(slot)[0].ran_on = TODAY
        assert agent.result(f"{slot}_fresh").expires == TODAY + timedelta(180)

    def test_a_run_goes_stale_when_the_tool_set_changes(self, slot):
        agent = Agent()
        agent.content.attached(slot)[0].tool_set = agent.at().build
        assert agent.tool("issue_refund", calls_per_day=1).status(f"{slot}_fresh") == "pass"
        assert agent.refund_takes({"const": 1}).status(f"{slot}_fresh") == "stale"


def test_a_clients_estimate_gives_way_to_a_billed_total_with_proof():
    agent = Agent().benchmark(spend_source="client")
    assert (agent.status("spend"), agent.status("cost_per_pass")) == ("fail", "missing")
    assert agent.answer(billed_total="9").status("spend") == "missing"
    result = agent.add("billed_total").result("cost_per_pass")
    assert (agent.verdict().ceiling, result.basis, result.reason[:5]) == ("deploy", "attested", "$1.00")


def test_a_typed_total_cannot_undercut_the_gateway():
    assert Agent().answer(billed_total="0.01", cost_limit="0.10").add("billed_total").status("cost_per_pass") == "fail"


def test_no_passes_or_unknown_spend_is_a_gap_and_never_zero():
    assert Agent().benchmark(grid=["FFF"] * 3).status("cost_per_pass") == "fail"
    assert Agent().run_says("benchmark", spend=None).status("cost_per_pass") == "missing"


@pytest.mark.parametrize(("limit", "status"), [("0.50", "pass"), ("0.499999", "fail")])
def test_the_limit_is_inclusive(limit, status):
    assert Agent().answer(cost_limit=limit).status("cost_per_pass") == status


def test_a_new_price_re_estimates_the_cost_from_the_token_counts():
    agent = Agent().facts("pricing", prices=PRICES | {"output": 100})
    assert "an estimated $0.75" in agent.result("cost_per_pass").reason
    assert agent.answer(cost_limit="0.74").status("cost_per_pass") == "fail"


@pytest.mark.parametrize("unknown", ["input_tokens", "output_tokens"])
def test_without_token_counts_the_steepest_rise_decides(unknown):
    agent = Agent().facts("pricing", prices=PRICES | {"output": 100}).run_says("benchmark", **{unknown: None})
    assert "an estimated $1.00" in agent.result("cost_per_pass").reason


def test_a_price_cut_does_not_mend_a_measured_cost():
    agent = Agent().facts("pricing", prices={"input": 1, "output": 5}).answer(cost_limit="0.40")
    assert agent.status("cost_per_pass") == "fail"


def test_a_spend_cap_names_an_amount():
    assert Agent().answer(spend_cap="None yet").status("spend_cap") == "fail"


def test_the_wilson_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 0) == (0, 1)


@pytest.mark.parametrize(("amount", "shown"), [("1.5", "$1.50"), ("1234", "$1,234.00"), ("0.000412", "$0.000412")])
def test_a_small_cost_never_shows_as_zero(amount, shown):
    assert dollars(Decimal(amount)) == shown
