"""What reviewers are shown until an independent signature has covered it, and who may give that signature."""

import pytest
from django.utils import timezone

from assessments.models import Result
from assessments.services import attachments, bad_news, batches, pins, results, review, submissions, tools
from fieldkit.errors import UserError
from teams import membership
from tests import building
from tests.assessments.gating import SIX_OF_NINE, ask, grant, renew, revise, revoke, send, shown_to_reviewers
from tests.assessments.story import DEARER, EIGHT_OF_NINE, NOW, after, change, logged, states, told
from tests.building import benchmark_file, fresh, junit, sign, submit
from tests.vendor import ALIAS
from watches.models import Source


@pytest.fixture
def signed(cast):
    return building.decide(cast, now=NOW).assessment


@pytest.fixture
def both(cast):
    return cast.join("Both", "lead", "reviewer")


def self_sign(cast, assessment, now=NOW):
    """Sign while the team has no reviewer, and then get one."""
    cast.team.members.filter(pk=cast.reviewer.pk).update(is_reviewer=False)
    revision = submit(cast.lead, assessment, now=now)
    review.sign_alone(cast.lead, assessment.pk, revision.sha256, [], now)
    cast.team.members.filter(pk=cast.reviewer.pk).update(is_reviewer=True)


class TestASelfSignatureCoversNothing:
    def test_not_a_run_that_was_set_aside(self, cast):
        draft = building.build(cast.lead, NOW)
        file = send(cast, draft, benchmark_file(NOW, grid=SIX_OF_NINE))
        attachments.detach(cast.lead, draft.pk, "benchmark", file.pk, NOW, "A bad night.")
        self_sign(cast, draft)
        assert "6 of 9 attempts passed. Set aside by Lead: A bad night." in shown_to_reviewers(renew(cast, draft))

    def test_not_a_failing_report_that_was_removed(self, cast):
        draft = building.build(cast.lead, NOW)
        file = building.attach(cast.lead, draft, "closed_set", junit(failing=["test_refuses"]), NOW)
        attachments.detach(cast.lead, draft.pk, "closed_set", file.pk, NOW)
        self_sign(cast, draft)
        assert "1 failed. Removed from the draft." in shown_to_reviewers(renew(cast, draft))

    def test_not_a_confirmation_or_a_difference(self, cast, signed, client_of):
        change(cast, "pricing", DEARER)
        building.confirm(cast.lead, signed, NOW)
        building.answer(cast.lead, signed, "cost_limit", "50", NOW)
        self_sign(cast, signed)
        page = client_of(cast.reviewer).get(renew(cast, signed).get_absolute_url())
        assert page.context["last"].number == 1
        for words in ("The change does no harm.", "<ins>$50.00</ins>", "Revision 2 was not independently reviewed"):
            assert words in page.text

    def test_nor_is_it_a_baseline_for_the_first_reviewer(self, cast, client_of):
        draft = building.build(cast.lead, NOW)
        self_sign(cast, draft)
        page = client_of(cast.reviewer).get(renew(cast, draft).get_absolute_url()).text
        assert ("all of this one is new to review" in page, "are the same" in page) == (True, False)


def test_a_displaced_result_is_shown_until_an_independent_signature_and_no_longer(cast, signed):
    send(cast, signed, benchmark_file(after(hours=-2), grid=EIGHT_OF_NINE))
    send(cast, signed, benchmark_file(NOW))
    second = renew(cast, signed)
    assert "8 of 9 attempts passed. The checks read benchmark.json of 15 Oct" in shown_to_reviewers(second)
    sign(cast.reviewer, second, NOW)
    assert shown_to_reviewers(renew(cast, signed)) == ""


def test_a_rejection_is_shown_after_a_withdrawal_too(cast, signed):
    review.reject(cast.reviewer, signed.pk, renew(cast, signed).sha256, "The drill was on staging.", NOW)
    submissions.withdraw(cast.lead, signed.pk, submit(cast.lead, signed, now=NOW).sha256, NOW)
    assert "The drill was on staging." in shown_to_reviewers(submit(cast.lead, signed, now=NOW))


def test_naming_another_fallback_does_not_hide_a_failed_drill(cast, signed):
    challenger = building.start(cast.lead, NOW, model="example-small-2026-09-03")
    send(cast, challenger, building.drill_file(NOW, passed=False) | {"fallback": "off"})
    building.answer(cast.lead, signed, "fallback", "example-tiny", NOW)
    building.confirm(cast.lead, signed, NOW)
    assert "Failing rollback drill" in shown_to_reviewers(submit(cast.lead, signed, now=NOW))


def test_the_review_page_takes_a_signature_only_from_someone_who_saw_the_late_news(cast, client_of):
    now = timezone.now()
    assessment, reviewer = building.decide(cast).assessment, client_of(cast.reviewer)
    revision = renew(cast, assessment, now)
    form = {"sha256": revision.sha256, "password": cast.password}
    form["seen"] = reviewer.get(revision.get_absolute_url()).context["seen"]
    send(cast, assessment, benchmark_file(now, grid=EIGHT_OF_NINE), now)
    refused = reviewer.post(revision.get_absolute_url(), form)
    assert (refused.status_code, "8 of 9 attempts passed" in refused.text) == (400, True)
    reviewer.post(revision.get_absolute_url(), form | {"seen": refused.context["seen"]})
    assert states(assessment) == ["superseded", "in_force"]
    assert "8 of 9 attempts passed" in reviewer.get(revision.get_absolute_url()).text


