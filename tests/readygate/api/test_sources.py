from datetime import timedelta

import pytest
from django.utils import timezone

from boundary import files
from tests import building
from tests.calling import Caller, error_of
from tests.vendor import MODEL, pricing
from watches.polling import check

NEWER = "example-large-2026-11-20"


def completion(model):
    return {"id": "c-1", "model": model, "choices": [{"message": {"content": "A customer's address"}}], "usage": {}}


@pytest.fixture
def caller(cast):
    return Caller(cast.lead)


def gate_is_open(caller):
    return caller.send("gate", {"system": "support-agent", "model": MODEL, "tools": []}).json()["allowed"]


def test_a_pushed_file_shuts_the_gate_only_if_it_says_something_new(cast, caller):
    building.decide(cast)
    [source] = caller.get("sources", kind="pricing").json()["items"]
    path = f"sources/{source['id']}/versions"

    assert caller.upload(path, pricing(other=3)).json()["changed"] is False
    assert error_of(caller.upload(path, "Service unavailable", "prices.txt")) == (409, "refused")
    assert gate_is_open(caller)

    response = caller.upload(path, pricing(output=60))
    assert (response.status_code, response.json()["version"]) == (201, 2)
    assert not gate_is_open(caller)


def test_a_completion_from_another_snapshot_shuts_the_gate_and_only_its_model_is_kept(cast, caller):
    building.decide(cast)
    source, prices = (cast.team.sources.get(kind=kind) for kind in ("snapshot", "pricing"))
    path = f"sources/{source.pk}/snapshot"

    assert caller.send(path, completion(MODEL)).status_code == 200
    for reply in ({}, {"error": {"message": "Overloaded"}}, {"model": "a\0b"}, {"model": "\ud800"}, {"model": 4}):
        assert error_of(caller.send(path, reply)) == (409, "refused")
    assert error_of(caller.send(f"sources/{prices.pk}/snapshot", completion(NEWER))) == (409, "refused")
    assert gate_is_open(caller)

    assert [caller.send(path, reply).status_code for reply in (completion(NEWER), {"model": NEWER})] == [201, 200]
    assert not gate_is_open(caller)
    source.refresh_from_db()
    assert source.latest.facts.resolves_to == NEWER
    with files.open_stored(source.latest.raw_sha256) as kept:
        assert b"customer" not in kept.read()


def test_a_completion_overrules_a_watched_source_but_passes_for_no_read_of_it(cast, caller, vendor):
    earlier = timezone.now() - timedelta(minutes=5)
    source = building.pin(cast.lead, building.start(cast.lead), "snapshot", earlier, vendor)
    cast.team.sources.update(due_at=earlier + timedelta(hours=1))

    assert caller.send(f"sources/{source.pk}/snapshot", completion(MODEL)).json()["changed"] is False
    assert error_of(caller.upload(f"sources/{source.pk}/versions", completion(NEWER))) == (409, "refused")
    assert caller.send(f"sources/{source.pk}/snapshot", completion(NEWER)).status_code == 201

    source.refresh_from_db()
    assert (source.latest.number, source.latest.facts.resolves_to, source.read_at) == (2, NEWER, earlier)
    assert check(source.pk, timezone.now()) == "changed"
