from datetime import timedelta

import pytest

from tests import building
from tests.calling import Caller, error_of


@pytest.mark.parametrize("path", ["decisions", "assessments", "sources", "assessments/{}/results"])
def test_an_unknown_filter_is_refused_by_name(cast, path):
    response = Caller(cast.lead).get(path.format(building.start(cast.lead).pk), sytem="support-agent")
    assert error_of(response) == (422, "invalid")
    assert response.json()["detail"].startswith("sytem: There is no such filter")


def test_decisions_are_filtered_by_their_last_day(cast):
    sooner, later = building.decide(cast, days=10), building.decide(cast, days=20, system="Another")
    found = [
        [item["id"] for item in Caller(cast.lead).get("decisions", valid_before=day.isoformat()).json()["items"]]
        for day in (sooner.valid_until, later.valid_until, later.valid_until + timedelta(1))
    ]
    assert found == [[], [sooner.pk], [later.pk, sooner.pk]]
