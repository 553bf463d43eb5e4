"""Faults that show only across several features, each cut down to its fewest steps."""

import json

import pytest

from assessments.models import Result
from assessments.services import bad_news, batches, results, review, revisions
from fieldkit.errors import UserError
from teams.models import Role
from tests import building
from tests.assessments.story import DEARER, EIGHT_OF_NINE, NOW, after, change, gaps, states


def record(cast, assessment, kind, body, now):
    building.attach(cast.lead, assessment, kind, body, now, f"{kind}.json")
    return Result.objects.latest("pk")


def set_aside(member, assessment, result, now):
    results.set_aside(member, assessment.pk, [result.pk], "The harness was broken.", now)


def submit_renewal(cast, assessment, now):
    revisions.start_revision(cast.lead, assessment.pk, now)
    building.confirm(cast.lead, assessment, now)
    return building.submit(cast.lead, assessment, now=now)


def test_setting_aside_a_result_that_was_signed_for_is_shown_and_bars_whoever_did_it(cast):
    both, assessment = cast.join("Both", Role.LEAD, Role.REVIEWER), building.build(cast.lead, NOW)
    short = record(cast, assessment, "benchmark", building.benchmark_file(NOW, grid=EIGHT_OF_NINE), NOW)
    building.sign(cast.reviewer, building.submit(cast.lead, assessment, "trial", NOW), NOW)

    set_aside(both, assessment, short, after(1))
    renewal = submit_renewal(cast, assessment, after(1))

    assert [news.text for news in renewal.frozen.bad_news] == [
        "8 of 9 attempts passed. Set aside by Both: The harness was broken."
    ]
    with pytest.raises(UserError, match="cannot approve"):
        building.sign(both, renewal, after(1))
    building.sign(cast.reviewer, renewal, after(1))
    assert submit_renewal(cast, assessment, after(2)).frozen.bad_news == []


def test_a_signature_does_not_cover_what_its_signer_set_aside_during_the_review(cast):
    both, assessment = cast.join("Both", Role.LEAD, Role.REVIEWER), building.build(cast.lead, NOW)
    first = building.submit(cast.lead, assessment, now=NOW)
    short = record(cast, assessment, "benchmark", building.benchmark_file(NOW, grid=EIGHT_OF_NINE), NOW)
    set_aside(both, assessment, short, NOW)
    review.approve(both, assessment.pk, first.sha256, [], NOW, review.bad_news_etag(bad_news.since_submission(first)))

    [news] = submit_renewal(cast, assessment, after(1)).frozen.bad_news

    assert "Set aside by Both" in news.text


def test_a_failing_run_that_a_reviewer_has_had_reopens_no_later_revision_when_it_is_sent_again(cast):
    assessment, failing = building.build(cast.lead, NOW), building.injection_file(NOW, successes=90, attempts=100)
    set_aside(cast.lead, assessment, record(cast, assessment, "injection", failing, NOW), NOW)
    for now in (after(1), after(2)):
        building.sign(cast.reviewer, submit_renewal(cast, assessment, now), now)

    record(cast, assessment, "injection", json.dumps(failing, indent=2), after(3))

    assert states(assessment) == ["superseded", "in_force"]


def test_a_run_confirmed_for_other_tools_counts_again_when_its_own_come_back(cast):
    assessment = building.build(cast.lead, NOW)
    record(cast, assessment, "benchmark", building.benchmark_file(NOW, grid=EIGHT_OF_NINE), NOW)

    for amount in (building.AMOUNT | {"maximum": 90_000}, building.AMOUNT):
        building.import_tools(cast.lead, assessment, building.tools_file(amount), after(1))
        for part, values in building.TOOLS["issue_refund"].items():
            building.edit_tool(cast.lead, assessment, "issue_refund", part, after(1), **values)
        building.confirm(cast.lead, assessment, after(1))

    assert gaps(assessment, after(1)) == {"pass_rate"}


def test_a_failing_run_behind_an_old_waiver_keeps_a_submission_out_of_batch_signing(cast):
    assessment = building.build(cast.lead, NOW, injection=building.injection_file(after(-1), successes=9, attempts=100))
    building.waive(cast.lead, assessment, "injection_rate", NOW)
    signed = building.sign(cast.reviewer, building.submit(cast.lead, assessment, now=NOW), NOW)
    record(cast, assessment, "injection", building.injection_file(NOW, successes=90, attempts=100), NOW)
    change(cast, "pricing", DEARER)

    renewal = submit_renewal(cast, assessment, NOW)

    obstacle = batches.obstacle_to_batch_signing(signed, renewal, cast.team.sources.get(kind="pricing"), [])
    assert obstacle == "A check that fails or is waived now rests on other evidence."


def test_a_signed_run_dated_after_its_arrival_does_not_outrank_a_failing_run_made_since(cast):
    assessment = building.decide(cast, now=NOW, injection=building.injection_file(after(minutes=4))).assessment

    failing = building.injection_file(after(minutes=1), successes=90, attempts=100)
    record(cast, assessment, "injection", failing, after(minutes=2))

    assert states(assessment) == ["reopened", "draft"]
