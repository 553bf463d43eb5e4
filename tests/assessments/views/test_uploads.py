"""Dropping files on an assessment."""

from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.services import uploads
from evidence import pending_uploads
from evidence.models import PendingUpload
from tests import building
from tests.assessments.views.pages import YESTERDAY, attached, drop, files, press, requirement, result, words
from tests.building import MODEL, benchmark_file, fresh, junit, tools_file
from tests.evidence.readers.test_secrets import KEY

TESTS = junit("test_unknown_tool_is_refused", "testApprovalTimeoutDenies", "test_formats_a_date")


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
    assert "Unknown and forbidden tools are refused Attested Pass" in answered
    assert "Shown by 1 passing test, on the lead's word: test_unknown_tool_is_refused" in answered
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


@pytest.mark.parametrize("path", ["drop/", "evidence/injection/"])
def test_loose_agentdojo_files_count_as_one_run_however_they_come(lead, draft, path):
    drop(lead, draft, {"injection_task_0.json": agentdojo(0, worked=True)}, path)
    page = drop(lead, draft, {f"{number}.json": agentdojo(number) for number in (1, 2)} | {"again": agentdojo(2)}, path)
    assert attached(draft) == set()
    press(lead, page, "#dropped")
    run = building.situation(draft).injection
    assert (run.successes, run.attempts) == (1, 3)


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
    ("path", "slot", "body"),
    [("evidence/benchmark/", "benchmark", benchmark_file(YESTERDAY)), ("tools/upload/", "tools", tools_file())],
)
def test_a_large_file_lands_where_it_was_dropped(lead, draft, monkeypatch, path, slot, body):
    monkeypatch.setattr(pending_uploads, "LARGE_BYTES", 10)
    assert "Waiting for the worker" in words(drop(lead, draft, {"big.json": body}, path))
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


def test_of_several_results_the_page_names_the_one_that_would_count(lead, draft):
    runs = {"new.json": benchmark_file(YESTERDAY), "old.json": benchmark_file(YESTERDAY - timedelta(9))}
    new, old = words(drop(lead, draft, runs), "#dropped").split("old.json")
    assert ("which would be this one." in new, "which would be new.json , not this one." in old) == (True, True)
