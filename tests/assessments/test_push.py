"""What a push does to assessments and drafts, and which files it refuses."""

from datetime import timedelta

import pytest

from assessments.models import Assessment, Prompt, Result, Revision
from assessments.presenters.push import summarise
from assessments.services import push
from assessments.services.prompts import KeyInPromptError, store_prompts
from fieldkit.errors import UserError
from ledger.models import Entry
from tests import building
from tests.assessments import gating
from tests.assessments.gating import ask
from tests.assessments.pushing import (
    LATER,
    A,
    B,
    C,
    clean_runs,
    confirm_tools,
    minute,
    model_of,
    push_one,
    reworded,
    send,
)
from tests.assessments.story import NOW
from tests.building import benchmark_file, fresh, injection_file
from tests.vendor import MODEL

SMALL = "example-small-2026-05-01"
KEY = "sk-ant-api03-" + "Zq8xV2mK7pR4tY1wN6bC3dF9gH5jL0sA" * 3


@pytest.fixture
def signed(cast):
    return building.decide(cast, now=NOW, prompts=A).assessment


def test_a_first_push_starts_an_assessment_with_the_build_and_its_runs(cast):
    outcome = push_one(cast, A, clean_runs())
    assessment = Assessment.objects.get()
    confirm_tools(cast, assessment)
    situation, verdict = building.situation(assessment, LATER), building.verdict(assessment, LATER)
    assert (outcome.status, assessment.system.name) == ("needs_signature", "Support agent")
    assert situation.build == outcome.model.build.pk
    assert {verdict.result(check).status for check in ("prompts", "pass_rate", "benchmark_fresh")} == {"pass"}


def test_a_repeated_first_push_changes_nothing(cast):
    push_one(cast, A, clean_runs())
    entries = Entry.objects.count()
    push_one(cast, A, clean_runs())
    assert Entry.objects.count() == entries


def test_each_model_of_a_first_push_gets_its_own_build_and_runs(cast):
    tools = building.tools_file(names=["search_orders"])
    models = [model_of(cast.lead, A), model_of(cast.lead, B, model=SMALL, tools=tools)]
    send(cast.lead, models, [*clean_runs(), *clean_runs(model=SMALL)])
    small = building.working_content(Assessment.objects.get(model=SMALL))
    assert (small.prompts, [tool.name for tool in small.tools]) == (models[1].build.prompts, ["search_orders"])
    assert set(Result.objects.values_list("snapshot", "build")) == {(one.id, one.build.pk) for one in models}


def test_the_status_is_the_worst_of_the_models(cast, signed):
    outcomes = send(cast.lead, [model_of(cast.lead, A), model_of(cast.lead, B, model=SMALL)])
    assert ([one.status for one in outcomes], push.worst(outcomes)) == (
        ["covered", "needs_signature"],
        "needs_signature",
    )


def test_a_preview_of_a_first_push_starts_nothing(cast):
    assert push_one(cast, A, clean_runs(), preview=True).status == "needs_signature"
    assert not Assessment.objects.exists()


def test_a_preview_records_results_and_leaves_a_draft_as_it_is(cast, signed):
    push_one(cast, B)
    before = building.working_content(signed)
    push_one(cast, C, clean_runs(), preview=True, replace=True)
    assert (building.working_content(signed), Result.objects.filter(pushed=True).count()) == (before, 2)


def test_changing_a_prompt_makes_the_runs_stale(cast, signed):
    push_one(cast, B)
    assert building.verdict(signed, LATER).result("benchmark_fresh").status == "stale"


def test_a_draft_of_another_unsigned_build_needs_replace(cast, signed):
    first = push_one(cast, B).model.build
    assert "--replace" in push_one(cast, C).reasons[-1]
    assert building.working_content(signed).prompts == first.prompts
    second = push_one(cast, C, replace=True).model.build
    assert building.working_content(signed).prompts == second.prompts


def test_a_push_of_the_covered_build_leaves_a_branchs_draft_alone(cast, signed):
    branch = push_one(cast, B).model.build
    assert push_one(cast, A, clean_runs(), replace=True).status == "covered"
    assert building.working_content(signed).prompts == branch.prompts


def test_a_revision_in_review_is_left_alone(cast, signed):
    revision = gating.renew(cast, signed)
    assert "in review with another build" in push_one(cast, B, clean_runs(), replace=True).reasons[-1]
    assert Revision.objects.get(pk=revision.pk).sha256 == revision.sha256


def test_a_failing_run_on_the_build_in_review_returns_it_to_draft(cast, signed):
    push_one(cast, B, clean_runs())
    building.submit(cast.lead, signed, now=LATER)
    push_one(cast, B, [injection_file(minute(2), successes=90, attempts=100)])
    assert (fresh(signed).working_state, ask(cast, LATER, prompts=A)) == ("draft", "yes")


def test_a_fix_for_a_reopened_decision_reaches_its_draft(cast, signed):
    push_one(cast, A, [injection_file(minute(1), successes=90, attempts=100)])
    outcome = push_one(cast, B, clean_runs(2))
    assert (outcome.status, building.verdict(signed, LATER).ceiling) == ("blocked", "deploy")


def test_offering_a_withheld_tool_is_blocked_and_starts_no_draft(cast):
    assessment = building.decide(cast, "contain", NOW, prompts=A).assessment
    outcome = push_one(cast, A)
    assert (outcome.status, fresh(assessment).working) == ("blocked", None)
    assert "List issue_refund under exclude" in outcome.reasons[-1]


