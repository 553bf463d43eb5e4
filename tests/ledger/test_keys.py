import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from fieldkit import seals
from ledger import keys
from ledger.models import Entry
from tests import building


@pytest.fixture
def key_file(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path / keys.FILE


@pytest.mark.slow
def test_processes_that_start_together_share_one_key_that_only_its_owner_can_read(key_file):
    script = (
        "import django, sys; django.setup(); from ledger import keys; print(flush=True); sys.stdin.read();"
        "sys.stdout.buffer.write(keys.public_keys_pem())"
    )
    env = os.environ | {"READYGATE_DATA": str(key_file.parent), "DJANGO_SETTINGS_MODULE": "readygate.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()

    seen = set()
    for racer in racers:
        with racer:
            seen.add(racer.stdout.read())
    assert seen == {keys.public_keys_pem()}
    assert key_file.stat().st_mode & 0o777 == 0o600


def test_old_seals_verify_after_rotations_and_the_old_private_keys_are_gone(cast, client, key_file):
    def sealed(system):
        revision = building.submit(cast.lead, building.start(cast.lead, system=system), "wait")
        return building.sign(cast.reviewer, revision).seal.bundle_json.encode()

    old, old_keys = sealed("Old"), keys.public_keys_pem()
    call_command("rotate_signing_key")
    call_command("rotate_signing_key")
    new, published = sealed("New"), client.get("/signing-key.pem").content

    assert [seals.open_bundle(one, published, seals.SealedDecision).predicate.system for one in (old, new)] == [
        "old",
        "new",
    ]
    with pytest.raises(seals.NotVerified):
        seals.open_bundle(new, old_keys, seals.SealedDecision)
    assert published.count(b"BEGIN") == published.count(b"BEGIN PUBLIC KEY") == 3
    assert key_file.read_text().count("BEGIN PRIVATE KEY") == 1
    last = Entry.objects.filter(team_id=cast.team.pk, action="key.rotated").latest("sequence")
    assert last.data["key"] == seals.key_id(seals.public_keys(published)[0])


def test_a_damaged_key_is_never_replaced(db, key_file):
    key_file.write_text("")

    with pytest.raises(keys.SigningKeyError, match="Restore it"):
        keys.private_key()
    with pytest.raises(CommandError, match="Restore it"):
        call_command("rotate_signing_key")
    assert key_file.read_text() == ""
