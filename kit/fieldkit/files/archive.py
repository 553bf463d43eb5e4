"""A zip, read in memory a member at a time, within limits that stop a zip bomb before it is unpacked."""

import copy
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, cast

from fieldkit.documents import BadFileError
from fieldkit.files.parsing import MAX_JSON_BYTES, MB, parse
from fieldkit.files.validation import inside

MAX_DIRECTORY_BYTES = 16 * MB  # about 150,000 members
FREE_BYTES = 16 * MB  # any zip may unpack to this, plus MAX_RATIO times its own size
MAX_RATIO = 100
MAX_UNPACKED_BYTES = 2048 * MB
PEEK_BYTES = 4096
ZSTANDARD = 93
ZIP = b"PK\x03\x04"
GZIP = b"\x1f\x8b"
# zipfile puts no limit on what one read of bzip2 or LZMA unpacks to.
METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, ZSTANDARD}
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, OverflowError, ValueError)


class _LimitedReader:
    """Limits the size of one read, because zipfile reads the whole list of members at once, however long it is."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def read(self, size: int = -1) -> bytes:
        if size > MAX_DIRECTORY_BYTES:
            raise BadFileError(f"The zip's list of files is over {MAX_DIRECTORY_BYTES // MB} MB. Zip only the results.")
        return self.file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


class Archive:
    def __init__(self, file: BinaryIO, size: int) -> None:
        """Raises `BadFileError` if the list of members is damaged or too long."""
        try:
            self._zip = zipfile.ZipFile(cast(BinaryIO, _LimitedReader(file)))
        except DAMAGE:
            raise BadFileError("The zip breaks in the list of files at its end: it seems to be cut short.") from None
        self._zip.fp = file  # only the list is limited
        self._allowance = min(FREE_BYTES + MAX_RATIO * size, MAX_UNPACKED_BYTES)
        # Where a name repeats, the last member wins. macOS adds a `._` metadata file for each file.
        named = {member.filename.replace("\\", "/"): member for member in self._zip.infolist()}
        self.members = {name: member for name, member in named.items() if "/._" not in f"/{name}"}

    def size(self, names: Iterable[str]) -> int:
        """What the members say they unpack to. No more than that is ever unpacked."""
        return sum(self.members[name].file_size for name in names)

    def allows(self, names: Iterable[str]) -> bool:
        return self.size(names) <= self._allowance

    def admit(self, names: Iterable[str]) -> None:
        """Deduct these members from what may still be unpacked. Raises `BadFileError` if they are too large."""
        size = self.size(names)
        if size > self._allowance:
            raise BadFileError(f"It unpacks to {size // MB:,} MB, more than is read from a zip of its size.")
        self._allowance -= size

    def start(self, name: str) -> bytes:
        """The first bytes of a member, to recognise it by; none if it cannot be unpacked."""
        try:
            return self.first(name, PEEK_BYTES)
        except BadFileError:
            return b""

    def first(self, name: str, size: int) -> bytes:
        """Up to `size` bytes of a member. Raises `BadFileError` if it cannot be unpacked."""
        with self._opened(name) as stream:
            return stream.read(size)

    def can_open(self, name: str) -> bool:
        member = self.members[name]
        return not member.flag_bits & 1 and member.compress_type in METHODS

    def documents(self, names: list[str]) -> Iterator[tuple[str, Any]]:
        """Each member's name and JSON. Raises `BadFileError`, before unpacking any, if they are too large."""
        self.admit(names)
        for name in names:
            with inside(name):
                document = parse(self._whole(name))
            yield name, document

    def _whole(self, name: str) -> bytes:
        member = self.members[name]
        if member.file_size > MAX_JSON_BYTES:
            raise BadFileError(f"It is over {MAX_JSON_BYTES // MB} MB, the most JSON that is read.")
        with self._opened(name) as stream:
            data = stream.read(member.file_size)
        if zlib.crc32(data) != member.CRC:
            raise BadFileError("It is damaged: its checksum is wrong.")
        return data

    @contextmanager
    def _opened(self, name: str) -> Iterator[IO[bytes]]:
        member = self.members[name]
        if member.flag_bits & 1:
            raise BadFileError("It has a password. Zip it again without one.")
        if member.compress_type not in METHODS:
            raise BadFileError("It is compressed in a way that is not read. Zip it again with Deflate.")
        try:
            with (
                self._open_zstandard(member) if member.compress_type == ZSTANDARD else self._zip.open(member) as stream
            ):
                yield stream
        except DAMAGE:
            raise BadFileError("It is damaged and cannot be unpacked.") from None

    @contextmanager
    def _open_zstandard(self, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        import zstandard  # not in the kit's install: only the server's reader of Inspect logs gets here

        # zipfile lacks the method before Python 3.14, so it is asked for the packed bytes as if they were stored.
        packed = copy.copy(member)
        packed.compress_type, packed.file_size = zipfile.ZIP_STORED, member.compress_size
        del packed.CRC
        try:
            with self._zip.open(packed) as stream:
                frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
                yield io.BufferedReader(cast(io.RawIOBase, frames))
        except zstandard.ZstdError as error:
            raise zipfile.BadZipFile from error
