import pytest
from django.utils import timezone

from evidence import pending_uploads
from evidence.models import Evidence, PendingUpload
from ledger.models import Entry
from tests import building
from tests.calling import Caller, error_of

KEY = "sk-" + "Qm7vXp2LzR9tKw4NbY6cJd8H" * 2


@pytest.fixture
def draft(cast):
    return building.start(cast.lead)


@pytest.fixture
def caller(cast):
    return Caller(cast.lead, "write")


def listed(caller, draft):
    found = caller.get(f"assessments/{draft.pk}/evidence").json()
    return [item["question"] for item in found["attached"]], [item["state"] for item in found["waiting"]]


def large(report):
    return report + " " * pending_uploads.LARGE_BYTES


def test_a_file_is_read_and_attached_once_however_often_it_is_sent(cast, caller):
    draft, drill = building.build(cast.lead, drill=None), building.drill_file(timezone.now())
    for _ in range(2):
        response = caller.upload(f"assessments/{draft.pk}/evidence/drill", drill)
        assert (response.status_code, response.json()["ceiling"]) == (201, "deploy")
    assert "recovered in 42 s" in response.json()["summary"]
    assert listed(caller, draft)[0].count("drill") == 1


def test_tools_merge_into_the_inventory_unless_told_to_replace_it(caller, draft):
    def names_after(name, query=""):
        caller.upload(f"assessments/{draft.pk}/evidence/tools{query}", building.tools_file(names=[name]))
        return [tool.name for tool in building.fresh(draft).working.content.tools]

    assert names_after("one") == ["one"]
    assert names_after("two") == ["one", "two"]
    assert names_after("two", "?replace=true") == ["two"]


def test_a_file_with_nowhere_to_go_is_not_kept(caller, draft, settings):
    path, report = f"assessments/{draft.pk}/evidence", building.junit("test_one")
    assert error_of(caller.upload(f"{path}/nonsense", report)) == (404, "not_found")
    assert "takes an answer" in caller.upload(f"{path}/fallback", report).json()["detail"]
    assert "empty" in caller.upload(f"{path}/closed_set", "").json()["detail"]
    assert error_of(caller.send(f"{path}/closed_set", {"file": report})) == (422, "invalid")
    settings.MAX_EVIDENCE_BYTES = 10
    assert "over the limit" in caller.upload(f"{path}/closed_set", report).json()["detail"]
    assert not Evidence.objects.exists()
    assert not PendingUpload.objects.exists()


def test_a_large_file_does_not_count_until_the_worker_has_read_it(caller, draft):
    for question in ("closed_set", "drill"):
        response = caller.upload(f"assessments/{draft.pk}/evidence/{question}", large(building.junit("t")), "big.xml")
        assert (response.status_code, response.json()["state"]) == (202, "reading")
    assert listed(caller, draft) == ([], ["reading", "reading"])

    pending_uploads.read_waiting(timezone.now)

    assert listed(caller, draft) == (["closed_set"], ["refused"])
    assert "not a drill result" in caller.get(response.json()["status_url"]).json()["waiting"][0]["detail"]


def test_a_file_that_seems_to_hold_a_key_is_held_back_and_the_key_is_not_repeated(caller, draft):
    response = caller.upload(f"assessments/{draft.pk}/evidence/closed_set", f"key = {KEY}", "log.txt")
    assert error_of(response) == (409, "held_back")
    assert listed(caller, draft) == ([], ["held_back"])
    assert KEY[10:] not in response.text + caller.get(f"assessments/{draft.pk}/evidence").text
    assert not Evidence.objects.exists()


def test_replacing_says_how_many_tools_went_and_needs_a_whole_list(caller, draft):
    path = f"assessments/{draft.pk}/evidence/tools?replace=true"
    caller.upload(path, building.tools_file(names=["one", "two", "three"]))
    page = {"tools": [{"name": "one", "inputSchema": {"type": "object"}}]}

    assert "part of a longer list" in caller.upload(path, page | {"nextCursor": "2"}).json()["detail"]
    assert len(building.fresh(draft).working.content.tools) == 3

    assert caller.upload(path, page).json()["removed"] == 2
    assert Entry.objects.filter(summary__endswith="1 changed and 2 removed").count() == 1


@pytest.mark.parametrize(
    ("rows", "to_do"),
    [
        ("MODEL,2026-01-05", ""),
        ("MODEL,", "A lead must still say when it was run"),
        (",", "A lead must still say whether its unnamed model is MODEL and say when it was run"),
        ("MODEL,2026-01-05\na,yes,other,2026-01-05", "A lead must still choose one of its 2 runs"),
    ],
)
def test_a_run_that_needs_a_model_or_a_date_says_so(caller, draft, rows, to_do):
    path, table = f"assessments/{draft.pk}/evidence", f"task,passed,model,date\na,yes,{rows}"
    message = caller.upload(f"{path}/benchmark", table.replace("MODEL", draft.model), "runs.csv").json()["to_do"]
    assert message.partition(", at ")[0] == to_do.replace("MODEL", draft.model)
    assert caller.get(path).json()["attached"][0]["to_do"] == message
