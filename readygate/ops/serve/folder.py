"""Which data folder a server uses. The demo signs anyone in, so its data and real data never share a folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from readygate.ops import data_folder
from readygate.ops.data_folder import DATABASE, DEMO_MARKER

LOCK = "serve.lock"


def _holds_real_data(folder: Path) -> bool:
    database = folder / DATABASE
    used = (folder / LOCK).exists() or (database.exists() and database.stat().st_size > 0)
    return used and not (folder / DEMO_MARKER).exists()


def _choose(demo: bool) -> Path:
    folder = data_folder.chosen_folder()
    if not demo:
        if (folder / DEMO_MARKER).exists():
            raise click.ClickException(f"{folder} holds the demo's data. Add --demo, or set READYGATE_DATA elsewhere.")
        return folder
    if os.environ.get("READYGATE_DATA"):
        if not _holds_real_data(folder):
            return folder
        click.echo(f"{folder} holds real data, so the demo leaves it alone.")
    own = Path(f"{data_folder.default_folder()}-demo")
    if _holds_real_data(own):
        raise click.ClickException(f"{own} holds real data. Set READYGATE_DATA to an empty folder for the demo.")
    return own


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except data_folder.DataFolderError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        raise click.ClickException(f"Cannot use {error.filename}: {error.strerror}. Check READYGATE_DATA.") from error


@contextmanager
def claimed_folder(demo: bool) -> Iterator[Path]:
    """The data folder, locked against a second server until this process ends, however it ends."""
    with ExitStack() as held:
        with _plain_errors():
            folder = _choose(demo)
            data_folder.prepare(folder)
            if demo:
                (folder / DEMO_MARKER).write_text("This folder holds Readygate's demo. Delete it to start afresh.\n")
            lock = held.enter_context((folder / LOCK).open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise click.ClickException(
                    f"Another Readygate is serving {folder}. Stop it, or set READYGATE_DATA elsewhere."
                ) from error
        yield folder


def share_folder() -> None:
    """Take the data folder for real data, beside any other process that has it."""
    with _plain_errors():
        folder = _choose(demo=False)
        data_folder.prepare(folder)
        (folder / LOCK).touch()
