import os

import pytest

from ledger import chain
from teams.models import Team


@pytest.fixture(params=range(int(os.environ.get("RESILIENCE_ROUNDS", 3))))
def seed(request, cast, caplog):
    yield request.param
    assert [chain.verify_chain(team.pk).fault for team in Team.objects.all()] == ["", ""]
    assert [record.message for record in caplog.get_records("call") if record.levelname == "ERROR"] == []
