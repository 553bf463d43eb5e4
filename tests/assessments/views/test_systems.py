"""A system's page."""

from django.urls import reverse

from tests import building
from tests.assessments.views.pages import count_queries, text
from tests.building import MODEL


def test_a_systems_models_stand_side_by_side_newest_first(cast, lead, draft):
    building.start(cast.lead, model="example-small-2026-05-01")
    assert f"example-small-2026-05-01 {MODEL}" in text(lead.get(reverse("system", args=[draft.system_id])))


def test_more_models_take_no_more_queries(cast, lead, draft):
    url = reverse("system", args=[draft.system_id])
    few = count_queries(lead, url)
    for number in range(4):
        building.start(cast.lead, model=f"model-{number}")
    assert count_queries(lead, url) <= few
