"""What a revision's page says of earlier revisions and submissions, of its sources, and of how it stands."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.models import ReturnedSubmission
from assessments.services import pins, review, revisions, revocations, submissions
from tests import building
from tests.assessments import pushing, story
from tests.assessments.views.pages import count_queries, words
from tests.building import fresh
from tests.vendor import Reply, pricing
from watches.polling import check


@pytest.fixture
def reviewer(cast, client_of):
    return client_of(cast.reviewer)


def revise(cast, signed):
    revisions.start_revision(cast.lead, signed.assessment_id, timezone.now())
    return signed.assessment


def reject(cast, revision):
    review.reject(cast.reviewer, revision.assessment_id, revision.sha256, "Too dear.", timezone.now())
    return ReturnedSubmission.objects.get(sha256=revision.sha256)


def link(page, text):
    return next(a.attributes["href"] for a in LexborHTMLParser(page.text).css("main a") if text in a.text())


@pytest.fixture
def rejected(cast):
    assessment = building.build(cast.lead, prompts={"a.md": "Be brief."})
    building.answer(cast.lead, assessment, "cost_limit", "1.20")
    submission = reject(cast, building.submit(cast.lead, assessment))
    building.answer(cast.lead, assessment, "cost_limit", "50")
    return submission


def test_a_released_tool_and_a_later_review_date_are_differences(cast, reviewer):
    assessment = revise(cast, building.decide(cast, "contain", days=20))
    shown = words(reviewer.get(building.submit(cast.lead, assessment, days=170).get_absolute_url()), "#differences")
    assert "Wider issue_refund: released was withheld by choice now allowed" in shown
    assert ("(20 days from its submission)" in shown, "(170 days from its submission)" in shown) == (True, True)
    assert "are the same" not in shown


def test_a_revision_that_changes_nothing_says_so(cast, reviewer):
    revision = building.submit(cast.lead, revise(cast, building.decide(cast)))
    assert "are the same" in words(reviewer.get(revision.get_absolute_url()), "#differences")


def test_a_draft_is_not_said_to_differ_in_terms_that_it_has_yet_to_propose(cast, lead):
    assessment = revise(cast, building.decide(cast, "contain"))
    shown = words(lead.get(reverse("submit", args=[assessment.pk])), "#differences")
    assert "The answers, prompts, tools, evidence and pins are the same." in shown


def test_lead_and_reviewer_see_what_changed_since_a_rejection(cast, lead, reviewer, rejected):
    assessment = rejected.revision.assessment
    draft_page = lead.get(reverse("submit", args=[assessment.pk]))
    review_page = reviewer.get(building.submit(cast.lead, assessment).get_absolute_url())
    assert [words(page, "#since-rejection ins") for page in (draft_page, review_page)] == ["$50.00", "$50.00"]


def test_a_withdrawal_does_not_hide_what_changed_since_the_rejection(cast, reviewer, rejected):
    assessment = rejected.revision.assessment
    submissions.withdraw(cast.lead, assessment.pk, building.submit(cast.lead, assessment).sha256, timezone.now())
    page = reviewer.get(building.submit(cast.lead, assessment).get_absolute_url())
    assert words(page, "#since-rejection ins") == "$50.00"


def test_an_independent_signature_ends_the_comparison_with_a_rejection(cast, reviewer, rejected):
    signed = building.sign(cast.reviewer, building.submit(cast.lead, rejected.revision.assessment))
    assert (
        "since-rejection" not in reviewer.get(building.submit(cast.lead, revise(cast, signed)).get_absolute_url()).text
    )


def test_a_prompts_whole_diff_since_a_rejection_can_be_reached(cast, reviewer, rejected):
    assessment = rejected.revision.assessment
    building.pin_prompts(cast.lead, assessment, {"a.md": "Be bold."})
    building.confirm(cast.lead, assessment)
    page = reviewer.get(building.submit(cast.lead, assessment).get_absolute_url())
    assert words(reviewer.get(link(page, "a.md")), ".diff .removed .written") == "Be brief ."


def test_the_ledger_links_a_rejected_submission_to_that_very_submission(cast, reviewer, rejected):
    building.sign(cast.reviewer, building.submit(cast.lead, rejected.revision.assessment))
    links = [a.attributes["href"] for a in LexborHTMLParser(reviewer.get(reverse("ledger")).text).css("main a")]
    assert links.count(rejected.get_absolute_url()) == 2  # its submission and its rejection
    page = reviewer.get(rejected.get_absolute_url())
    assert "Rejected by Reviewer: Too dear." in words(page, "#standing")
    assert (rejected.sha256 in page.text, "$1.20" in page.text, 'id="sign"' in page.text) == (
        True,
        True,
        False,
    )


def test_a_rejected_submission_keeps_its_own_prompts(cast, reviewer, rejected):
    building.pin_prompts(cast.lead, rejected.revision.assessment, {"a.md": "Be bold."})
    assert words(reviewer.get(link(reviewer.get(rejected.get_absolute_url()), "a.md")), "pre") == "Be brief."


def test_a_submission_that_was_not_kept_is_not_passed_off_as_a_later_one(cast, reviewer):
    page = reviewer.get(building.decide(cast).get_absolute_url(), {"submission": "0" * 64}, follow=True)
    assert "Readygate has no copy of that submission" in page.text


def test_more_returned_submissions_take_no_more_queries(cast, reviewer, rejected):
    counts = set()
    for _ in range(3):
        revision = building.submit(cast.lead, rejected.revision.assessment)
        counts.add(count_queries(reviewer, revision.get_absolute_url()))
        reject(cast, revision)
    assert len(counts) == 1


def test_a_replaced_source_is_shown_with_its_prices(cast, reviewer):
    assessment, now = revise(cast, building.decide(cast)), timezone.now()
    file = building.as_file(pricing(output=60))
    other = building.add_upload(cast.lead, "pricing", "Reseller", "reseller.json", file, assessment.model, now)
    pins.pin_source(cast.lead, assessment.pk, other, now)
    building.confirm(cast.lead, assessment)
    page = reviewer.get(building.submit(cast.lead, assessment).get_absolute_url())
    assert "Output 50.00 60.00 +20%" in words(page, "#differences table")


def test_a_signer_is_warned_of_a_pinned_source_that_answers_404(cast, reviewer, vendor):
    revision = building.submit(cast.lead, building.build(cast.lead, vendor=vendor))
    assert "cannot be read" not in words(reviewer.get(revision.get_absolute_url()), "#sign")
    vendor.serve("/pricing.json", Reply("Gone", status=404))
    check(revision.content.pins["pricing"].source, timezone.now())
    page = reviewer.get(revision.get_absolute_url())
    assert "404" in words(page, ".banner.warning")
    assert "1 pinned source cannot be read" in words(page, "#sign")


def test_a_signed_revision_shows_its_own_answers_and_not_the_drafts(cast, reviewer):
    signed = building.decide(cast)
    building.answer(cast.lead, revise(cast, signed), "rollback_owner", "Nobody yet")
    shown = words(reviewer.get(signed.get_absolute_url()))
    assert ("The on-call engineer" in shown, "Nobody yet" in shown, "Answers and comments" in shown) == (
        True,
        False,
        False,
    )


def standing(client, signed):
    return words(client.get(signed.get_absolute_url()), "#standing")


def test_the_page_that_a_record_links_to_says_that_it_is_in_force(cast, reviewer):
    shown = standing(reviewer, building.decide(cast))
    assert (shown.startswith("In force Deploy until"), "Gate: open" in shown) == (True, True)


def test_the_page_that_a_record_links_to_does_not_wait_for_the_worker(cast, reviewer):
    signed = building.decide(cast)
    story.publish(cast, "pricing", story.DEARER, timezone.now())
    shown = standing(reviewer, signed)
    assert (shown.startswith("Re-opened"), "The pricing changed" in shown, "Gate: closed" in shown) == (True,) * 3


def test_the_page_that_a_record_links_to_says_that_it_is_paused(cast, reviewer, vendor):
    signed = building.decide(cast, vendor=vendor)
    cast.team.sources.update(read_at=timezone.now() - timedelta(4))
    assert standing(reviewer, signed).startswith("Paused")


def test_the_page_that_a_record_links_to_says_why_it_was_revoked(cast, reviewer):
    signed = building.decide(cast)
    revocations.revoke(cast.reviewer, signed.assessment_id, signed.sha256, "It leaked data.", timezone.now())
    shown = standing(reviewer, signed)
    assert (shown.startswith("Revoked"), "It leaked data." in shown) == (True, True)


def test_the_page_that_a_record_links_to_says_that_it_was_superseded(cast, reviewer):
    signed = building.decide(cast)
    building.sign(cast.reviewer, building.submit(cast.lead, revise(cast, signed)))
    assert standing(reviewer, signed).startswith("Superseded")
    assert standing(reviewer, fresh(signed.assessment).decision).startswith("In force")


def test_the_tick_that_keeps_earlier_builds_names_them(cast, reviewer):
    signed = building.decide(cast, now=timezone.now() - timedelta(hours=1), prompts=pushing.A, routine=True)
    for texts, tools in ((pushing.B, building.tools_file()), (pushing.B, pushing.reworded())):
        now = timezone.now()
        pushing.push_one(cast, texts, [building.benchmark_file(now), building.injection_file(now)], now, tools=tools)
    pushing.confirm_tools(cast, signed.assessment, timezone.now())
    building.confirm(cast.lead, signed.assessment)
    shown = words(reviewer.get(building.submit(cast.lead, signed.assessment).get_absolute_url()), "#kept-builds")
    assert "signed in revision 1. Prompts that differ: prompts/worker.md" in shown
    assert f"{signed.covered_builds.get().build_id[:12]} , admitted under revision 1. Only its tools differ." in shown


def test_the_reason_for_a_rejection_that_comes_too_late_is_given_back(cast, reviewer):
    revision = building.submit(cast.lead, building.build(cast.lead))
    submissions.withdraw(cast.lead, revision.assessment_id, revision.sha256, timezone.now())
    posted = {"sha256": revision.sha256, "reason": "The drill is too old."}
    page = reviewer.post(reverse("reject", args=[revision.assessment_id]), posted, follow=True)
    assert "The drill is too old." in page.text
