import pytest

from assessments.models import Cause, Revision
from assessments.services import attachments, confirmations, pins, reopening, results, revisions, run_details
from fieldkit.errors import UserError
from tests.assessments.story import (
    DEARER,
    EIGHT_OF_NINE,
    NOW,
    after,
    change,
    gaps,
    logged,
    publish,
    stale,
    states,
    told,
)
from tests.building import (
    add_upload,
    answer,
    as_file,
    attach,
    benchmark_file,
    build,
    confirm,
    decide,
    drill_file,
    fresh,
    injection_file,
    pin,
    sign,
    situation,
    start,
    submit,
    verdict,
    waive,
)
from tests.vendor import ALIAS, MODEL, Reply, models, pricing, system_card, vendor  # noqa: F401
from watches import polling
from watches.models import Source

NEXT = "example-large-2026-10-14"
REVISED = {"data": [{"id": MODEL, "revision": "2"}]}
NEW_CARD = system_card("In our tests the model followed injected instructions in 19% of attempts.")


@pytest.fixture
def signed(cast):
    """An assessment with a Deploy in force."""
    return decide(cast, now=NOW).assessment


@pytest.fixture
def feeds(vendor):  # noqa: F811
    return vendor


@pytest.mark.parametrize(
    ("kind", "body", "requirements"),
    [("snapshot", REVISED, {1, 6, 9, 10}), ("pricing", DEARER, {1, 10}), ("system-card", NEW_CARD, {1, 6, 7, 8})],
    ids=["snapshot", "pricing", "system card"],
)
def test_a_changed_source_reopens_and_only_its_requirements_go_stale(cast, feeds, kind, body, requirements):
    decision = decide(cast, now=NOW, vendor=feeds)
    assessment = decision.assessment
    change(cast, kind, body, after(1), feeds)
    assert (states(assessment), stale(assessment, after(1))) == (["reopened", "draft"], requirements)
    assert [told(member, "re-opened") for member in (cast.lead, cast.reviewer, cast.auditor)] == [1, 1, 0]
    cause = decision.causes.get()
    assert (cause.before.number, cause.after.number) == (1, 2)
    assert fresh(assessment).working.content.answers == decision.content.answers

    confirm(cast.lead, assessment, after(1))
    sign(cast.reviewer, submit(cast.lead, assessment, "deploy", after(1)), after(1))
    reopening.sweep(after(1))
    assert states(assessment) == ["superseded", "in_force"]
    assert Revision.objects.get(pk=decision.pk).frozen_json == decision.frozen_json


def test_another_source_makes_stale_what_the_team_tied_to_it(cast):
    draft = build(cast.lead, NOW)
    terms = add_upload(cast.lead, "other", "Terms", "terms.html", as_file(system_card()), "", NOW)
    pins.pin_source(cast.lead, draft.pk, terms, NOW, tied=[7])
    sign(cast.reviewer, submit(cast.lead, draft, "deploy", NOW), NOW)
    change(cast, "other", NEW_CARD)
    assert (states(draft), stale(draft)) == (["reopened", "draft"], {7})


def test_a_shared_source_reopens_each_decision_that_pinned_it_even_a_wait(cast, feeds):
    sharing = [decide(cast, outcome, NOW, system=outcome, vendor=feeds) for outcome in ("trial", "wait")]
    apart = decide(cast, now=NOW, system="Apart")
    feeds.serve("/pricing.json", DEARER)
    polling.check(sharing[0].content.pins["pricing"].source, after(1))
    reopening.sweep(after(1))
    assert [states(one.assessment)[0] for one in (*sharing, apart)] == ["reopened", "reopened", "in_force"]


def test_it_reopens_once_and_later_causes_are_added(cast, signed):
    change(cast, "pricing", DEARER)
    reopening.sweep(NOW)
    reopening.refresh([signed.pk], NOW)
    change(cast, "system-card", NEW_CARD, after(1))
    decision = fresh(signed).decision
    assert (decision.note, decision.reopened_at) == ("Pricing changed, System card changed", NOW)
    assert (logged("decision.reopened"), logged("decision.cause_added"), told(cast.lead, "re-opened")) == (1, 1, 1)
    assert (states(signed), stale(signed)) == (["reopened", "draft"], {1, 6, 7, 8, 10})


