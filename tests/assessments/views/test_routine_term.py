"""Choosing on the submit page whether prompt edits hold without a new signature."""

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.services import revisions
from tests import building
from tests.assessments.views.pages import press, words
from tests.building import PROMPTS, fresh

HOLD = "Prompt edits hold without a new signature, if each passes a new benchmark and injection run."


def submit(client, assessment, **changes):
    page = client.get(reverse("submit", args=[assessment.pk]))
    dates = dict.fromkeys(["review_date", "revisit_date"], page.context["form"]["review_date"].value())
    return press(client, page, "form.proposal", rationale="It passed.", **dates, **changes)


def test_the_term_must_be_chosen_the_first_time(cast, lead):
    draft = building.build(cast.lead, prompts=PROMPTS)
    refused = words(submit(lead, draft), "form.proposal")
    assert "Say whether prompt edits hold without a new signature." in refused
    assert HOLD in refused
    assert fresh(draft).working_state == "draft"


@pytest.mark.parametrize(("choice", "stated"), [("True", HOLD), ("False", "Each prompt edit needs a new signature.")])
def test_the_review_page_states_the_chosen_term(cast, lead, choice, stated):
    assert stated in words(submit(lead, building.build(cast.lead, prompts=PROMPTS), routine=choice), ".facts")


@pytest.mark.parametrize("routine", [True, False])
def test_a_later_revision_repeats_the_last_choice(cast, lead, routine):
    assessment = building.decide(cast, prompts=PROMPTS, routine=routine).assessment
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    submit(lead, assessment)
    assert fresh(assessment).working.frozen.proposal.routine is routine


def test_a_wait_needs_no_choice(cast, lead):
    draft = building.build(cast.lead, prompts=PROMPTS)
    submit(lead, draft, outcome="wait", awaited="A budget")
    assert fresh(draft).working_state == "in_review"


def test_the_term_is_not_offered_without_pinned_prompts(cast, lead):
    assert "routine" not in lead.get(reverse("submit", args=[building.build(cast.lead).pk])).context["form"].fields
