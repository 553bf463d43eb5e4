"""Of several runs, which one the checks read."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests import building

UNDATED = "task,attempt,model,passed\n" + "".join(f"{t},{n},{building.MODEL},true\n" for t in "abc" for n in "123")


def test_an_undated_run_beside_another_passes_nothing_until_it_is_dated(cast):
    failing = building.benchmark_file(timezone.now() - timedelta(1), grid=("FFF",) * 3)
    assessment = building.build(cast.lead, benchmark=failing)
    building.attach(cast.lead, assessment, "benchmark", UNDATED, name="old.csv")
    rate = building.verdict(assessment).result("pass_rate")
    assert (rate.status, rate.reason) == ("missing", "The newest run counts, and old.csv has no date.")


def test_a_newer_run_of_another_snapshot_displaces_nothing(cast):
    failing = building.benchmark_file(timezone.now() - timedelta(2), grid=("FFF",) * 3)
    assessment = building.build(cast.lead, benchmark=failing)
    building.attach(cast.lead, assessment, "benchmark", building.benchmark_file(timezone.now(), "other-2026-01-01"))
    verdict = building.verdict(assessment)
    assert (verdict.result("benchmark_run").status, verdict.result("pass_rate").status) == ("pass", "fail")


@pytest.mark.parametrize(("drilled", "status"), [("", "pass"), ("Off, by the flag", "pass"), ("office-model", "fail")])
def test_a_drill_counts_only_for_the_fallback_that_it_switched_to(cast, drilled, status):
    assessment = building.build(cast.lead, drill=building.drill_file(timezone.now()) | {"fallback": drilled})
    assert building.verdict(assessment).result("drill").status == status
