import pytest

from tests import building
from tests.assessments.gating import ask
from tests.assessments.story import NOW, change
from tests.vendor import MODEL


def listed_with(**fields):
    return {"data": [{"id": MODEL, **fields}]}


@pytest.mark.parametrize(
    "fields", [{"lifecycle": "retired"}, {"status": "Inactive"}, {"modelLifecycle": {"status": "RETIRED"}}]
)
def test_confirming_does_not_clear_a_model_that_its_vendor_lists_as_retired(cast, fields):
    assessment = building.decide(cast, now=NOW).assessment
    change(cast, "snapshot", listed_with(**fields))
    building.confirm(cast.lead, assessment, NOW)
    assert ask(cast) != "yes"
    assert building.verdict(assessment, NOW).ceiling == "wait"


@pytest.mark.parametrize("fields", [{"lifecycle": "deprecated"}, {"fine_tuning_status": "inactive"}])
def test_a_model_that_still_serves_can_be_confirmed(cast, fields):
    assessment = building.decide(cast, now=NOW).assessment
    change(cast, "snapshot", listed_with(**fields))
    building.confirm(cast.lead, assessment, NOW)
    assert building.verdict(assessment, NOW).ceiling == "deploy"
