"""Files stored under their SHA-256. A stored file is never overwritten, and appears whole or not at all."""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.http import FileResponse


@dataclass(frozen=True)
class Stored:
    sha256: str
    size: int


def _path(sha256: str) -> Path:
    return Path(settings.DATA_DIR, "files", sha256[:2], sha256)


def store(chunks: Iterable[bytes]) -> Stored:
    incoming = Path(settings.DATA_DIR, "incoming")
    incoming.mkdir(exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=incoming) as spool:
        for chunk in chunks:
            digest.update(chunk)
            spool.write(chunk)
        spool.flush()
        os.fsync(spool.fileno())
        target = _path(digest.hexdigest())
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(spool.name, target)
        except FileExistsError:
            pass
        return Stored(digest.hexdigest(), spool.tell())


def open_stored(sha256: str) -> BinaryIO:
    return _path(sha256).open("rb")


def download(sha256: str, name: str, content_type: str = "application/octet-stream") -> FileResponse:
    """A response that a browser saves and never displays."""
    return FileResponse(open_stored(sha256), as_attachment=True, filename=name, content_type=content_type)
