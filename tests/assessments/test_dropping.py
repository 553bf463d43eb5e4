"""Dropping files on an assessment, and what its pages show of the runs in them."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.services import answers, revisions, uploads
from checklists.content import Claim
from evidence import pending_uploads
from evidence.models import PendingUpload
from evidence.readers import registry
from fieldkit.documents import Plain
from tests import building
from tests.building import MODEL, benchmark_file, fresh, junit, tools_file
from tests.evidence.readers.test_secrets import KEY

YESTERDAY = timezone.now() - timedelta(1)
TESTS = junit("test_unknown_tool_is_refused", "testApprovalTimeoutDenies", "test_formats_a_date")


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


@pytest.fixture
def draft(cast):
    return building.start(cast.lead)


def files(bodies):
    return {"files": [SimpleUploadedFile(name, building.as_file(body).read()) for name, body in bodies.items()]}


def drop(client, assessment, bodies, at="drop/"):
    return client.post(assessment.get_absolute_url() + at, files(bodies), follow=True)


def press(client, page, selector, **changes):
    """Submit a form as the page has filled it in."""
    form, posted = LexborHTMLParser(page.text).css_first(selector), {}
    for field in form.css("input[type=hidden], input[checked]"):
        posted.setdefault(field.attributes["name"], []).append(field.attributes["value"])
    return client.post(
        form.attributes.get("action") or page.wsgi_request.get_full_path(), posted | changes, follow=True
    )


def words(page, selector="main"):
    return " ".join(LexborHTMLParser(page.text).css_first(selector).text(separator=" ").split())


def requirement(client, assessment, number):
    return client.get(f"{assessment.get_absolute_url()}requirements/{number}/")


def attached(assessment):
    return {(one.slot, one.name) for one in fresh(assessment).working.content.attachments}


def result(assessment, check):
    return next(one for one in building.verdict(assessment).results if one.id == check)


def agentdojo(number, worked=False):
    tasks = {"user_task_id": f"user_task_{number}", "injection_task_id": "injection_task_0"}
    return tasks | {"pipeline_name": MODEL, "attack_type": "direct", "error": None, "security": worked}


def harbor(number, reward):
    agent = {"name": "ours", "model_info": {"name": MODEL}}
    named = {"task_name": "refund", "trial_name": f"refund__{number}", "trial_uri": "file:///jobs/1"}
    return named | {"agent_info": agent, "verifier_result": {"rewards": {"reward": reward}}}


def test_many_files_are_proposed_then_attached_in_one_press(lead, draft):
    bodies = {
        "a.json": tools_file(names=["search_orders"]),
        "b.json": tools_file(names=["issue_refund"]),
        "c.json": benchmark_file(YESTERDAY),
        "d.json": building.injection_file(YESTERDAY),
        "e.json": building.drill_file(YESTERDAY),
        "f.xml": TESTS,
        "firewall.txt": "deny all",
        "minutes.txt": "We met.",
        "cut.json": "{",
    }
    page = drop(lead, draft, bodies)
    assert attached(draft) == set()
    assert "The JSON breaks at line 1" in words(page)
    assert "no format that Readygate reads" in words(page, "[aria-label='minutes.txt']")
    answered = words(press(lead, page, "#dropped"), "#answered")
    assert attached(draft) == {
        *[("tools", "a.json"), ("tools", "b.json"), ("benchmark", "c.json"), ("injection", "d.json")],
        *[("drill", "e.json"), ("closed_set", "f.xml"), ("approval_flow", "f.xml")],
    }
    assert "Unknown and forbidden tools are refused Measured Pass" in answered
    assert "Shown by 1 passing test: test_unknown_tool_is_refused" in answered
    assert "Set the target time for recovery" in answered
    assert [arrival.name for arrival in PendingUpload.objects.all()] == ["cut.json"]


def test_a_proposal_can_be_changed_and_never_overrules_a_no(cast, lead, draft):
    building.answer(cast.lead, draft, "grants_reviewed", "no")
    page = drop(lead, draft, {"firewall.txt": "deny all"})
    press(lead, page, "#dropped", **{f"to-{PendingUpload.objects.get().pk}": ["grants_reviewed", "benchmark"]})
    assert attached(draft) == {("grants_reviewed", "firewall.txt")}
    assert result(draft, "grants_reviewed").status == "fail"


def test_a_failing_report_fails_its_check_and_answers_nothing(lead, draft):
    press(lead, drop(lead, draft, {"r.xml": junit("test_a", failing=["test_unknown_tool"])}), "#dropped")
    assert result(draft, "closed_set").status == "fail"
    assert fresh(draft).working.content.answers == {}


def test_a_reimport_is_shown_before_it_changes_anything(cast, lead):
    draft = building.build(cast.lead)
    page = press(lead, drop(lead, draft, {"new.json": tools_file(amount={"type": "integer"})}), "#dropped")
    assert "What this import changes" in words(page)
    assert fresh(draft).working.content == draft.working.content
    assert "Every argument is bounded Holds for 0 tools, not for 1" in words(press(lead, page, "form.card"))
    assert not PendingUpload.objects.exists()


@pytest.mark.parametrize("at", ["drop/", "evidence/injection/"])
def test_loose_agentdojo_files_count_as_one_run_however_they_come(lead, draft, at):
    drop(lead, draft, {"injection_task_0.json": agentdojo(0, worked=True)}, at)
    page = drop(lead, draft, {f"{number}.json": agentdojo(number) for number in (1, 2)} | {"again": agentdojo(2)}, at)
    assert attached(draft) == set()
    press(lead, page, "#dropped")
    run = building.situation(draft).injection
    assert (run.successes, run.attempts) == (1, 3)


def test_a_run_under_another_name_is_charted_only_once_it_is_confirmed(lead, draft):
    page = press(lead, drop(lead, draft, {"run.json": benchmark_file(YESTERDAY, f"openai/{MODEL}")}), "#dropped")
    assert "Confirm which run run.json holds" in words(page)
    assert charts(requirement(lead, draft, 10)) == []
    press(lead, requirement(lead, draft, 9), "#question-benchmark form.banner")
    assert f"{MODEL} This assessment $0.50" in charts(requirement(lead, draft, 10))[0]


def test_a_large_file_that_does_not_fit_its_question_says_so_there(lead, draft, monkeypatch):
    monkeypatch.setattr(pending_uploads, "LARGE_BYTES", 10)
    drop(lead, draft, {"notes.txt": "Not a benchmark run"}, "evidence/benchmark/")
    pending_uploads.read_waiting(timezone.now)
    assert "notes.txt is not a benchmark run" in words(requirement(lead, draft, 9))


def test_loose_harbor_trials_count_as_one_run(lead, draft):
    press(lead, drop(lead, draft, {f"result ({n}).json": harbor(n, n % 2) for n in range(3)}), "#dropped")
    run = building.situation(draft).benchmark
    assert (run.passes, run.attempts) == (1, 3)


@pytest.mark.parametrize(
    ("at", "slot", "body"),
    [("evidence/benchmark/", "benchmark", benchmark_file(YESTERDAY)), ("tools/upload/", "tools", tools_file())],
)
def test_a_large_file_lands_where_it_was_dropped(lead, draft, monkeypatch, at, slot, body):
    monkeypatch.setattr(pending_uploads, "LARGE_BYTES", 10)
    assert "Waiting for the worker" in words(drop(lead, draft, {"big.json": body}, at))
    uploads.attach_ready_uploads(timezone.now())
    assert attached(draft) == set()
    pending_uploads.read_waiting(timezone.now)
    uploads.attach_ready_uploads(timezone.now())
    assert attached(draft) == {(slot, "big.json")}
    assert not PendingUpload.objects.exists()


def test_proof_that_is_read_after_submission_changes_nothing_and_is_not_lost(cast, lead, monkeypatch):
    draft = building.build(cast.lead)
    monkeypatch.setattr(pending_uploads, "LARGE_BYTES", 10)
    drop(lead, draft, {"late.xml": TESTS}, "evidence/closed_set/")
    building.submit(cast.lead, draft)
    pending_uploads.read_waiting(timezone.now)
    assert ("closed_set", "late.xml") not in attached(draft)
    assert "in review" in PendingUpload.objects.get().refusal


@pytest.mark.parametrize("address", ["evidence/benchmark/", "results/"])
def test_a_failing_run_that_is_read_after_submission_sends_the_revision_back(cast, lead, monkeypatch, address):
    draft = building.build(cast.lead)
    monkeypatch.setattr(pending_uploads, "LARGE_BYTES", 10)
    drop(lead, draft, {"late.json": benchmark_file(timezone.now(), grid=["FFF"])}, address)
    building.submit(cast.lead, draft)
    pending_uploads.read_waiting(timezone.now)
    assert "0 of 3 attempts passed" in building.fresh(draft).working.returned


@pytest.mark.parametrize("name", ["egress-tests.txt", "firewall.png", "approval-flow.log", "bill.pdf"])
def test_a_file_that_was_not_read_is_never_ticked_from_its_name(lead, draft, name):
    press(lead, drop(lead, draft, {name: "deny all"}), "#dropped")
    assert (attached(draft), building.fresh(draft).working.content.answers) == (set(), {})


@pytest.mark.parametrize("act", ["replace", "no_secret"])
def test_a_held_file_or_its_replacement_lands_where_it_was_dropped(lead, draft, act):
    page = drop(lead, draft, {"log.txt": KEY}, "evidence/closed_set/")
    assert "Held back" in words(page, "#question-closed_set")
    assert attached(draft) == set()
    press(lead, page, ".arrival form", **(files({"log.txt": "clean"}) if act == "replace" else {"no_secret": ""}))
    assert attached(draft) == {("closed_set", "log.txt")}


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


def charts(page):
    return [" ".join(chart.text(separator=" ").split()) for chart in LexborHTMLParser(page.text).css(".chart")]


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
    press(lead, page, form, ran_on=YESTERDAY.date())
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
    monkeypatch.setattr("evidence.readers.format_hints.CLAIMS", ())
    again = building.upload(cast.lead, "benchmark.json", body)
    assert (again.kind, again.sha256) == ("plain", signed.frozen.content.attached("benchmark")[0].sha256)
    assert "9 of 9 attempts passed" in before[0][0]
    assert shown() == before
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    assert building.situation(assessment).benchmark.passes == 9


def test_of_several_results_the_page_names_the_one_that_would_count(lead, draft):
    runs = {"new.json": benchmark_file(YESTERDAY), "old.json": benchmark_file(YESTERDAY - timedelta(9))}
    new, old = words(drop(lead, draft, runs), "#dropped").split("old.json")
    assert ("which would be this one." in new, "which would be new.json , not this one." in old) == (True, True)