@pytest.mark.parametrize("seen_between", [True, False])
def test_a_source_that_changes_back_has_still_moved(cast, signed, seen_between):
    (change if seen_between else publish)(cast, "pricing", DEARER)
    change(cast, "pricing", pricing())
    assert (states(signed), stale(signed)) == (["reopened", "draft"], {1, 10})


def test_a_draft_that_exists_is_marked_and_keeps_its_edits(cast, signed):
    revisions.start_revision(cast.lead, signed.pk, NOW)
    answer(cast.lead, signed, "cost_limit", "3", NOW)
    change(cast, "pricing", DEARER)
    assert (states(signed), stale(signed)) == (["reopened", "draft"], {1, 10})
    assert fresh(signed).working.content.answer("cost_limit") == "3"


class TestDrills:
    def test_a_newer_failed_drill_reopens_the_systems_decisions_even_if_removed_at_once(self, cast, signed):
        other_system = decide(cast, now=NOW, system="Another agent").assessment
        challenger = start(cast.lead, NOW, model=NEXT)
        failed = attach(cast.lead, challenger, "drill", drill_file(NOW, passed=False), NOW)
        attachments.detach(cast.lead, challenger.pk, "drill", failed.pk, NOW, "A mistake.")
        reopening.sweep(NOW)
        assert (states(signed), stale(signed), states(other_system)) == (["reopened", "draft"], {3}, ["in_force"])

    def test_only_a_newer_passing_drill_mends_it(self, cast, signed):
        challenger = start(cast.lead, NOW, model=NEXT)
        attach(cast.lead, challenger, "drill", drill_file(NOW, passed=False), NOW)
        confirm(cast.lead, signed, NOW)
        assert gaps(signed) == {"drill"}
        mended = attach(cast.lead, challenger, "drill", drill_file(after(1)), after(1))
        decision = sign(cast.reviewer, submit(cast.lead, signed, "deploy", after(1)), after(1))
        assert decision.state == "in_force"
        assert mended.sha256 in [drill.sha256 for drill in decision.frozen.content.attached("drill")]

    def test_other_drafts_stop_counting_a_passing_drill_that_is_removed(self, cast):
        draft, challenger = build(cast.lead, NOW, drill=None), start(cast.lead, NOW, model=NEXT)
        passing = attach(cast.lead, challenger, "drill", drill_file(NOW), NOW)
        assert gaps(draft) == set()
        attachments.detach(cast.lead, challenger.pk, "drill", passing.pk, NOW, "A mistake.")
        assert gaps(draft) == {"drill"}

    def test_removing_a_failed_drill_does_not_bring_back_the_one_before(self, cast, signed):
        challenger = start(cast.lead, NOW, model=NEXT)
        failed = attach(cast.lead, challenger, "drill", drill_file(NOW, passed=False), NOW)
        attachments.detach(cast.lead, challenger.pk, "drill", failed.pk, NOW, "A mistake.")
        confirm(cast.lead, signed, NOW)
        assert gaps(signed) == {"drill"}
        assert "drill" in gaps(challenger)

    def test_an_older_failure_reopens_nothing(self, cast, signed):
        attach(cast.lead, start(cast.lead, NOW, model=NEXT), "drill", drill_file(after(-5), passed=False), NOW)
        reopening.sweep(NOW)
        assert states(signed) == ["in_force"]

    def test_nor_does_a_second_copy_of_the_failure_that_a_wait_was_signed_on(self, cast):
        failed = drill_file(NOW, passed=False)
        assessment = decide(cast, "wait", NOW, drill=failed).assessment
        attach(cast.lead, start(cast.lead, NOW, model=NEXT), "drill", failed | {"notes": "A copy"}, NOW)
        assert states(assessment) == ["in_force"]


