"""The batch page keeps what was entered, and acts on nothing else."""

import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.services import confirmations, review, submissions
from fieldkit.errors import UserError
from tests import building
from tests.assessments.test_batches import reopened, states  # noqa: F401
from tests.assessments.views.pages import count_queries, words
from tests.building import fresh
from tests.vendor import Reply
from watches.polling import check


@pytest.fixture
def made(reopened):  # noqa: F811
    return reopened[0]


@pytest.fixture
def url(reopened):  # noqa: F811
    return reopened[1]


@pytest.fixture
def reviewer(cast, client_of, lead, url):
    """One who has accepted no waiver before, once the lead has submitted all that can be."""
    send(lead, lead.get(url), reason="Harmless.")
    return client_of(cast.join("New to it", "reviewer"))


def send(client, page, untick=(), **typed):
    """Post the page's first form as it is filled in, but for the ticks of some assessments."""
    posted = {}
    for field in LexborHTMLParser(page.text).css_first("main form").css("input[type=hidden], input[checked]"):
        name, value = field.attributes["name"], field.attributes["value"]
        if name != "ticked" or int(value.partition(":")[0]) not in [assessment.pk for assessment in untick]:
            posted.setdefault(name, []).append(value)
    return client.post(page.wsgi_request.get_full_path(), posted | typed, follow=True)


def ticked(page, made):
    values = [field.attributes["value"] for field in LexborHTMLParser(page.text).css("[name=ticked][checked]")]
    return [name for name, one in made.items() if any(value.startswith(f"{one.pk}:") for value in values)]


def test_a_retry_after_a_mistyped_password_signs_just_what_was_ticked(cast, reviewer, made, url):
    accepted = {f"accept-{made['Waived'].pk}": "delimited"}
    refused = send(reviewer, reviewer.get(url), [made["B"]], password="wrong", **accepted)
    send(reviewer, refused, password=cast.password)
    assert states(made) == {"A": "in_force", "B": "in_review", "Waived": "in_force", "Dear": "draft"}


def test_a_refusal_of_one_decision_does_not_tick_another_again(cast, reviewer, made, url):
    page = send(reviewer, reviewer.get(url), [made["B"]], password=cast.password)
    assert ("Made 1 signature" in page.text, ticked(page, made)) == (True, ["Waived"])


def test_what_was_left_out_is_still_unticked_after_the_rest_is_signed(cast, reviewer, made, url):
    page = send(reviewer, reviewer.get(url), [made["B"], made["Waived"]], password=cast.password)
    assert (states(made)["A"], ticked(page, made)) == ("in_force", [])


def test_a_tick_does_not_pass_to_a_later_submission(cast, reviewer, made, url):
    page = reviewer.get(url)
    submissions.withdraw(cast.lead, made["A"].pk, fresh(made["A"]).working.sha256, timezone.now())
    building.submit(cast.lead, made["A"])
    assert ticked(send(reviewer, page, password="wrong"), made) == ["B", "Waived"]


def test_signing_nothing_is_not_reported_as_a_success(cast, reviewer, made, url):
    page = send(reviewer, reviewer.get(url), [made["A"], made["B"]], password=cast.password)
    assert ("was not signed" in page.text, "Made 0" in page.text, "banner success" in page.text) == (True, False, False)


def test_a_leads_ticks_and_reason_outlast_a_refusal(cast, lead, made, url):
    page = lead.get(url)
    building.answer(cast.lead, made["A"], "fallback", "example-small")
    refused = send(lead, page, [made["B"], made["Waived"]], reason="Within our limits.")
    assert (ticked(refused, made), "banner success" in refused.text) == ([], False)
    assert 'value="Within our limits."' in refused.text


def test_a_second_confirmations_reason_is_the_one_that_is_submitted(cast, lead, made, url):
    send(lead, lead.get(url), [made["B"], made["Waived"]], reason="First reason.")
    submissions.withdraw(cast.lead, made["A"].pk, fresh(made["A"]).working.sha256, timezone.now())
    seen = submissions.content_etag(building.situation(made["A"]))
    lead.post(url, {"ticked": f"{made['A'].pk}:{seen}", "reason": "Second reason."})
    assert {item.reason for item in fresh(made["A"]).working.frozen.content.confirmed.values()} == {"Second reason."}


def test_a_lead_who_confirms_second_is_told_that_their_reason_was_not_saved(cast, made):
    situation = building.situation(made["A"])
    stale, seen = confirmations.stale_requirements(situation), confirmations.staleness_etag(situation)
    building.confirm(cast.lead, made["A"])
    with pytest.raises(UserError, match="Your reason was not saved"):
        confirmations.confirm(cast.lead, made["A"].pk, stale, "Another reason.", seen, timezone.now())


def test_a_rejection_is_shown_to_the_lead_and_keeps_a_second_reviewer_from_batch_signing(
    cast, lead, reviewer, made, url
):
    review.reject(cast.reviewer, made["A"].pk, fresh(made["A"]).working.sha256, "Too dear.", timezone.now())
    page = lead.get(url)
    assert ("Rejected by Reviewer: Too dear." in words(page), ticked(page, made)) == (True, [])
    building.submit(cast.lead, made["A"])
    page = reviewer.get(url)
    assert ("Rejected by Reviewer: Too dear." in words(page), ticked(page, made)) == (True, ["B", "Waived"])


def test_a_batch_signer_is_warned_of_a_pinned_source_that_answers_404(cast, reviewer, vendor, url):
    vendor.serve("/system-card.html", Reply("Gone", status=404))
    check(cast.team.sources.get(kind="system-card").pk, timezone.now())
    shown = words(reviewer.get(url), "main form li")
    assert ("System card may have changed unseen." in shown, "404" in shown) == (True, True)


def test_a_batch_signer_sees_whatever_else_differs(cast, lead, client_of, url):
    cast.team.quorum = 2
    cast.team.save()
    send(lead, lead.get(url), reason="Harmless.")
    assert words(client_of(cast.reviewer).get(url), ".differences") == "Signatures needed was 1 now 2"


def test_more_submissions_take_no_more_queries(cast, lead, client_of, made, url):
    counts, reviewer = set(), client_of(cast.reviewer)
    for names in (["Waived"], ["A", "B"]):
        for name in names:
            seen = submissions.content_etag(building.situation(made[name]))
            lead.post(url, {"ticked": f"{made[name].pk}:{seen}", "reason": "Harmless."})
        counts.add(count_queries(reviewer, url))
    assert (len(counts), list(states(made).values()).count("in_review")) == (1, 3)


def test_a_second_leads_reason_is_shown_when_no_draft_is_left(cast, client_of, lead, url):
    second = client_of(cast.join("Second", "lead"))
    page = second.get(url)
    send(lead, lead.get(url), reason="Harmless.")
    assert "Still within the limit." in words(send(second, page, reason="Still within the limit."), "#entered")
