"""Which data folder a server uses. The demo signs anyone in, so its data and real data never share a folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from readygate.ops import data_folder
from readygate.ops.data_folder import DATABASE, DEMO_MARKER, DataFolderError

LOCK = "serve.lock"


def _holds_real_data(folder: Path) -> bool:
    database = folder / DATABASE
    used = (folder / LOCK).exists() or (database.exists() and database.stat().st_size > 0)
    return used and not (folder / DEMO_MARKER).exists()


def _choose_folder(*, demo: bool) -> Path:
    folder = data_folder.chosen_folder()
    if not demo:
        if (folder / DEMO_MARKER).exists():
            raise DataFolderError(f"{folder} holds the demo's data. Add --demo, or set READYGATE_DATA elsewhere.")
        return folder
    if os.environ.get("READYGATE_DATA"):
        if not _holds_real_data(folder):
            return folder
        click.echo(f"{folder} holds real data, so the demo leaves it alone.")
    demo_folder = Path(f"{data_folder.default_folder()}-demo")
    if _holds_real_data(demo_folder):
        raise DataFolderError(f"{demo_folder} holds real data. Set READYGATE_DATA to an empty folder for the demo.")
    return demo_folder


@contextmanager
def _os_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataFolderError(f"Cannot use {error.filename}: {error.strerror}. Check READYGATE_DATA.") from error


@contextmanager
def locked_folder(*, demo: bool) -> Iterator[Path]:
    """The data folder, locked against a second server until this process ends, however it ends."""
    with ExitStack() as stack:
        with _os_errors_explained():
            folder = _choose_folder(demo=demo)
            data_folder.prepare(folder)
            if demo:
                (folder / DEMO_MARKER).write_text("This folder holds Readygate's demo. Delete it to start afresh.\n")
            lock = stack.enter_context((folder / LOCK).open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise DataFolderError(
                    f"Another Readygate is serving {folder}. Stop it, or set READYGATE_DATA elsewhere."
                ) from error
        yield folder


def share_folder() -> None:
    """Prepare the data folder without locking it, and mark it as holding real data."""
    with _os_errors_explained():
        folder = _choose_folder(demo=False)
        data_folder.prepare(folder)
        (folder / LOCK).touch()
