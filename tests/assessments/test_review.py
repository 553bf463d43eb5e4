import hashlib
import json

import pytest
from django.core.exceptions import PermissionDenied

from assessments.models import Signature
from assessments.services import answers, attachments, reopening, review, revisions, revocations, submissions, tools
from assessments.services.conflicts import etag
from checklists.proposal import Proposal
from fieldkit.errors import UserError
from teams.models import Role
from tests.assessments.story import DEARER, EIGHT_OF_NINE, NOW, after, change, publish, stale, states, told
from tests.building import (
    answer,
    attach,
    benchmark_file,
    build,
    decide,
    drill_file,
    edit_tool,
    fresh,
    junit,
    sign,
    situation,
    start,
    submit,
    upload,
    waive,
)


@pytest.fixture
def draft(cast):
    return build(cast.lead, NOW)


def submitted(cast, draft, quorum=1):
    cast.team.quorum = quorum
    return submit(cast.lead, draft, "deploy", NOW)


def test_a_signature_names_the_frozen_content_the_signer_the_time_and_its_meaning(cast, draft):
    revision = submitted(cast, draft)
    assert (states(draft), told(cast.reviewer, "asks you to review")) == (["in_review"], 1)
    revision = sign(cast.reviewer, revision, after(1))
    cast.reviewer.user.name = "Renamed"
    cast.reviewer.user.save()
    signature = revision.signatures.get()
    assert signature.sha256 == hashlib.sha256(revision.frozen_json.encode()).hexdigest()
    assert revision.frozen.canonical().decode() == revision.frozen_json
    assert (signature.signer, signature.at) == ("Reviewer <reviewer@example.com>", after(1))
    assert signature.meaning == "Reviewed and approved: Deploy."
    assert (states(draft), revision.independent, told(cast.lead, "in force")) == (["in_force"], True, 1)
    frozen = json.loads(revision.frozen_json)
    assert frozen["checklist_sha256"] == revision.checklist_version_id
    assert all(len(attachment["sha256"]) == 64 for attachment in frozen["content"]["attachments"])


def test_a_blank_assessment_can_only_be_a_wait(cast):
    blank = start(cast.lead, NOW)
    with pytest.raises(UserError, match="no longer in review"):
        review.approve(cast.reviewer, blank.pk, "", [], NOW)
    for outcome in ("deploy", "contain", "trial"):
        with pytest.raises(submissions.ProposalError, match="allows Wait at most"):
            submit(cast.lead, blank, outcome, NOW)
    assert sign(cast.reviewer, submit(cast.lead, blank, "wait", NOW), NOW).state == "in_force"


def test_a_lead_submits_only_what_they_read(cast, draft):
    seen = submissions.content_etag(situation(draft, NOW))
    answer(cast.join("Second lead", Role.LEAD), draft, "cost_limit", "900", NOW)
    with pytest.raises(UserError, match="changed since you opened"):
        submissions.submit(
            cast.lead, draft.pk, Proposal(outcome="deploy", rationale="Fine", until=after(9).date()), seen, NOW
        )
    publish(cast, "pricing", DEARER)
    with pytest.raises(UserError, match="changed since you opened"):
        submitted(cast, draft)


def test_nothing_can_change_in_review_or_once_signed(cast, draft):
    proof = draft.working.content.attached("closed_set")[0].evidence
    edits = [
        lambda: answers.save_answer(cast.lead, draft.pk, "access", "no", etag("yes"), NOW),
        lambda: attachments.detach(cast.lead, draft.pk, "closed_set", proof, NOW),
        lambda: tools.remove_tools(cast.lead, draft.pk, ["fetch_url"], NOW),
        lambda: revisions.discard_draft(cast.lead, draft.pk, NOW),
    ]
    revision = submitted(cast, draft)
    for edit in edits:
        with pytest.raises(UserError, match="in review and cannot change"):
            edit()
    sign(cast.reviewer, revision, NOW)
    for edit in edits:
        with pytest.raises(UserError, match="signed and cannot change"):
            edit()


@pytest.mark.parametrize("edit", ["answer", "evidence"])
def test_an_approval_does_not_survive_a_changed_answer_or_removed_evidence(cast, draft, edit):
    spare = attach(cast.lead, draft, "closed_set", junit("test_more"), NOW)
    first, second = submitted(cast, draft, quorum=2), cast.join("Second", Role.REVIEWER)
    sign(cast.reviewer, first, NOW)
    submissions.withdraw(cast.lead, draft.pk, first.sha256, NOW)
    assert told(cast.reviewer, "Withdrawn by Lead") == 1
    if edit == "answer":
        answer(cast.lead, draft, "cost_limit", "900", NOW)
    else:
        attachments.detach(cast.lead, draft.pk, "closed_set", spare.pk, NOW)
    again = submitted(cast, draft, quorum=2)
    with pytest.raises(UserError, match="no longer in review"):
        sign(second, first, NOW)
    assert sign(second, again, NOW).state == "in_review"
    assert sign(cast.reviewer, again, NOW).state == "in_force"


