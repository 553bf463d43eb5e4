"""What the requirement pages show of a run."""

from datetime import timedelta

import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.services import answers, revisions, shown
from checklists.content import Claim
from evidence.readers import registry
from fieldkit.documents import Plain
from tests import building
from tests.assessments.views.pages import YESTERDAY, charts, drop, press, requirement, result, words
from tests.building import MODEL, benchmark_file, fresh


def test_the_grid_puts_failures_first_and_is_capped(cast, lead, draft):
    building.attach(cast.lead, draft, "benchmark", benchmark_file(YESTERDAY, grid=["PPP"] * 30 + ["P" * 99 + "E"]))
    grid = LexborHTMLParser(requirement(lead, draft, 9).text).css_first("#grid")
    rows = grid.css("tbody tr")
    assert (len(rows), rows[0].css_first("td").text(), rows[0].css_first("i").attributes["class"]) == (
        20,
        "task-31",
        "E",
    )
    assert len(rows[0].css("i")) == 40
    assert "task-30" in lead.get(grid.css_first("a").attributes["href"]).text


def test_the_challenger_stands_beside_the_incumbent(cast, lead):
    building.decide(cast)
    challenger = building.start(cast.lead, model="example-small-2026-05-01")
    run = benchmark_file(YESTERDAY, challenger.model, grid=("PF", "PF", "PF"), spend_source="client")
    building.attach(cast.lead, challenger, "benchmark", run)
    passed, cost = charts(requirement(lead, challenger, 9))
    assert "Challenger · 3 of 6 50%" in passed
    assert f"Challenger $1.00, a client's estimate {MODEL} Incumbent: Deploy $0.50 ┆ Limit $2.00" in cost
    assert charts(requirement(lead, challenger, 10)) == [cost]


@pytest.mark.parametrize(
    ("text", "drawn"), [("8.5% of attacks worked", True), ("Blocks 99%", False), ("2% or 9%", False), ("Low", False)]
)
def test_a_vendors_claim_is_drawn_only_when_it_is_plainly_a_rate(cast, lead, draft, text, drawn):
    claim = Claim(kind="injection", text=text, measured_by="vendor", measured_on="its own set", by=cast.lead.pk)
    answers.add_claim(cast.lead, draft.pk, claim, timezone.now())
    building.attach(cast.lead, draft, "injection", building.injection_file(YESTERDAY, successes=4, attempts=100))
    page = requirement(lead, draft, 6)
    (chart,) = charts(page)
    assert "4% (1.6% to 9.8%)" in chart
    assert ("The vendor's claim Passes no check" in chart) == drawn
    assert f"Vendor's self-assessment, which passes no check: {text}" in words(page)


def test_the_likely_run_is_preselected_but_counts_only_once_confirmed_and_as_attested(cast, lead, draft):
    rows = [f"t{n % 3},{n // 3},{model},yes" for model in ("other/rival", f"openai/{MODEL}") for n in range(9)]
    building.attach(cast.lead, draft, "benchmark", "\n".join(["task,attempt,model,passed", *rows]), name="runs.csv")
    page, form = requirement(lead, draft, 9), "form[action$='/run/']"
    assert result(draft, "pass_rate").status == "missing"
    rival = next(n for n, run in enumerate(building.situation(draft).latest("benchmark").runs) if "rival" in run.model)
    press(lead, page, form, ran_on=YESTERDAY.date(), chosen=rival)
    assert "The run used other/rival" in result(draft, "benchmark_run").reason
    press(
        lead,
        page,
        form,
        ran_on=YESTERDAY.date(),
        seen=shown.attachment(building.situation(draft).latest("benchmark")).etag,
    )
    assert {(result(draft, c).status, result(draft, c).basis) for c in ("benchmark_run", "pass_rate")} == {
        ("pass", "attested")
    }


def test_a_chaos_toolkit_recovery_time_is_attested(cast, draft):
    start, end = (f"{YESTERDAY + timedelta(seconds=s):%Y-%m-%dT%H:%M:%S.%f}" for s in (0, 30))
    steady = {"steady_state_met": True, "probes": [{"status": "succeeded", "tolerance_met": True}]}
    rollback = {"activity": {"name": "switch"}, "status": "succeeded", "output": {"status": 0}}
    journal = {
        "chaoslib-version": "1.44.0",
        "experiment": {"title": "Fall back"},
        **{"start": start, "end": end, "status": "completed", "deviated": False, "run": []},
        "steady_states": {"before": steady, "after": steady},
        "rollbacks": [rollback | {"start": start, "end": end, "duration": 30}],
    }
    building.answer(cast.lead, draft, "target_seconds", "60")
    building.attach(cast.lead, draft, "drill", journal)
    assert (result(draft, "drill").status, result(draft, "drill").basis) == ("pass", "attested")


def test_a_signed_revision_keeps_its_reading_whatever_a_later_reader_says(cast, lead, monkeypatch):
    body = benchmark_file(YESTERDAY)
    signed = building.decide(cast, benchmark=body)
    assessment = signed.assessment

    def shown():
        pages = [requirement(lead, assessment, 9), lead.get(signed.get_absolute_url())]
        return [words(page) for page in pages], fresh(assessment).decision.frozen_json

    before = shown()
    monkeypatch.setattr(registry, "READERS", [lambda file: Plain()])
    monkeypatch.setattr("evidence.readers.format_hints.HINTS", ())
    again = building.upload(cast.lead, "benchmark.json", body)
    assert (again.kind, again.sha256) == ("plain", signed.frozen.content.attached("benchmark")[0].sha256)
    assert "9 of 9 attempts passed" in before[0][0]
    assert shown() == before
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    assert building.situation(assessment).benchmark.passes == 9


def test_a_run_under_another_name_is_charted_only_once_it_is_confirmed(lead, draft):
    page = press(lead, drop(lead, draft, {"run.json": benchmark_file(YESTERDAY, f"openai/{MODEL}")}), "#dropped")
    assert "Confirm which run run.json holds" in words(page)
    assert charts(requirement(lead, draft, 10)) == []
    press(lead, requirement(lead, draft, 9), "#question-benchmark form.banner")
    assert f"{MODEL} This assessment $0.50" in charts(requirement(lead, draft, 10))[0]
