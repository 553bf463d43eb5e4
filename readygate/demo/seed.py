"""Getting the demo's data folder ready, before the worker and the web server start."""

from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from readygate.demo import env_file, people, story, systems, vendor
from readygate.demo.actions import DemoTeam
from teams import tokens
from teams.models import Role, Scope, Team


def prepare(vendor_url: str) -> None:
    """Build the demo unless it is there. The folder `vendor/` must already be served at `vendor_url`."""
    if not Team.objects.exists():
        _build(vendor_url, timezone.now())
    story.pretend_watched_until(timezone.now())
    story.read_sources(timezone.now())
    env_file.write_env(timezone.now())


@transaction.atomic  # so an interrupted start leaves nothing. It spans fetches, but nothing else is running yet.
def _build(vendor_url: str, now: datetime) -> None:
    vendor.write_initial_files()
    catalogue = systems.load()
    folder = Path(settings.DATA_DIR, "tools")
    folder.mkdir(exist_ok=True)
    for system in catalogue.values():
        (folder / f"{system.slug}.json").write_bytes(system.tools_file())
    founded = now - timedelta(max(story.SCENES) + 1)
    members = people.create_members(founded)
    _, secret = tokens.create_token(members[Role.LEAD], "Deploy pipeline", [Scope.GATE], 180, founded)
    story.play(DemoTeam(members[Role.LEAD], members[Role.REVIEWER], vendor_url, secret, founded), catalogue, now)