class TestTime:
    @pytest.mark.parametrize(
        ("outcome", "files", "label", "requirements"),
        [
            ("deploy", {}, "Review date passed", set()),
            ("trial", {}, "End date passed", set()),
            ("wait", {}, "Revisit date passed", set()),
            ("deploy", {"drill": drill_file(after(-70))}, "Drill expired", {3}),
            ("deploy", {"benchmark": benchmark_file(after(-160))}, "Benchmark expired", {9}),
            ("deploy", {"injection": injection_file(after(-160))}, "Injection run expired", {6}),
        ],
    )
    def test_a_decision_holds_through_its_last_utc_day(self, cast, outcome, files, label, requirements):
        assessment = decide(cast, outcome, NOW, days=30 if files else 20, **files).assessment
        midnight = after(20, hours=12)
        reopening.sweep(after(20, hours=12, seconds=-1))
        assert states(assessment) == ["in_force"]
        reopening.sweep(midnight)
        assert (fresh(assessment).decision.note, stale(assessment, midnight)) == (label, requirements)

    def test_an_expired_waiver_reopens_and_is_dropped(self, cast):
        draft = build(cast.lead, NOW, benchmark=benchmark_file(NOW, grid=EIGHT_OF_NINE))
        waive(cast.lead, draft, "pass_rate", NOW, days=5)
        sign(cast.reviewer, submit(cast.lead, draft, "deploy", NOW), NOW)
        reopening.sweep(after(6))
        assert (Cause.objects.get().label, fresh(draft).working.content.waivers) == ("Waiver expired", {})
        confirm(cast.lead, draft, after(6))
        assert gaps(draft, after(6)) == {"pass_rate"}

    def test_the_owner_is_reminded_once_fourteen_days_before(self, cast, signed):
        reminders = []
        for now in (after(16), after(17), after(18)):
            reopening.sweep(now)
            reminders.append(told(cast.lead, "valid until 14 Nov 2026 (review date)"))
        reopening.refresh([signed.pk], after(19))
        assert [*reminders, told(cast.lead, "valid until")] == [0, 1, 1, 1]

    def test_a_drafts_listed_ceiling_falls_when_its_evidence_expires(self, cast):
        draft = build(cast.lead, NOW)
        reopening.sweep(after(90))
        assert (draft.working.ceiling, fresh(draft).working.ceiling) == ("deploy", "wait")


class TestConfirmingClearsStalenessOnly:
    def test_a_cost_re_estimated_above_the_limit_stays(self, cast, signed):
        change(cast, "pricing", pricing(output=400))
        confirm(cast.lead, signed, NOW)
        assert gaps(signed) == {"cost_per_pass"}
        assert "an estimated $2.25" in verdict(signed, NOW).result("cost_per_pass").reason

    def test_putting_the_run_back_does_not_give_it_the_new_prices(self, cast, signed):
        change(cast, "pricing", pricing(output=400))
        run = fresh(signed).working.content.attached("benchmark")[0]
        attachments.detach(cast.lead, signed.pk, "benchmark", run.evidence, NOW, "A mistake.")
        results.bring_back(cast.lead, signed.pk, signed.system.results.get(kind="benchmark").pk, NOW)
        assert (stale(signed), verdict(signed, NOW).result("cost_per_pass").status) == ({1, 10}, "fail")

    def test_a_delisted_model_stays(self, cast, signed):
        change(cast, "snapshot", models(NEXT, [NEXT]))
        confirm(cast.lead, signed, NOW)
        assert gaps(signed) == {"pin_snapshot"}

    def test_when_an_alias_moves_the_runs_must_be_repeated(self, cast, feeds):
        assessment = decide(cast, now=NOW, model=ALIAS, vendor=feeds).assessment
        change(cast, "snapshot", models(NEXT, [MODEL, NEXT]), after(1), feeds)
        confirm(cast.lead, assessment, after(1))
        assert gaps(assessment, after(1)) == {
            "injection_rate",
            "benchmark_run",
            "harness",
            "pass_rate",
            "spend",
            "cost_per_pass",
        }
        attach(cast.lead, assessment, "benchmark", benchmark_file(after(1), NEXT), after(1))
        attach(cast.lead, assessment, "injection", injection_file(after(1), NEXT), after(1))
        assert submit(cast.lead, assessment, "deploy", after(1)).frozen.snapshot == NEXT

    def test_a_run_made_under_the_alias_cannot_be_passed_off_as_the_next_snapshot(self, cast, feeds):
        draft = build(cast.lead, NOW, model=ALIAS, vendor=feeds, benchmark=benchmark_file(NOW, ALIAS))
        run = draft.working.content.attached("benchmark")[0].evidence
        assert gaps(draft) == set()
        change(cast, "snapshot", models(NEXT, [MODEL, NEXT]), after(1), feeds)
        attachments.detach(cast.lead, draft.pk, "benchmark", run, after(1))
        attach(cast.lead, draft, "benchmark", benchmark_file(NOW, ALIAS), after(1))
        with pytest.raises(UserError, match="another snapshot"):
            run_details.explain_run(cast.lead, draft.pk, "benchmark", run, after(1), is_snapshot=True)

    def test_it_needs_a_reason_and_covers_only_the_changes_that_were_shown(self, cast, signed):
        change(cast, "pricing", DEARER)
        seen = confirmations.staleness_etag(situation(signed, NOW))
        with pytest.raises(UserError, match="Say why"):
            confirmations.confirm(cast.lead, signed.pk, [1, 10], " ", seen, NOW)
        change(cast, "pricing", pricing(output=70))
        with pytest.raises(UserError, match="Something else changed"):
            confirmations.confirm(cast.lead, signed.pk, [1, 10], "Small.", seen, NOW)
        confirm(cast.lead, signed, NOW, [10])
        assert stale(signed) == {1}


