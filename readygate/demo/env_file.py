"""`demo.env`, with which a visitor's shell reaches the demo's API."""

import shlex
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import click
from django.conf import settings

from readygate.demo import people, vendor
from teams import tokens
from teams.links import hash_token
from teams.models import Role, Token

FILE_NAME = "demo.env"
VARIABLE = "READYGATE_TOKEN="
MIN_TOKEN_LIFE = timedelta(30)


def write_env(now: datetime) -> None:
    """Write the file and print how to use it. A token that still works is kept, since open shells may hold it."""
    path = Path(settings.DATA_DIR, FILE_NAME)
    secret = path.read_text(errors="replace").partition(VARIABLE)[2].strip() if path.exists() else ""
    if not tokens.active_tokens(Token.objects.filter(secret_hash=hash_token(secret)), now + MIN_TOKEN_LIFE).exists():
        lead = people.find_member(Role.LEAD)
        _, secret = tokens.create_token(lead, FILE_NAME, tokens.scopes_open_to(lead), tokens.MAX_DAYS, now)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as new:  # readable by its owner alone
        new.write(f"READYGATE_URL={settings.BASE_URL}\n{VARIABLE}{secret}\n")
    Path(new.name).replace(path)
    tools = shlex.quote(str(path.with_name("tools") / "meeting-notes.json"))
    click.echo(f"To ask the gate from another shell:\n  set -a; . {shlex.quote(str(path))}; set +a")
    command = shlex.quote(str(Path(sys.executable).with_name("readygate")))
    click.echo(f"  {command} gate meeting-notes --model {vendor.ALIAS} --tools {tools}")
