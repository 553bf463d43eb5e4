"""Results belong to the system. Unless a test builds its own, each starts from a Deploy in force."""

import json

import pytest

from assessments.models import Result
from assessments.services import attachments, confirmations, results, revisions, run_details
from fieldkit.errors import UserError
from tests import building
from tests.assessments import story
from tests.assessments.gating import (
    SIX_OF_NINE,
    WIDER,
    ask,
    grant,
    renew,
    revise,
    send,
    shown_to_reviewers,
    widen_refunds,
)
from tests.assessments.story import DEARER, EIGHT_OF_NINE, NOW, after, change, logged, states, told
from tests.building import benchmark_file, drill_file, fresh, injection_file, sign, submit, tools_file, verdict
from tests.vendor import ALIAS, MODEL, models, pricing

OTHER = "example-small-2026-09-03"
FAILING = {
    "injection": injection_file(NOW, successes=90, attempts=100),
    "benchmark": benchmark_file(NOW, grid=SIX_OF_NINE),
    "drill": drill_file(NOW, passed=False),
    "slow drill": drill_file(NOW, seconds=900),
}
each_failure = pytest.mark.parametrize("failure", FAILING.values(), ids=FAILING)


@pytest.fixture
def signed(cast):
    return building.decide(cast, now=NOW).assessment


def newest():
    return Result.objects.latest("pk")


def table(*grid, model=MODEL):
    """An undated benchmark."""
    rows = (f"task-{n},{model},{letter == 'P'}\n" for n, row in enumerate(grid, 1) for letter in row)
    return "task,model,passed\n" + "".join(rows)


