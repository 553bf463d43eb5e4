"""Proof that every process on one PostgreSQL database has the same data folder.

The folder holds the keys and the files that wait to be read, so a process with another would seal with a key of its
own and lose uploads. The database names a mark, an empty file in the folder. Each worker keeps replacing it, which
tells a shared folder even from a copy. A folder with marks is refused on SQLite, whose data there would be out of date.
"""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from django.db import connection
from django.utils import timezone

from assessments.models import Seal
from boundary import files
from fieldkit.errors import UserError
from ledger import keys

MARK = "readygate.folder"
SHARE_IT = "Every process needs the same READYGATE_DATA, on a shared volume. If it is restored or lost"
KEEP_SECONDS = 600  # for a process that has just read the name of an older mark


class SharedFolderError(UserError):
    """This process's data folder is not the one that belongs with the database."""

    def __init__(self, sign: str, remedy: str = SHARE_IT) -> None:
        super().__init__(
            f"{settings.DATA_DIR} is not this database's data folder: {sign}. {remedy}, run: "
            "readygate migrate --adopt-folder"
        )


def _marks() -> Path:
    return Path(settings.DATA_DIR, "marks")


def check() -> str | None:
    """Raise `SharedFolderError`, or return the present mark. SQLite is in the folder, and needs none."""
    if connection.vendor == "sqlite":
        if _marks().exists():
            raise SharedFolderError(
                "it was last used with PostgreSQL", "Set DATABASE_URL. To go back to what SQLite holds"
            )
        return None
    mark: str | None = cache.get(MARK)
    if mark and not (_marks() / mark).exists():
        raise SharedFolderError("it lacks the mark that the others left")
    if not Path(settings.DATA_DIR, keys.FILE).exists() and Seal.objects.exists():
        raise SharedFolderError("it lacks the key that sealed the records")
    return mark


def join() -> None:
    """Check the folder, and leave a new mark in it."""
    if last := check():
        _replace(last)
    elif connection.vendor != "sqlite" and not cache.add(MARK, _new_mark().name, None):  # another process was first
        check()


def adopt() -> None:
    """Make this the database's folder. If it has no signing key it gets a new one, which the ledger records."""
    if not Path(settings.DATA_DIR, keys.FILE).exists():
        keys.rotate(timezone.now())
    take_over()


def take_over() -> None:
    """Forget which database the folder was last used with, and leave this one's mark."""
    shutil.rmtree(_marks(), ignore_errors=True)
    cache.delete(MARK)
    if connection.vendor != "sqlite":
        cache.set(MARK, _new_mark().name, None)


def _replace(last: str) -> None:
    mark = _new_mark()
    cache.set(MARK, mark.name, None)
    stale = mark.stat().st_mtime - KEEP_SECONDS
    for old in _marks().iterdir():
        with suppress(FileNotFoundError):  # other processes tidy too
            if old.name != last and old.stat().st_mtime < stale:
                old.unlink()


def _new_mark() -> Path:
    mark = _marks() / secrets.token_hex(16)
    mark.parent.mkdir(files.OWNER_ONLY, exist_ok=True)
    mark.touch(0o600)
    for folder in mark.parents[:2]:
        files.sync_folder(folder)  # or a power cut could leave the database naming a mark that is not there
    return mark
