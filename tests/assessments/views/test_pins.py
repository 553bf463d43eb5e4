"""Choosing a source to pin."""

from tests import building
from tests.assessments.views.pages import text
from tests.building import fresh


def test_another_model_reuses_the_teams_addresses(cast, lead, vendor):
    first = building.build(cast.lead, vendor=vendor)
    second = building.start(cast.lead, model="example-small-2026-05-01")
    url = f"{second.get_absolute_url()}pins/pricing/"
    assert "Use this address" in text(lead.get(url))
    lead.post(url, {"source": first.working.content.pins["pricing"].source})
    assert fresh(second).working.content.prices == {"input": 2}