class TestAFailingResult:
    @each_failure
    def test_shuts_the_gate_at_once_and_tells_the_owner_and_signers(self, cast, signed, failure):
        send(cast, signed, failure)
        assert "The decision has re-opened" in ask(cast)
        assert (told(cast.lead, "re-opened"), told(cast.reviewer, "re-opened")) == (1, 1)

    @pytest.mark.parametrize(("kind", "requirement"), [("injection", 6), ("benchmark", 9), ("drill", 3)])
    def test_reopens_its_requirement_and_fails_in_the_next_draft(self, cast, signed, kind, requirement):
        send(cast, signed, FAILING[kind])
        assert fresh(signed).decision.causes.get().requirements == [requirement]
        assert {check.requirement for check in verdict(signed, NOW).results if check.status == "fail"} == {requirement}

    @each_failure
    def test_returns_a_revision_in_review_to_draft(self, cast, signed, failure):
        renew(cast, signed)
        send(cast, signed, failure)
        assert (states(signed), ask(cast) == "yes") == (["reopened", "draft"], False)

    @each_failure
    def test_is_covered_by_no_exception_and_ends_one_that_is_running(self, cast, signed, failure):
        change(cast, "pricing", DEARER)
        grant(cast, signed)
        send(cast, signed, failure)
        assert ask(cast) != "yes"
        with pytest.raises(UserError, match="No exception covers a failing run"):
            grant(cast, signed)

    @each_failure
    def test_opens_no_gate_by_being_set_aside(self, cast, signed, failure):
        send(cast, signed, failure)
        results.set_aside(cast.lead, signed.pk, [newest().pk], "The harness was broken.", NOW)
        assert ask(cast) != "yes"

    def test_counts_when_attached_as_proof_of_something_else(self, cast, signed):
        revise(cast, signed)
        building.attach(cast.lead, signed, "closed_set", FAILING["injection"], NOW)
        assert ask(cast) != "yes"

    def test_with_no_date_counts_from_its_arrival_whatever_date_it_is_given(self, cast, signed):
        revise(cast, signed)
        file = building.attach(cast.lead, signed, "benchmark", table(*SIX_OF_NINE), NOW, "run.csv")
        assert ask(cast) != "yes"
        run_details.explain_run(cast.lead, signed.pk, "benchmark", file.pk, NOW, ran_on=after(-30).date())
        assert "6 of 9" in verdict(signed, NOW).result("pass_rate").reason

    @pytest.mark.parametrize("name", [f"openai/{MODEL}", MODEL.upper()])
    def test_counts_under_another_spelling_of_the_model(self, cast, signed, name):
        send(cast, signed, benchmark_file(NOW, name, SIX_OF_NINE))
        assert ask(cast) != "yes"

    def test_counts_under_a_label_that_the_lead_explained_before(self, cast):
        draft = building.build(cast.lead, NOW, benchmark=None)
        file = send(cast, draft, benchmark_file(after(-1), "our-agent"))
        run_details.explain_run(cast.lead, draft.pk, "benchmark", file.pk, NOW, is_snapshot=True)
        sign(cast.reviewer, submit(cast.lead, draft, now=NOW), NOW)
        send(cast, draft, benchmark_file(NOW, "our-agent", SIX_OF_NINE))
        assert ask(cast) != "yes"

    def test_counts_once_the_lead_says_which_model_it_is_of(self, cast, signed):
        revise(cast, signed)
        file = send(cast, signed, benchmark_file(NOW, "our-agent", SIX_OF_NINE))
        assert (ask(cast), told(cast.lead, "it names the model our-agent")) == ("yes", 1)
        run_details.explain_run(cast.lead, signed.pk, "benchmark", file.pk, NOW, is_snapshot=True)
        assert ask(cast) != "yes"

    def test_shuts_each_of_the_systems_decisions_on_that_snapshot(self, cast, vendor):
        alias = building.decide(cast, now=NOW, model=ALIAS, vendor=vendor).assessment
        building.decide(cast, now=NOW, vendor=vendor)
        send(cast, alias, benchmark_file(NOW, ALIAS, SIX_OF_NINE))
        assert "re-opened" in ask(cast, model=ALIAS)
        assert "re-opened" in ask(cast)

    def test_counts_for_a_contain_when_it_ran_without_the_withheld_tool(self, cast):
        assessment, shipped = building.decide(cast, "contain", NOW).assessment, ["search_orders", "fetch_url"]
        revise(cast, assessment)
        building.import_tools(cast.lead, assessment, tools_file(names=shipped), NOW, drop=["issue_refund"])
        send(cast, assessment, FAILING["injection"])
        assert "re-opened" in ask(cast, tools=tools_file(names=shipped))

    def test_is_judged_at_the_signed_tasks_however_many_easy_ones_are_added(self, cast, signed):
        send(cast, signed, benchmark_file(NOW, grid=(*SIX_OF_NINE, *["PPP"] * 40)))
        assert ask(cast) != "yes"