def test_the_quorum_is_fixed_at_submission_and_a_double_click_counts_once(cast, draft):
    revision = submitted(cast, draft, quorum=2)
    cast.team.quorum = 1
    cast.team.save()
    assert [sign(cast.reviewer, revision, NOW).state for _ in range(2)] == ["in_review"] * 2
    second = cast.join("Second", Role.REVIEWER)
    assert [sign(second, revision, NOW).state for _ in range(2)] == ["in_force"] * 2
    assert Signature.objects.count() == 2


def test_one_rejection_with_a_reason_voids_the_signatures(cast, draft):
    revision, second = submitted(cast, draft, quorum=2), cast.join("Second", Role.REVIEWER)
    sign(cast.reviewer, revision, NOW)
    with pytest.raises(UserError, match="Say why"):
        review.reject(second, draft.pk, revision.sha256, " ", NOW)
    review.reject(second, draft.pk, revision.sha256, "The drill was on staging.", NOW)
    assert (states(draft), told(cast.lead, "on staging")) == (["draft"], 1)
    again = submitted(cast, draft, quorum=2)
    assert "on staging" in again.frozen.bad_news[0].text
    assert sign(second, again, NOW).state == "in_review"


SUPPLYING = {
    "an answer": lambda who, draft: answer(who, draft, "cost_limit", "3", NOW),
    "a tool entry": lambda who, draft: edit_tool(who, draft, "fetch_url", "hosts", NOW, hosts=[]),
    "evidence": lambda who, draft: attach(who, draft, "closed_set", junit("test_more"), NOW),
    "a waiver": lambda who, draft: waive(who, draft, "pass_rate", NOW),
}


@pytest.fixture
def both(cast):
    return cast.join("Holds every role", *Role)


def assert_barred(member, revision):
    assert member not in submissions.approvers(member.team_id, review.barred_ids(revision))
    with pytest.raises(UserError, match="cannot approve"):
        sign(member, revision, NOW)


class TestSeparationOfDuties:
    def test_the_submitter_cannot_approve_even_as_an_admin(self, draft, both):
        assert_barred(both, submit(both, draft, "deploy", NOW))

    @pytest.mark.parametrize("supply", SUPPLYING.values(), ids=SUPPLYING)
    def test_nor_can_whoever_supplied(self, cast, both, supply):
        draft = build(cast.lead, NOW, benchmark=benchmark_file(NOW, grid=EIGHT_OF_NINE))
        supply(both, draft)
        assert_barred(both, submit(cast.lead, draft, "trial", NOW))

    def test_nor_whoever_uploaded_what_another_attached(self, cast, draft, both):
        attachments.attach(cast.lead, draft.pk, "closed_set", upload(both, "log.txt", "Refused.", NOW), NOW)
        assert_barred(both, submitted(cast, draft))

    def test_nor_whoever_set_effects_that_another_confirmed(self, cast, draft, both):
        edit_tool(both, draft, "search_orders", "class", NOW, effects=[], confirmed=False)
        edit_tool(cast.lead, draft, "search_orders", "class", NOW, confirmed=True)
        assert_barred(both, submitted(cast, draft))

    def test_nor_whoever_removed_failing_evidence(self, cast, draft, both):
        report = attach(cast.lead, draft, "closed_set", junit(failing=["test_unknown"]), NOW)
        attachments.detach(both, draft.pk, "closed_set", report.pk, NOW)
        assert_barred(both, submitted(cast, draft))

    def test_someone_whose_answer_was_replaced_cannot_approve(self, cast, draft, both):
        answer(both, draft, "cost_limit", "3", NOW)
        answer(cast.lead, draft, "cost_limit", "4", NOW)
        with pytest.raises(UserError, match="changed part of it"):
            sign(both, submitted(cast, draft), NOW)

    def test_only_the_teams_reviewers_can(self, cast, draft):
        revision = submitted(cast, draft)
        for member in (cast.admin, cast.auditor, cast.join("Second lead", Role.LEAD), cast.outsider):
            with pytest.raises(PermissionDenied):
                sign(member, revision, NOW)
            with pytest.raises(PermissionDenied):
                review.reject(member, draft.pk, revision.sha256, "No.", NOW)


def test_signing_alone_is_only_for_a_submitter_whom_nobody_could_review(cast, draft):
    revision = submitted(cast, draft, quorum=2)
    with pytest.raises(UserError, match="nobody else could approve"):
        review.sign_alone(cast.lead, draft.pk, revision.sha256, [], NOW)
    cast.reviewer.is_active = False
    cast.reviewer.save()
    with pytest.raises(UserError, match="Only its submitter"):
        review.sign_alone(cast.join("Second lead", Role.LEAD), draft.pk, revision.sha256, [], NOW)
    revision = review.sign_alone(cast.lead, draft.pk, revision.sha256, [], NOW)
    assert (revision.state, revision.independent) == ("in_force", False)
    assert "Not independently reviewed" in revision.signatures.get().meaning
    change(cast, "pricing", DEARER)
    assert states(draft) == ["reopened", "draft"]


