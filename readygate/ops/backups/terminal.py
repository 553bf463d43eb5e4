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

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def report_damage(fault: str) -> None:
    click.echo(f"Damage: {_one_line(fault)}", err=True)


def describe_counts(ending: Ending) -> str:
    return f"{ending.rows:,} rows, {counted(ending.files, 'stored file')} and the keys"


@contextmanager
def one_line_errors(consequence: str) -> Iterator[None]:
    """Turn an error or a stop signal into one line that ends in `consequence`. Sets the umask and signal handlers."""
    os.umask(0o077)
    for stop in STOP_SIGNALS:
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"Stopped. {consequence}", err=True)
        raise click.Abort from None
    except BackupError as error:
        cause = str(error)
    except OSError as error:
        cause = str(error.strerror or error)
        if error.filename:
            cause += f": {error.filename}"
        cause = cause.rstrip(".") + "."
    except (Error, sqlite3.Error) as error:
        first_line = str(error).partition("\n")[0]
        cause = f"The database failed: {first_line.rstrip('.')}."
    else:
        return
    raise BackupError(_one_line(f"{cause} {consequence}"))
