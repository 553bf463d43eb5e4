import json
from types import SimpleNamespace

import pytest

from tests.readygate.ops.backups.installation import Installation

ENCRYPTION_KEY = "made-up-for-a-test-" * 2
FILL = """
import json, random
from types import SimpleNamespace
from allauth.mfa.totp.internal.auth import TOTP
from django.conf import settings
from django.core.management import call_command
from assessments import starting
from boundary import files
from evidence import arrivals
from ledger import keys
from outbox import channels
from records import keeping
from teams import membership
from tests.calling import secret_of
from tests.vendor import Vendor
from watches import keys as api_keys
from watches.models import Preview

call_command("migrate", verbosity=0)
now, password = timezone.now(), "correct horse battery"
lead = membership.found_team("Équipe 🧪", membership.new_user("lead@example.com", "Lead", password), now)
user = membership.new_user("reviewer@example.com", "Reviewer", password)
cast = SimpleNamespace(lead=lead, reviewer=membership.add_member(lead.team, user, ["reviewer"], "", now))
keeping.keep(building.decide(cast).pk, now)
keys.rotate(now)
building.decide(cast, "trial", system="Trial agent")
api_keys.keep(lead, api_keys.new_key(lead, "https://api.example.com", "bearer", "a made-up key", now), now)
Preview.objects.create(member=lead, kind="other", name="Tab\\t\\\\N\\n", raw=bytes(range(256)), made_at=now)
held = "AWS_SECRET_ACCESS_KEY=" + "".join(random.Random(1).choices("abcdefghijkXYZUVW0123456789", k=40))
assert arrivals.take(lead, "held.txt", building.as_file(held), now).state == "held"
files.store([random.Random(2).randbytes(5_000_000)])
TOTP.activate(user, "MADEUPSECRET2345")
quiet = membership.found_team("Quiet team", membership.new_user("admin@example.com", "Admin", password), now)
with Vendor() as receiver:  # this team has no news, so nothing is ever sent
    settings.FETCH_ALLOW = [receiver.authority]
    channels.add(quiet, "webhook", "Hook", receiver.url("/hook"), now)
discarded = building.start(lead, system="Discarded")
number = discarded.pk
starting.discard_draft(lead, number, now)
print(json.dumps({"token": secret_of(lead), "held": held, "discarded": number}))
"""


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """An installation with two decisions, sealed by different keys, and its backup. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("source")
    site = Installation(folder / "data", {"READYGATE_ENCRYPTION_KEY": ENCRYPTION_KEY})
    facts = json.loads(site.python(FILL))
    site.does("backup", folder / "backup")
    return SimpleNamespace(site=site, backup=folder / "backup", **facts)


@pytest.fixture
def target(tmp_path):
    return Installation(tmp_path / "target")


@pytest.fixture
def copy(source, tmp_path):
    """A restored installation, to harm or add to."""
    site = Installation(tmp_path / "copy")
    site.does("restore", source.backup)
    return site