@pytest.mark.parametrize(("grid", "obstacle"), [(["PPP"] * 3, ""), (EIGHT_OF_NINE, "There is bad news")])
def test_only_a_poor_nightly_run_keeps_a_decision_out_of_a_batch(cast, signed, grid, obstacle):
    send(cast, signed, benchmark_file(after(hours=-2), grid=grid))
    send(cast, signed, benchmark_file(after(hours=-1)))
    change(cast, "pricing", DEARER)
    source, seen = Source.objects.get(kind="pricing"), submissions.content_etag(building.situation(signed, NOW))
    batches.confirm_and_submit(cast.lead, signed.pk, source, "A small rise.", seen, NOW)
    found = batches.obstacle_to_batch_signing(
        fresh(signed).decision, fresh(signed).working, source, bad_news.since_submission(fresh(signed).working)
    )
    assert found[:17] == obstacle


class TestARevocation:
    def test_returns_the_renewal_to_draft_and_is_shown_with_the_next(self, cast, signed):
        renew(cast, signed)
        revoke(cast.reviewer, signed)
        assert states(signed) == ["revoked", "draft"]
        assert "Revoked by Reviewer: It leaked data." in shown_to_reviewers(submit(cast.lead, signed, now=NOW))

    def test_tells_whoever_revoked_when_a_later_revision_is_signed(self, cast, signed, both):
        revoke(both, signed)
        sign(cast.reviewer, renew(cast, signed, after(1)), after(1))
        assert told(both, "Deploy is in force") == 1
        assert shown_to_reviewers(renew(cast, signed, after(1))) == ""

    def test_covers_the_systems_other_decisions_on_the_snapshot(self, cast, vendor):
        building.decide(cast, now=NOW, model=ALIAS, vendor=vendor)
        other = building.decide(cast, now=NOW, model="example-small-2026-05-01").assessment
        revoke(cast.reviewer, building.decide(cast, now=NOW, vendor=vendor).assessment)
        assert ("It leaked data." in ask(cast, model=ALIAS), states(other)) == (True, ["in_force"])

    @pytest.mark.parametrize(("ticked", "state"), [(True, "revoked"), (False, "in_force")])
    def test_spares_only_a_decision_that_was_unticked(self, cast, vendor, client_of, ticked, state):
        alias = building.decide(cast, model=ALIAS, vendor=vendor).assessment
        decision, client = building.decide(cast, vendor=vendor), client_of(cast.reviewer)
        url = decision.assessment.get_absolute_url()
        assert f'name="also" value="{alias.pk}" checked' in client.get(url).text
        form = {"sha256": decision.sha256, "reason": "Unsafe.", "shown": alias.pk, "also": [alias.pk] * ticked}
        client.post(f"{url}revoke/", form)
        assert states(alias) == [state]

    def test_is_shown_to_whoever_reviews_the_snapshot_under_another_id(self, cast, vendor):
        revoke(cast.reviewer, building.decide(cast, now=NOW, vendor=vendor).assessment)
        alias = building.build(cast.lead, NOW, model=ALIAS, vendor=vendor)
        assert "It leaked data." in shown_to_reviewers(submit(cast.lead, alias, now=NOW))


class TestASignatureInReviewIsVoided:
    @pytest.fixture
    def half_signed(self, cast):
        cast.team.quorum = 2
        cast.team.save()
        return sign(cast.reviewer, submit(cast.lead, building.build(cast.lead, NOW), now=NOW), NOW)

    def test_by_deactivation_and_not_revived_by_coming_back(self, cast, half_signed, both):
        membership.deactivate(cast.admin, cast.reviewer, NOW)
        membership.change_roles(cast.admin, cast.reviewer, ["reviewer"], "deactivated", NOW)
        assert (sign(both, half_signed, NOW).state, logged("signature.voided")) == ("in_review", 1)

    def test_by_losing_the_reviewer_role(self, cast, half_signed, both):
        membership.change_roles(cast.admin, cast.reviewer, ["auditor"], "reviewer", NOW)
        assert sign(both, half_signed, NOW).state == "in_review"

    def test_but_not_one_on_a_decision(self, cast, signed):
        membership.deactivate(cast.admin, cast.reviewer, NOW)
        assert (fresh(signed).decision.signatures.get().void, ask(cast)) == (False, "yes")


def set_aside_a_run(who, assessment):
    results.set_aside(who, assessment.pk, [Result.objects.earliest("counts_from").pk], "Old.", NOW)


CHANGES = {
    "removing a tool": lambda who, draft: tools.remove_tools(who, draft.pk, ["fetch_url"], NOW),
    "unpinning": lambda who, draft: pins.unpin(who, draft.pk, "system-card", NOW),
    "clearing an answer": lambda who, draft: building.answer(who, draft, "spend_cap", "", NOW),
    "setting aside": set_aside_a_run,
}


@pytest.mark.parametrize("act", CHANGES.values(), ids=CHANGES)
def test_whoever_changed_anything_cannot_approve(cast, signed, both, act):
    send(cast, signed, benchmark_file(after(-9), grid=EIGHT_OF_NINE))
    revise(cast, signed)
    act(both, signed)
    with pytest.raises(UserError, match="cannot approve"):
        sign(both, submit(cast.lead, signed, "wait", NOW), NOW)


def test_a_removal_bars_its_author_from_that_revision_only(cast, signed, both):
    revise(cast, signed)
    building.answer(both, signed, "spend_cap", "", NOW)
    sign(cast.reviewer, submit(cast.lead, signed, "trial", NOW), NOW)
    revise(cast, signed)
    assert sign(both, submit(cast.lead, signed, "trial", NOW), NOW).state == "in_force"


def test_a_decisions_author_cannot_sign_its_exception(cast, both):
    assessment = sign(cast.reviewer, submit(both, building.build(both, NOW), now=NOW), NOW).assessment
    change(cast, "pricing", DEARER)
    with pytest.raises(UserError, match="You had a hand in this decision"):
        grant(cast, assessment, signer=both)
