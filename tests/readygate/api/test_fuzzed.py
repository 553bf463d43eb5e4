"""Requests that schemathesis draws from the OpenAPI document, fitting it and not, find no server error."""

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from django.utils import timezone
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from assessments.services import revisions
from tests import building
from tests.calling import secret_of

pytestmark = pytest.mark.slow

EXAMPLES = 10  # for each operation, of requests that fit and of those that do not


@pytest.fixture
def app():
    """Django as a web server calls it, but within the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_no_request_is_a_server_error(cast, app):
    decision = building.decide(cast)
    revisions.start_revision(cast.lead, decision.assessment_id, timezone.now())
    headers = {"Authorization": f"Bearer {secret_of(cast.lead)}"}
    ids = {
        "decisions": decision.pk,
        "assessments": decision.assessment_id,
        "sources": decision.frozen.content.pins["snapshot"].source,
    }
    statuses = set()

    def fuzz(operation, mode):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode), st.sampled_from([True, True, False]))
        def send(case, real):
            if real:  # or nearly every request would end at a 404
                known = {"question": "cost_limit", "slot": "closed_set"}
                own = ids.get(operation.path.split("/")[3])
                case.path_parameters = {name: known.get(name, own) for name in case.path_parameters}
            response = case.call(headers=headers)
            assert response.status_code < 500, case.as_curl_command()
            statuses.add(response.status_code)

        send()

    for found in schemathesis.openapi.from_wsgi("/api/v1/openapi.json", app).get_all_operations():
        for mode in schemathesis.GenerationMode:
            fuzz(found.ok(), mode)
    assert statuses >= {200, 201, 404, 409, 422}
