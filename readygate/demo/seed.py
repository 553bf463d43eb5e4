"""Getting the demo's data folder ready, before the worker and the web server start."""

from datetime import datetime, timedelta
from pathlib import Path
from textwrap import indent

import click
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from fieldkit.errors import UserError
from readygate.demo import agent, env_file, people, story, systems, vendor
from readygate.demo.actions import DemoTeam
from teams import tokens
from teams.models import Member, Role, Scope, Team


def prepare(vendor_url: str) -> None:
    """Build the demo unless it is there. The folder `vendor/` must already be served at `vendor_url`."""
    if not Team.objects.exists():
        _build(vendor_url, timezone.now())
    story.pretend_watched_until(timezone.now())
    story.read_sources(timezone.now())
    env_file.write_env(timezone.now())
    _offer_prompt_edit(vendor_url)


def _offer_prompt_edit(vendor_url: str) -> None:
    """Add the agent and its repository where they are missing, as in an older demo, and print the steps."""
    try:
        if agent.find_assessment() is None:
            agent.sign_decision(vendor_url)
    except (UserError, PermissionDenied, Member.DoesNotExist) as error:  # a visitor has changed the team or vendor
        click.echo(f"{agent.NAME} was not added to the demo. {error} Delete {settings.DATA_DIR} to start afresh.")
        return
    agent.write_repository()
    click.echo("\nTo ship a prompt edit without a new signature:")
    for number, step in enumerate(agent.steps(), 1):
        click.echo(f"{number}. {step.text}\n{indent(step.script, '     ')}")
    click.echo()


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