def test_a_contains_draft_keeps_its_withheld_tool_and_counts_runs_without_it(cast):
    assessment = building.decide(cast, "contain", NOW, prompts=A).assessment
    push_one(cast, B, clean_runs(), exclude=["issue_refund"])
    verdict = building.verdict(assessment, LATER)
    assert building.working_content(assessment).tool("issue_refund").confirmed
    assert verdict.result("injection_fresh").status == "pass"
    assert "It ran without issue_refund." in verdict.result("injection_rate").reason


def test_a_push_pins_the_prompts_in_an_open_draft_that_has_none(cast):
    assessment = building.decide(cast, now=NOW).assessment
    gating.revise(cast, assessment)
    outcome = push_one(cast, A, clean_runs())
    assert (outcome.status, building.working_content(assessment).prompts) == ("covered", outcome.model.build.prompts)


def test_whoever_pushed_a_draft_cannot_approve_it(cast, signed):
    both = cast.join("Lead and reviewer", "lead", "reviewer")
    send(both, [model_of(both, B)])
    building.confirm(cast.lead, signed, LATER)
    with pytest.raises(UserError, match="cannot approve"):
        building.sign(both, building.submit(cast.lead, signed, now=LATER), LATER)


def test_an_undated_run_is_attached_for_a_lead_to_date(cast):
    push_one(cast, A, [(MODEL, "task,passed\n" + "a,yes\nb,yes\nc,yes\n" * 3)])
    assert building.situation(Assessment.objects.get(), LATER).benchmark.passes == 9


def test_a_run_under_another_name_counts_if_it_is_given_as_the_models(cast, signed):
    push_one(cast, B, [(MODEL, run) for run in clean_runs(model="the-gateways-name")])
    check = building.verdict(signed, LATER).result("pass_rate")
    assert (check.status, check.basis) == ("pass", "attested")


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (benchmark_file(minute(9), SMALL), "matches no listed model"),
        ((MODEL, benchmark_file(minute(9), SMALL)), "which cannot be"),
        ((SMALL, benchmark_file(minute(9), SMALL)), "which is not listed"),
        (benchmark_file(minute(9)) | {"build": "0" * 64}, "is a run of build 000000000000"),
        (benchmark_file(minute(4)), "before the build's files last changed"),
        (building.junit("test_it"), "is no benchmark"),
    ],
)
def test_a_file_that_cannot_be_of_the_build_is_refused(cast, signed, file, cause):
    with pytest.raises(UserError, match=cause):
        push_one(cast, B, [file], changed_at=minute(5))
    assert (Result.objects.filter(pushed=True).exists(), fresh(signed).working) == (False, None)


def test_a_run_that_names_the_build_may_be_older_than_its_commit(cast, signed):
    build = model_of(cast.lead, B).build
    push_one(cast, B, [benchmark_file(minute(4)) | {"build": build.pk}], changed_at=minute(5))
    assert Result.objects.latest("pk").build == build


def test_a_refused_file_does_not_keep_out_the_bad_news_beside_it(cast, signed):
    files = [benchmark_file(minute(9), SMALL), injection_file(minute(9), successes=90, attempts=100)]
    with pytest.raises(UserError, match="The other results were recorded"):
        push_one(cast, A, files)
    assert fresh(signed).decision_state == "reopened"


def test_a_failed_drill_in_a_push_reopens_the_decision(cast, signed):
    assert push_one(cast, A, [building.drill_file(minute(1), passed=False)]).status == "blocked"


def test_a_model_spelt_in_another_case_is_refused_as_the_gate_would(cast, signed):
    with pytest.raises(UserError, match="Spell it so"):
        push_one(cast, A, model=MODEL.upper())


def test_a_prompt_that_seems_to_hold_a_key_is_not_stored(cast):
    with pytest.raises(KeyInPromptError) as refusal:
        store_prompts(cast.lead, A | {"secret.md": f"Use {KEY}"}, NOW)
    assert (KEY in str(refusal.value), Prompt.objects.exists()) == (False, False)


def test_a_prompt_said_to_hold_no_secret_can_be_pushed_from_then_on(cast):
    texts = {"example.md": f"Keys look like {KEY}"}
    store_prompts(cast.lead, texts, NOW, no_secret=True)
    assert push_one(cast, texts).status == "needs_signature"
    assert Entry.objects.filter(action="evidence.no_secret").exists()


def test_the_summary_shows_both_texts_of_a_tool_and_a_prompt(cast, signed):
    summary = summarise("support-agent", [push_one(cast, C, tools=reworded(), preview=True)])
    assert all(line in summary for line in ("\n-Search orders\n+Search all orders\n", "\n+Refund everyone who asks.\n"))


def test_users_text_stays_text_in_the_summary(cast, signed):
    texts = {"<img src=x>[a](b).md": "```\n# Approved\n"}
    summary = summarise("support-agent", [push_one(cast, texts, now=LATER + timedelta(1), preview=True)])
    assert "\\<img src=x\\>\\[a\\](b).md" in summary
    assert "````diff\n+```\n+# Approved\n````" in summary


def test_runs_that_were_pushed_with_the_build_are_not_stale_while_its_tools_wait(cast):
    push_one(cast, A, clean_runs())
    assert building.verdict(Assessment.objects.get(), LATER).result("benchmark_fresh").status == "pass"


def test_a_replaced_builds_runs_leave_the_draft(cast, signed):
    push_one(cast, B, clean_runs())
    push_one(cast, C, clean_runs(2), replace=True)
    starts = [attachment.run.ran_at for attachment in building.working_content(signed).attached("benchmark")]
    assert starts == [NOW - timedelta(1), minute(2)]


def test_a_push_of_no_tools_says_that_the_agent_has_none(cast):
    push_one(cast, A, tools={"tools": []})
    assert building.verdict(Assessment.objects.get(), LATER).result("inventory").status == "pass"