def test_each_reviewer_accepts_each_waiver_and_a_lowered_pass_rate_by_name(cast):
    draft = build(cast.lead, NOW, benchmark=benchmark_file(NOW, grid=EIGHT_OF_NINE))
    answer(cast.lead, draft, "lower_pass_percent", "85%", NOW)
    answer(cast.lead, draft, "delimited", "no", NOW)
    waive(cast.lead, draft, "delimited", NOW, days=10)
    revision, named = submitted(cast, draft, quorum=2), ["delimited", "lower_pass_percent"]
    for reviewer in (cast.reviewer, cast.join("Second", Role.REVIEWER)):
        for accepted in ([], named[:1], named[1:]):
            with pytest.raises(UserError, match="accept each waiver"):
                review.approve(reviewer, draft.pk, revision.sha256, accepted, NOW)
        revision = review.approve(reviewer, draft.pk, revision.sha256, named, NOW)
    assert [signature.accepted for signature in revision.signatures.all()] == [named, named]
    assert (revision.state, revision.valid_until, revision.valid_reason) == (
        "in_force",
        after(10).date(),
        "waiver expires",
    )


def test_a_waiver_whose_gap_has_closed_is_not_submitted(cast, draft):
    answer(cast.lead, draft, "delimited", "no", NOW)
    waive(cast.lead, draft, "delimited", NOW)
    answer(cast.lead, draft, "delimited", "yes", NOW)
    assert submitted(cast, draft).frozen.content.waivers == {}


@pytest.mark.parametrize("noticed_by", ["worker", "last signature"])
class TestWhatEndsAReview:
    def ends(self, cast, revision, noticed_by, now):
        if noticed_by == "worker":
            reopening.sweep(now)
        else:
            sign(cast.reviewer, revision, now)
        assert states(revision.assessment) == ["draft"]
        assert not Signature.objects.filter(void=False).exists()
        return fresh(revision.assessment).working.returned

    def test_a_pin_that_moves(self, cast, draft, noticed_by):
        revision = sign(cast.join("Second", Role.REVIEWER), submitted(cast, draft, quorum=2), NOW)
        publish(cast, "pricing", DEARER)
        assert "pricing changed" in self.ends(cast, revision, noticed_by, NOW)
        assert stale(draft) == {1, 10}

    def test_fourteen_days(self, cast, draft, noticed_by):
        revision = submitted(cast, draft)
        reopening.sweep(after(14, seconds=-1))
        assert states(draft) == ["in_review"]
        assert "within 14 days" in self.ends(cast, revision, noticed_by, after(14))

    def test_evidence_that_expires(self, cast, noticed_by):
        revision = submitted(cast, build(cast.lead, NOW, drill=drill_file(after(-89))))
        assert "drill expired" in self.ends(cast, revision, noticed_by, after(2))


def test_a_drill_that_is_too_slow_returns_it_to_draft(cast, draft):
    submitted(cast, draft)
    attach(cast.lead, start(cast.lead, NOW, model="other-2026-01-01"), "drill", drill_file(NOW, seconds=900), NOW)
    assert "it recovered in 900 s" in fresh(draft).working.returned


def test_a_decision_stands_until_a_later_one_is_signed(cast):
    first = decide(cast, now=NOW)
    assessment = first.assessment
    assert revisions.start_revision(cast.lead, assessment.pk, NOW) == revisions.start_revision(
        cast.lead, assessment.pk, NOW
    )
    second = submit(cast.lead, assessment, "trial", NOW)
    assert states(assessment) == ["in_force", "in_review"]
    assert sign(cast.reviewer, second, NOW).frozen.supersedes == first.sha256
    assert states(assessment) == ["superseded", "in_force"]

    with pytest.raises(UserError, match="no longer stands"):
        revocations.revoke(cast.lead, assessment.pk, first.sha256, "Wrong one.", NOW)
    revocations.revoke(cast.reviewer, assessment.pk, second.sha256, "An incident.", NOW)
    assert (states(assessment), told(cast.lead, "An incident.")) == (["superseded", "revoked"], 1)
    change(cast, "pricing", DEARER, after(400))
    assert states(assessment) == ["superseded", "revoked"]


def test_revoking_takes_a_lead_or_reviewer_and_a_reason(cast):
    decision = decide(cast, now=NOW)
    for member in (cast.admin, cast.auditor, cast.outsider):
        with pytest.raises(PermissionDenied):
            revocations.revoke(member, decision.assessment_id, decision.sha256, "No.", NOW)
    with pytest.raises(UserError, match="Say why"):
        revocations.revoke(cast.lead, decision.assessment_id, decision.sha256, "", NOW)


def test_signing_a_challenger_leaves_the_incumbent_alone(cast):
    incumbent, challenger = decide(cast, now=NOW), decide(cast, now=NOW, model="other-2026-01-01")
    reopening.sweep(NOW)
    assert states(incumbent.assessment) == states(challenger.assessment) == ["in_force"]
