"""Saving an answer without JavaScript."""

from assessments.services.conflicts import etag
from tests import building
from tests.assessments.views.pages import hidden, text
from tests.building import fresh


def test_a_refused_answer_names_the_cause_and_keeps_the_text(cast, lead):
    url = f"{building.start(cast.lead).get_absolute_url()}answers/cost_limit/"
    response = lead.post(url, {"value": "1,50", "seen": etag("")})
    assert response.status_code == 400
    assert "could be read two ways" in text(response)
    assert "What you entered 1,50" in text(response)


def test_a_stale_save_can_be_insisted_on(cast, lead):
    assessment = building.start(cast.lead)
    building.answer(cast.join("Other", "lead"), assessment, "fallback", "theirs")
    url, mine = f"{assessment.get_absolute_url()}answers/fallback/", {"value": "mine", "seen": etag("")}
    conflict = lead.post(url, mine)
    assert conflict.status_code == 409
    lead.post(url, mine | {"over": hidden(conflict, "over")})
    assert fresh(assessment).working.content.answer("fallback") == "mine"