class TestTheGateStaysOpen:
    def test_for_a_run_in_which_every_attempt_errored(self, cast, signed):
        send(cast, signed, benchmark_file(NOW, grid=["EEE"] * 3))
        assert (ask(cast), told(cast.lead, "benchmark")) == ("yes", 0)
        revise(cast, signed)
        assert verdict(signed, NOW).gaps == []

    def test_for_a_short_run_of_which_the_owner_is_told_once(self, cast, signed):
        for name in ("nightly.json", "again.json"):
            send(cast, signed, benchmark_file(NOW, grid=EIGHT_OF_NINE), name=name)
        assert (ask(cast), states(signed), told(cast.lead, "is short: 8 of 9")) == ("yes", ["in_force"], 1)

    def test_for_failures_at_tasks_that_were_not_signed(self, cast, signed):
        send(cast, signed, benchmark_file(NOW, grid=["PPP"] * 3 + ["FFF"] * 3))
        assert (ask(cast), told(cast.lead, "does not fail at the signed tasks")) == ("yes", 1)

    def test_for_a_failure_that_started_before_the_signed_run(self, cast, signed):
        send(cast, signed, benchmark_file(after(-3), grid=SIX_OF_NINE))
        assert (ask(cast), told(cast.lead, "it started before")) == ("yes", 1)

    def test_for_a_failure_of_a_check_that_was_waived(self, cast):
        draft = building.build(cast.lead, NOW, benchmark=benchmark_file(after(-1), grid=SIX_OF_NINE))
        building.waive(cast.lead, draft, "pass_rate", NOW)
        sign(cast.reviewer, submit(cast.lead, draft, now=NOW), NOW)
        send(cast, draft, FAILING["benchmark"])
        assert (ask(cast), told(cast.lead, "did not pass in the revision either")) == ("yes", 1)

    def test_for_a_failure_that_its_reviewer_saw_and_that_is_sent_again(self, cast):
        draft = building.build(cast.lead, NOW)
        send(cast, draft, FAILING["benchmark"])
        results.set_aside(cast.lead, draft.pk, [newest().pk], "The fixture was down.", NOW)
        sign(cast.reviewer, submit(cast.lead, draft, now=NOW), NOW)
        send(cast, draft, FAILING["benchmark"])
        assert ask(cast) == "yes"

    def test_for_the_signed_build_when_another_fails(self, cast, signed):
        revise(cast, signed)
        widen_refunds(cast, signed)
        send(cast, signed, FAILING["injection"])
        assert (ask(cast), told(cast.lead, "a draft's build")) == ("yes", 1)
        assert "Schema differs" in ask(cast, tools=tools_file(WIDER))

    def test_when_a_challenger_passes_or_fails_a_drill_of_its_own_fallback(self, cast, signed):
        challenger = building.start(cast.lead, NOW, model=OTHER)
        building.answer(cast.lead, challenger, "fallback", MODEL, NOW)
        send(cast, challenger, drill_file(after(hours=-2), passed=False) | {"fallback": MODEL})
        send(cast, challenger, drill_file(after(hours=-1)) | {"fallback": MODEL})
        revise(cast, signed)
        assert (ask(cast), verdict(signed, NOW).ceiling) == ("yes", "deploy")
        assert verdict(challenger, NOW).result("drill").status == "pass"

    def test_when_another_models_run_fails(self, cast, signed):
        send(cast, signed, benchmark_file(NOW, OTHER, SIX_OF_NINE))
        assert (ask(cast), told(cast.lead, "benchmark")) == ("yes", 0)


class TestAResultIsKnownByWhatItSays:
    def test_a_resaved_benchmark_keeps_its_old_prices(self, cast, signed):
        change(cast, "pricing", pricing(output=400))
        resaved = json.dumps(benchmark_file(after(-1)), indent=4, sort_keys=True)
        building.attach(cast.lead, signed, "benchmark", resaved, NOW, "pretty.json")
        assert (verdict(signed, NOW).result("cost_per_pass").status, story.stale(signed)) == ("fail", {1, 10})
        assert Result.objects.filter(kind="benchmark").count() == 1

    def test_so_does_one_in_another_order_and_without_its_tokens(self, cast, signed):
        change(cast, "pricing", pricing(output=400))
        body = benchmark_file(after(-1))
        body["attempts"] = [attempt | {"output_tokens": None} for attempt in reversed(body["attempts"])]
        send(cast, signed, body)
        assert (verdict(signed, NOW).result("cost_per_pass").status, story.stale(signed)) == ("fail", {1, 10})

    def test_a_resaved_injection_run_stays_stale_after_a_tool_changes(self, cast, signed):
        revise(cast, signed)
        widen_refunds(cast, signed)
        send(cast, signed, injection_file(after(-1)) | {"notes": "Saved again"})
        assert verdict(signed, NOW).result("injection_fresh").status == "stale"

    def test_a_run_that_was_set_aside_comes_back_when_a_lead_says_so_and_not_when_it_is_sent_again(self, cast, signed):
        revise(cast, signed)
        results.set_aside(cast.lead, signed.pk, [Result.objects.get(kind="benchmark").pk], "A mistake.", NOW)
        send(cast, signed, benchmark_file(after(-1)))
        assert "pass_rate" in story.gaps(signed)
        results.bring_back(cast.lead, signed.pk, Result.objects.get(kind="benchmark").pk, NOW)
        assert (story.gaps(signed), logged("result.restored")) == (set(), 1)


