from django.utils import timezone

from tests import building
from tests.assessments.gating import ask, renew
from tests.assessments.story import EIGHT_OF_NINE, states
from tests.calling import Caller


def post(cast, assessment, kind, body):
    return Caller(cast.lead, "write").upload(f"assessments/{assessment.pk}/evidence/{kind}", body)


def test_a_failed_drill_is_taken_during_a_review_and_shuts_the_gate(cast):
    assessment = building.decide(cast).assessment
    renew(cast, assessment, timezone.now())
    reply = post(cast, assessment, "drill", building.drill_file(timezone.now(), passed=False))
    assert (reply.status_code, reply.json()["decision_state"]) == (201, "reopened")
    assert [result["grade"] for result in reply.json()["results"]] == ["failing"]
    assert (states(assessment), "did not pass" in ask(cast, timezone.now())) == (["reopened", "draft"], True)


def test_a_result_needs_no_draft_and_starts_none(cast):
    assessment = building.decide(cast).assessment
    reply = post(cast, assessment, "benchmark", building.benchmark_file(timezone.now(), grid=EIGHT_OF_NINE))
    assert (reply.status_code, states(assessment)) == (201, ["in_force"])
    newest = Caller(cast.auditor, "read").get(f"assessments/{assessment.pk}/results").json()["items"][0]
    assert (newest["grade"], newest["figures"]) == ("short", "8 of 9 attempts passed")
