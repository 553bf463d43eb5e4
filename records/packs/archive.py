"""Writing an audit pack as a stream, so that its size costs no memory."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from boundary import files
from fieldkit import seals
from fieldkit.errors import UserError
from fieldkit.verify import pack_layout
from ledger import keys

BLOCK_BYTES = 2**20


class DamagedPackError(UserError):
    """A file that belongs in the pack is missing or corrupt. The message names it."""


@dataclass(frozen=True)
class PackFile:
    name: str
    chunks: Iterable[bytes]
    compress: bool = True


def stored_chunks(name: str, sha256: str) -> Iterator[bytes]:
    """A stored file's bytes. Raises `DamagedPackError` after the last if they are not what was stored."""
    digest = hashlib.sha256()
    try:
        with files.open_stored(sha256) as file:
            while block := file.read(BLOCK_BYTES):
                digest.update(block)
                yield block
    except OSError:
        raise DamagedPackError(f"{name} is missing from storage.") from None
    if digest.hexdigest() != sha256:
        raise DamagedPackError(f"{name} is corrupt: it no longer has the hash that it was stored under.")


class _OutputBuffer(io.RawIOBase):
    """Collects the ZIP writer's output until it is drained, and hashes what is drained."""

    def __init__(self) -> None:
        self.waiting = bytearray()
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def drain(self) -> bytes:
        data = bytes(self.waiting)
        self.waiting.clear()
        self.digest.update(data)
        return data


def stream_pack(pack_files: Iterable[PackFile], about: pack_layout.Pack) -> Iterator[bytes]:
    """The pack's bytes. If a file fails, the stream ends before the ZIP's directory, so it cannot be opened."""
    buffer = _OutputBuffer()
    key = keys.private_key()
    sums = {}
    pack = zipfile.ZipFile(buffer, "w")

    def write(pack_file: PackFile) -> Iterator[bytes]:
        digest = hashlib.sha256()
        entry = zipfile.ZipInfo(pack_file.name, about.exported_at.timetuple()[:6])
        entry.compress_type = zipfile.ZIP_DEFLATED if pack_file.compress else zipfile.ZIP_STORED
        entry.external_attr = 0o100644 << 16
        with pack.open(entry, "w", force_zip64=pack_file.compress) as file:  # only tables can outgrow 2 GB
            for chunk in pack_file.chunks:
                digest.update(chunk)
                file.write(chunk)
                if len(buffer.waiting) >= BLOCK_BYTES // 4:
                    yield buffer.drain()
        sums[pack_file.name] = digest.hexdigest()

    for pack_file in pack_files:
        yield from write(pack_file)
    yield from write(PackFile(pack_layout.SUMS, [pack_layout.write_sums(sums)]))
    statement = seals.Statement[pack_layout.Pack](
        subject=(seals.Subject.of(pack_layout.SUMS, sums[pack_layout.SUMS]),), predicate=about
    )
    yield from write(PackFile(pack_layout.SUMS_SEAL, [seals.seal(statement, key).encode()]))
    # The ZIP's comment signs every byte before it, so write a placeholder of its length and then replace that.
    pack.comment = bytes(pack_layout.COMMENT_BYTES)
    pack.close()
    del buffer.waiting[-pack_layout.COMMENT_BYTES :]
    yield buffer.drain() + pack_layout.comment(buffer.digest.hexdigest(), key)
