import pytest

from fieldkit.errors import UserError
from ledger.models import Entry
from tests import building
from tests.calling import Caller, error_of


def test_an_assessment_is_started_for_a_new_system_or_for_one_named_by_its_slug(cast):
    caller = Caller(cast.lead)
    first = caller.send("assessments", {"system": "Support agent", "model": "one"}).json()
    second = caller.send("assessments", {"system": first["system"], "model": "two"}).json()

    assert (first["ceiling"], first["working_state"], first["decision"]) == ("wait", "draft", None)
    assert [requirement["number"] for requirement in first["requirements"]] == list(range(1, 11))
    assert (second["system"], second["system_name"]) == ("support-agent", "Support agent")
    assert error_of(caller.send("assessments", {"system": "support-agent", "model": "two"})) == (409, "refused")
    assert [item["id"] for item in caller.get("assessments", model="two").json()["items"]] == [second["id"]]


def test_an_assessment_shows_its_gaps_with_their_remedies(cast):
    assessment = building.build(cast.lead, tools=building.tools_file(amount={"type": "integer"}))
    shown = Caller(cast.auditor).get(f"assessments/{assessment.pk}").json()
    [unmet] = [requirement for requirement in shown["requirements"] if not requirement["met"]]
    [gap] = [check for check in unmet["checks"] if check["status"] == "fail"]
    assert (shown["ceiling"], shown["withheld"], unmet["number"]) == ("contain", ["issue_refund"], 4)
    assert "issue_refund" in gap["remedy"]


def test_an_answer_replaces_only_one_that_was_seen_unless_told_to_overwrite(cast):
    assessment, caller = building.start(cast.lead), Caller(cast.lead)

    def put(question="fallback", **body):
        return caller.send(f"assessments/{assessment.pk}/answers/{question}", body, "PUT")

    seen = put(value="off").json()["question"]["seen"]
    assert put(value="off").status_code == 200  # so a retry is safe
    assert error_of(put(value="small")) == (409, "conflict")
    assert put(value="small", seen=seen).json()["question"]["value"] == "small"
    assert "“small”" in put(value="large", seen=seen).json()["detail"]
    assert put(value="large", overwrite=True).status_code == 200
    assert building.fresh(assessment).working.content.answer("fallback") == "large"
    assert error_of(put("access", value="perhaps")) == (409, "refused")
    assert error_of(put("nonsense", value="yes")) == (404, "not_found")


def test_a_signed_revision_changes_only_through_a_new_one_which_the_tokens_maker_cannot_approve(cast):
    assessment, both = building.decide(cast).assessment, cast.join("Both", "lead", "reviewer")
    caller, path = Caller(both), f"assessments/{assessment.pk}"
    answer = (f"{path}/answers/rollback_owner", {"value": "The platform team", "overwrite": True}, "PUT")
    assert "Start a new revision" in caller.send(*answer).json()["detail"]

    started = caller.send(f"{path}/revisions").json()
    assert (started["revision"], started["decision_state"]) == (2, "in_force")
    assert caller.send(*answer).json()["ceiling"] == "deploy"

    assert Entry.objects.latest("pk").actor == "Both <both@example.com> by the token “Pipeline”"
    revision = building.submit(cast.lead, assessment)
    with pytest.raises(UserError):
        building.sign(both, revision)
    assert building.sign(cast.reviewer, revision).state == "in_force"
