"""Files stored under their SHA-256. A stored file is never overwritten, and appears whole or not at all."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.http import FileResponse

OWNER_ONLY = 0o700
DOWNLOAD_BLOCK_BYTES = 2**18


@dataclass(frozen=True)
class Stored:
    sha256: str
    size: int


def _path(sha256: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise FileNotFoundError(f"{sha256!r} is not a SHA-256, so it names no stored file.")
    return Path(settings.DATA_DIR, "files", sha256[:2], sha256)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def incoming() -> Path:
    """The folder for files that are still being written."""
    folder = Path(settings.DATA_DIR, "incoming")
    folder.mkdir(OWNER_ONLY, exist_ok=True)
    return folder


def store(chunks: Iterable[bytes]) -> Stored:
    """Keep the bytes. Once this returns they survive a power cut, so a row may refer to them."""
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=incoming()) as spool:
        for chunk in chunks:
            digest.update(chunk)
            spool.write(chunk)
        spool.flush()
        os.fchmod(spool.fileno(), 0o400)
        os.fsync(spool.fileno())
        target = _path(digest.hexdigest())
        shard, root, data = target.parents[:3]
        for folder in (root, shard):
            folder.mkdir(OWNER_ONLY, exist_ok=True)
        with suppress(FileExistsError):
            os.link(spool.name, target)  # unlike a rename, this never replaces
        # Even names that were already there: whoever made them may not have synced them yet.
        for folder in (shard, root, data):
            _sync(folder)
        return Stored(digest.hexdigest(), spool.tell())


def open_stored(sha256: str) -> BinaryIO:
    return _path(sha256).open("rb")


def download(sha256: str, name: str, content_type: str = "application/octet-stream") -> FileResponse:
    """A response that a browser saves and never displays."""
    printable = re.sub(r"[\x00-\x1f\x7f]", " ", name)
    response = FileResponse(open_stored(sha256), as_attachment=True, filename=printable, content_type=content_type)
    response.block_size = DOWNLOAD_BLOCK_BYTES
    return response