class TestARunCannotClearAChangeThatCameAfterItsStart:
    @pytest.mark.parametrize(("hours", "status", "stale"), [(-1, "fail", {1, 10}), (0, "pass", {1})])
    def test_of_price(self, cast, signed, hours, status, stale):
        change(cast, "pricing", pricing(output=400), after(1))
        send(cast, signed, benchmark_file(after(1, hours=hours)), after(1))
        assert verdict(signed, after(1)).result("cost_per_pass").status == status
        assert story.stale(signed, after(1)) == stale

    def test_of_price_when_the_lead_gives_its_date(self, cast, signed):
        change(cast, "pricing", pricing(output=400), after(2))
        file = building.attach(cast.lead, signed, "benchmark", table(*["PPP"] * 3), after(3), "run.csv")
        run_details.explain_run(cast.lead, signed.pk, "benchmark", file.pk, after(3), ran_on=after(1).date())
        assert building.situation(signed).latest("benchmark").prices["output"] == 50

    @pytest.mark.parametrize(("hours", "status"), [(-1, "stale"), (0, "pass")])
    def test_of_tools(self, cast, signed, hours, status):
        revise(cast, signed)
        widen_refunds(cast, signed, after(1))
        send(cast, signed, injection_file(after(1, hours=hours)), after(1))
        assert verdict(signed, after(1)).result("injection_fresh").status == status

    def test_of_an_aliass_target(self, cast, vendor):
        assessment, moved = building.decide(cast, now=NOW, model=ALIAS, vendor=vendor).assessment, "example-2026-10-14"
        change(cast, "snapshot", models(moved, [MODEL, moved]), after(2), vendor)
        send(cast, assessment, benchmark_file(after(1), ALIAS), after(2))
        assert (newest().snapshot, building.situation(assessment).benchmark) == (MODEL, None)


class TestInADraft:
    def test_the_newest_result_counts_wherever_it_was_sent(self, cast, signed):
        challenger = building.build(cast.lead, NOW, model=OTHER)
        send(cast, signed, benchmark_file(NOW, OTHER, EIGHT_OF_NINE))
        assert story.gaps(challenger) == {"pass_rate"}

    def test_a_result_from_before_it_was_started_counts(self, cast, signed):
        send(cast, signed, benchmark_file(NOW, grid=EIGHT_OF_NINE))
        revise(cast, signed)
        assert story.gaps(signed) == {"pass_rate"}

    def test_discarding_it_loses_no_result(self, cast, signed):
        revise(cast, signed)
        send(cast, signed, benchmark_file(NOW, grid=EIGHT_OF_NINE))
        revisions.discard_draft(cast.lead, signed.pk, NOW)
        revise(cast, signed)
        assert story.gaps(signed) == {"pass_rate"}

    def test_going_back_to_a_build_goes_back_to_its_results(self, cast, signed):
        revise(cast, signed)
        widen_refunds(cast, signed)
        send(cast, signed, FAILING["injection"])
        building.import_tools(cast.lead, signed, tools_file(), NOW)
        for part, values in building.TOOLS["issue_refund"].items():
            building.edit_tool(cast.lead, signed, "issue_refund", part, NOW, **values)
        assert story.gaps(signed) == set()

    def test_runs_that_came_before_the_tools_were_classified_are_not_stale(self, cast):
        draft = building.start(cast.lead, NOW)
        building.import_tools(cast.lead, draft, tools_file(), NOW)
        send(cast, draft, benchmark_file(after(-1)))
        for name in building.TOOLS:
            access = "forbidden" if name == "fetch_url" else "gated"
            building.edit_tool(cast.lead, draft, name, "class", NOW, access=access, confirmed=True)
        assert confirmations.stale_requirements(building.situation(draft, NOW)) == {}

    def test_nightly_results_do_not_pile_up(self, cast, signed):
        revise(cast, signed)
        for minute in range(15):
            send(cast, signed, injection_file(after(minutes=minute)), after(1))
        assert len(fresh(signed).working.content.attached("injection")) == 11

    def test_setting_a_result_aside_needs_a_reason(self, cast, signed):
        revise(cast, signed)
        file = send(cast, signed, benchmark_file(NOW, grid=EIGHT_OF_NINE))
        with pytest.raises(UserError, match="Say why"):
            attachments.detach(cast.lead, signed.pk, "benchmark", file.pk, NOW)
        assert story.gaps(signed) == {"pass_rate"}

    def test_removing_another_models_run_leaves_it_counting_for_that_model(self, cast, signed):
        challenger = building.build(cast.lead, NOW, model=OTHER, benchmark=None)
        revise(cast, signed)
        file = send(cast, signed, benchmark_file(NOW, OTHER))
        attachments.detach(cast.lead, signed.pk, "benchmark", file.pk, NOW)
        assert story.gaps(challenger) == set()


