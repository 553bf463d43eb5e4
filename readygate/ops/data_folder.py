"""The folder that holds all of an installation's state, open to its owner alone. Needs no Django."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from fieldkit.errors import UserError

DATABASE = "readygate.sqlite3"
DEMO_MARKER = "demo-data"
ENCRYPTION_KEY = "encryption-key"
SECRET_KEY = "secret-key"
UPLOADS = "uploads"


class DataFolderError(UserError):
    """The data folder cannot be used. The message says why."""


def default_folder() -> Path:
    """Where state lives when READYGATE_DATA is not set."""
    return platformdirs.user_data_path("readygate", appauthor=False)


def chosen_folder() -> Path:
    return Path(os.environ.get("READYGATE_DATA") or default_folder()).expanduser().resolve()


def prepare(folder: Path) -> str:
    """Create the folder and any missing contents, make it private to its owner, and return its secret key."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & stat.S_ISVTX:
            raise DataFolderError(f"{folder} is shared with other users. Set READYGATE_DATA to a folder of its own.")
        folder.chmod(0o700)
        (folder / UPLOADS).mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            # SQLite gives its journals the mode of this file.
            (folder / DATABASE).touch(mode=0o600, exist_ok=False)
        return _read_or_create_key(folder / SECRET_KEY, "sign everyone out")
    except OSError as error:
        raise DataFolderError(f"Cannot keep data in {folder}: {error.strerror}. Check READYGATE_DATA.") from None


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
    raise DataFolderError(f"{path} is empty. Restore it, or delete it to get a new key and {cost_of_new_key}.")
