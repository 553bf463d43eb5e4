"""What `backup` and `restore` share as commands: one-line errors, and a clean end on any signal to stop."""

import os
import signal
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import click
from django.db import Error

from fieldkit.wording import counted
from readygate.ops.backups.archive import BackupError, Ending

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def report(fault: str) -> None:
    click.echo(f"Damage: {_one_line(fault)}", err=True)


def counts(ending: Ending) -> str:
    return f"{ending.rows:,} rows, {counted(ending.files, 'stored file')} and the keys"


@contextmanager
def explained(outcome: str) -> Iterator[None]:
    """Turn whatever stops the block into one line that ends in `outcome`."""
    os.umask(0o077)
    for stop in STOPS:
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"Stopped. {outcome}", err=True)
        raise click.Abort from None
    except BackupError as refusal:
        cause = str(refusal)
    except OSError as error:
        cause = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}".rstrip(".") + "."
    except (Error, sqlite3.Error) as error:
        cause = f"The database failed: {str(error).partition(chr(10))[0].rstrip('.')}."
    else:
        return
    raise click.ClickException(_one_line(f"{cause} {outcome}"))