class TestAnotherModelsRun:
    @pytest.mark.parametrize("other", [OTHER, "small-model", "example-large-2025-01-01"])
    def test_displaces_nothing(self, cast, other):
        draft = building.build(cast.lead, NOW, benchmark=benchmark_file(after(-1), grid=EIGHT_OF_NINE))
        send(cast, draft, benchmark_file(NOW, other))
        assert "8 of 9" in verdict(draft, NOW).result("pass_rate").reason

    @pytest.mark.parametrize("other", [OTHER, "small-model"])
    def test_is_never_this_models_figure(self, cast, client_of, other):
        draft = building.build(cast.lead, benchmark=benchmark_file(after(-1), other))
        assert verdict(draft).result("pass_rate").reason == f"The run used {other}, not {MODEL}."
        lead = client_of(cast.lead)
        system = lead.get(f"/systems/{draft.system_id}/")
        assert (dict(system.context["figures"])["Benchmark attempts passed"], system.context["chart"]) == ([""], None)
        assert lead.get(f"{draft.get_absolute_url()}requirements/10/").context["charts"] == []

    def test_cannot_be_said_to_be_this_ones(self, cast, signed):
        challenger = building.start(cast.lead, NOW, model=OTHER)
        file = send(cast, challenger, benchmark_file(after(-1)))
        with pytest.raises(UserError, match="another snapshot"):
            run_details.explain_run(cast.lead, challenger.pk, "benchmark", file.pk, NOW, is_snapshot=True)


class TestDuringAReview:
    def test_a_short_run_leaves_it_in_review_and_must_be_read_before_signing(self, cast, signed):
        revision = renew(cast, signed)
        send(cast, signed, benchmark_file(NOW, grid=EIGHT_OF_NINE))
        assert "Short benchmark" in shown_to_reviewers(revision)
        with pytest.raises(UserError, match="Bad news has come in"):
            sign(cast.reviewer, revision, NOW)

    def test_a_clean_run_changes_nothing(self, cast, signed):
        revision = renew(cast, signed)
        send(cast, signed, benchmark_file(NOW))
        assert sign(cast.reviewer, revision, NOW).state == "in_force"

    def test_setting_aside_a_run_that_it_relies_on_returns_it_to_draft(self, cast, signed):
        renew(cast, signed)
        results.set_aside(cast.lead, signed.pk, [Result.objects.get(kind="injection").pk], "Wrong agent.", NOW)
        assert (states(signed), story.gaps(signed)) == (["in_force", "draft"], {"injection_rate"})
