import os

import pytest
from django.utils import timezone

from ledger import keys
from ledger.models import Entry
from readygate.ops import shared_folder
from tests import building
from tests.stack import stack_only

pytestmark = stack_only


@pytest.fixture(autouse=True)
def folder(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path


def test_old_marks_are_tidied_away(folder):
    for _ in range(5):
        shared_folder.join()
        for mark in (folder / "marks").iterdir():
            os.utime(mark, (0, 0))
    assert len(list((folder / "marks").iterdir())) == 2
    assert shared_folder.check()


def test_a_lost_signing_key_is_replaced_only_when_asked_and_then_the_ledger_says_so(cast, folder):
    building.decide(cast, now=timezone.now())
    (folder / keys.FILE).unlink()
    with pytest.raises(shared_folder.SharedFolderError, match="key that sealed"):
        shared_folder.join()
    shared_folder.adopt()
    shared_folder.join()
    assert Entry.objects.filter(team_id=cast.team.pk, action="key.rotated").count() == 1
