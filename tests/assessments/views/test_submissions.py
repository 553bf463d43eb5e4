"""The page on which a lead submits."""

from datetime import timedelta

from django.utils import timezone

from assessments.services import review
from teams import invitations, membership
from tests import building
from tests.assessments.views.pages import hidden, text
from tests.building import fresh


def test_a_proposal_above_the_ceiling_or_without_its_terms_keeps_the_form(cast, lead):
    assessment = building.start(cast.lead)
    url, soon = f"{assessment.get_absolute_url()}submit/", timezone.now().date() + timedelta(9)
    posted = {
        "seen": hidden(lead.get(url), "seen"),
        "rationale": "Too early",
        "review_date": soon,
        "revisit_date": soon,
    }
    assert "The evidence allows Wait at most" in text(lead.post(url, posted | {"outcome": "deploy"}))
    refused = lead.post(url, posted | {"outcome": "wait"})
    assert "What is awaited : A Wait needs this" in text(refused)
    assert "Too early" in refused.text
    lead.post(url, posted | {"outcome": "wait", "awaited": "A drill"})
    assert fresh(assessment).working_state == "in_review"


def test_a_resubmission_shows_why_it_came_back(cast, client_of):
    draft = building.build(cast.lead)
    review.reject(cast.reviewer, draft.pk, building.submit(cast.lead, draft).sha256, "Name an owner.", timezone.now())
    assert "Name an owner." in client_of(cast.lead).get(f"{draft.get_absolute_url()}submit/").text
    assert "Name an owner." in client_of(cast.reviewer).get(building.submit(cast.lead, draft).get_absolute_url()).text


def test_a_lone_lead_hears_that_an_invited_reviewer_has_not_joined(cast, client_of):
    membership.deactivate(cast.admin, cast.reviewer, timezone.now())
    invitations.invite(cast.admin, "late@example.com", ["reviewer"], timezone.now())
    draft, client = building.build(cast.lead), client_of(cast.lead)
    assert "yet to join: late@example.com" in client.get(f"{draft.get_absolute_url()}submit/").text
    assert "yet to join: late@example.com" in client.get(building.submit(cast.lead, draft).get_absolute_url()).text