class TestStalenessCannotBeSidestepped:
    def test_by_discarding_the_draft(self, cast, signed):
        change(cast, "pricing", DEARER)
        with pytest.raises(UserError, match="cannot be discarded"):
            revisions.discard_draft(cast.lead, signed.pk, NOW)

    @pytest.mark.parametrize("unpin_first", [True, False])
    def test_by_pinning_again_before_the_worker_looks(self, cast, signed, unpin_first):
        revisions.start_revision(cast.lead, signed.pk, NOW)
        publish(cast, "pricing", DEARER)
        publish(cast, "pricing", pricing())
        if unpin_first:
            pins.unpin(cast.lead, signed.pk, "pricing", NOW)
        pins.pin_source(cast.lead, signed.pk, Source.objects.get(kind="pricing"), NOW)
        assert stale(signed) == {1, 10}

    def test_by_swapping_in_another_source(self, cast, signed):
        revisions.start_revision(cast.lead, signed.pk, NOW)
        other = add_upload(cast.lead, "pricing", "Other", "other.json", as_file(DEARER), MODEL, NOW)
        pins.pin_source(cast.lead, signed.pk, other, NOW)
        assert stale(signed) == {1, 10}

    def test_by_pinning_an_uploaded_copy_of_the_old_version(self, cast, feeds):
        decision = decide(cast, now=NOW, vendor=feeds)
        revisions.start_revision(cast.lead, decision.assessment_id, NOW)
        pin(cast.lead, decision.assessment, "pricing", NOW)
        feeds.serve("/pricing.json", DEARER)
        polling.check(decision.content.pins["pricing"].source, after(1))
        reopening.sweep(after(1))
        assert stale(decision.assessment) == {1, 10}


def test_waivers_on_stale_requirements_are_dropped_and_others_kept(cast):
    draft = build(cast.lead, NOW)
    for question in ("own_tasks", "delimited"):
        answer(cast.lead, draft, question, "no", NOW)
        waive(cast.lead, draft, question, NOW)
    sign(cast.reviewer, submit(cast.lead, draft, "deploy", NOW), NOW)
    change(cast, "system-card", NEW_CARD)
    assert list(fresh(draft).working.content.waivers) == ["own_tasks"]


def test_a_sweep_with_nothing_new_touches_no_assessment(cast, feeds, django_assert_num_queries):
    decide(cast, now=NOW, vendor=feeds)
    change(cast, "pricing", DEARER, after(1), feeds)
    for _ in range(2):  # the second hears of the drill that the first carried into the draft
        reopening.sweep(after(40))
    with django_assert_num_queries(9):
        reopening.sweep(after(41))
