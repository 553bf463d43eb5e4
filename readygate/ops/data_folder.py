"""The folder that holds all of an installation's state, open to its owner alone. Needs no Django."""

import fcntl
import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import click
import platformdirs

from fieldkit.errors import UserError

DATABASE = "readygate.sqlite3"
DEMO_MARKER = "demo-data"
ENCRYPTION_KEY = "encryption-key"
LOCK = "serve.lock"
SECRET_KEY = "secret-key"
UPLOADS = "uploads"


def default_folder() -> Path:
    """Where state lives when READYGATE_DATA is not set."""
    return platformdirs.user_data_path("readygate", appauthor=False)


def chosen_folder() -> Path:
    return Path(os.environ.get("READYGATE_DATA") or default_folder()).expanduser().resolve()


def is_demo(folder: Path) -> bool:
    return (folder / DEMO_MARKER).is_file()


def open_folder(*, lock: bool, demo: bool = False) -> Path:
    """Choose and prepare the data folder, and mark it as the demo's or as holding real data.

    `lock` keeps a second server out until this process ends, however it ends.
    """
    try:
        folder = _folder_for(demo=demo)
        prepare(folder)
        if demo:
            (folder / DEMO_MARKER).write_text("This folder holds Readygate's demo. Delete it to start afresh.\n")
        (folder / LOCK).touch()
        if lock:
            fcntl.flock(os.open(folder / LOCK, os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # never closed
    except BlockingIOError as error:
        raise UserError(f"Another Readygate is serving {folder}. Stop it, or set READYGATE_DATA elsewhere.") from error
    except OSError as error:
        raise UserError(f"Cannot use {error.filename}: {error.strerror}. Check READYGATE_DATA.") from error
    return folder


def _folder_for(*, demo: bool) -> Path:
    """The demo signs anyone in, so its data and real data never share a folder."""
    folder = chosen_folder()
    if not demo:
        if is_demo(folder):
            raise UserError(f"{folder} holds the demo's data. Add --demo, or set READYGATE_DATA elsewhere.")
        return folder
    if os.environ.get("READYGATE_DATA"):
        if not _holds_real_data(folder):
            return folder
        click.echo(f"{folder} holds real data, so the demo leaves it alone.")
    demo_folder = Path(f"{default_folder()}-demo")
    if _holds_real_data(demo_folder):
        raise UserError(f"{demo_folder} holds real data. Set READYGATE_DATA to an empty folder for the demo.")
    return demo_folder


def _holds_real_data(folder: Path) -> bool:
    database = folder / DATABASE
    used = (folder / LOCK).exists() or (database.exists() and database.stat().st_size > 0)
    return used and not is_demo(folder)


def prepare(folder: Path) -> str:
    """Create the folder and any missing contents, make it private to its owner, and return its secret key."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise UserError(f"{folder} is shared with other users. Set READYGATE_DATA to a folder of its own.")
        folder.chmod(0o700)
        (folder / UPLOADS).mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            # SQLite gives its journals the mode of this file.
            (folder / DATABASE).touch(mode=0o600, exist_ok=False)
        return _read_or_create_key(folder / SECRET_KEY, "sign everyone out")
    except OSError as error:
        raise UserError(f"Cannot keep data in {folder}: {error.strerror}. Check READYGATE_DATA.") from None


def encryption_key(folder: Path) -> str:
    """The key for secrets in a prepared folder's database. It is not the secret key, so either can be renewed alone."""
    return _read_or_create_key(folder / ENCRYPTION_KEY, "enter each API key again")


def _read_or_create_key(path: Path, cost_of_new_key: str) -> str:
    if not path.exists():
        # os.link is atomic and never overwrites, so processes that start together all read the same key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as temporary, suppress(FileExistsError):
            temporary.write(secrets.token_urlsafe(48))
            temporary.flush()
            os.fsync(temporary.fileno())
            os.link(temporary.name, path)
    if key := path.read_text().strip():
        return key
    raise UserError(f"{path} is empty. Restore it, or delete it to get a new key and {cost_of_new_key}.")
