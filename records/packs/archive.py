"""Writing an audit pack as a stream, so that its size costs no memory."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from boundary import files
from fieldkit import seals
from fieldkit.verify import pack_layout
from ledger import keys

BLOCK = 2**20


class DamagedPackError(Exception):
    """A file that belongs in the pack is missing or corrupt. The message names it."""


@dataclass(frozen=True)
class Member:
    name: str
    chunks: Iterable[bytes]
    compress: bool = True


def stored_chunks(name: str, sha256: str) -> Iterator[bytes]:
    """A stored file's bytes. Raises `DamagedPackError` after the last if they are not what was stored."""
    digest = hashlib.sha256()
    try:
        with files.open_stored(sha256) as file:
            while block := file.read(BLOCK):
                digest.update(block)
                yield block
    except OSError:
        raise DamagedPackError(f"{name} is missing from storage.") from None
    if digest.hexdigest() != sha256:
        raise DamagedPackError(f"{name} is corrupt: it no longer has the hash that it was stored under.")


class _Outlet(io.RawIOBase):
    """Takes what the ZIP writer writes, until it is drained."""

    def __init__(self) -> None:
        self.waiting = bytearray()
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def drain(self) -> bytes:
        data, self.waiting = bytes(self.waiting), bytearray()
        self.digest.update(data)
        return data


def stream(members: Iterable[Member], about: pack_layout.Pack) -> Iterator[bytes]:
    """The pack's bytes. If a member fails, the stream ends with no sums, seal or directory, and opens as nothing."""
    outlet, key, sums = _Outlet(), keys.private_key(), {}
    pack = zipfile.ZipFile(outlet, "w")

    def write(member: Member) -> Iterator[bytes]:
        entry, digest = zipfile.ZipInfo(member.name, about.exported_at.timetuple()[:6]), hashlib.sha256()
        entry.compress_type = zipfile.ZIP_DEFLATED if member.compress else zipfile.ZIP_STORED
        entry.external_attr = 0o100644 << 16
        with pack.open(entry, "w", force_zip64=member.compress) as file:  # only tables can outgrow 2 GB
            for chunk in member.chunks:
                digest.update(chunk)
                file.write(chunk)
                if len(outlet.waiting) >= BLOCK // 4:
                    yield outlet.drain()
        sums[member.name] = digest.hexdigest()

    for member in members:
        yield from write(member)
    yield from write(Member(pack_layout.SUMS, [pack_layout.write_sums(sums)]))
    statement = seals.Statement[pack_layout.Pack](
        subject=(seals.Subject.of(pack_layout.SUMS, sums[pack_layout.SUMS]),), predicate=about
    )
    yield from write(Member(pack_layout.SUMS_SEAL, [seals.seal(statement, key).encode()]))
    pack.comment = bytes(pack_layout.COMMENT_BYTES)
    pack.close()
    del outlet.waiting[-pack_layout.COMMENT_BYTES :]
    yield outlet.drain() + pack_layout.comment(outlet.digest.hexdigest(), key)
