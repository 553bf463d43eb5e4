from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.services import reopening
from tests import building
from tests.assessments.story import publish
from tests.calling import Caller, error_of
from tests.vendor import MODEL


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


def test_a_decision_gives_its_models_retirement_date(cast):
    assessment, day = building.build(cast.lead), timezone.now().date() + timedelta(20)
    publish(cast, "snapshot", {"data": [{"id": MODEL, "shutdown_date": day.isoformat()}]}, timezone.now())
    reopening.sweep(timezone.now())
    building.confirm(cast.lead, assessment)
    building.sign(cast.reviewer, building.submit(cast.lead, assessment))
    [decision] = Caller(cast.lead).get("decisions").json()["items"]
    assert (decision["retires_on"], decision["valid_until"]) == (str(day), str(day - timedelta(1)))
