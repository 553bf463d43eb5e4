"""Looking inside a zip, gzip or tar that no reader recognised, so that packing a report does not hide it."""

import gzip
import io
import re
import tarfile
from collections.abc import Callable, Iterator
from typing import BinaryIO

from evidence.readers.format_hints import is_named_as_report
from fieldkit.documents import BadFileError, Plain, Reading
from fieldkit.files.archive import DAMAGE, GZIP, ZIP, Archive
from fieldkit.files.fields import brief
from fieldkit.files.incoming import IncomingFile
from fieldkit.files.parsing import MB
from fieldkit.files.validation import inside

MAX_MEMBER_BYTES = 16 * MB  # a larger member is judged by this much of its start
MAX_TOTAL_BYTES = 256 * MB
MIN_MEMBER_BYTES = 16 * 1024  # what a member counts for, however small, so that their number is limited too
MIN_ARCHIVE_BYTES = 2 * MB  # the same for an archive: it may be a workbook, which needs a child process
MAX_NESTING = 3
OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
UNPACK = "Unpack it and add the files that matter, or add a link to it."


class Unpacker:
    """Looks through one file, and the archives inside it, up to `MAX_TOTAL_BYTES` in all."""

    def __init__(self, read: Callable[[BinaryIO, str, "Unpacker"], Reading]) -> None:
        self._read = read
        self._bytes_left = MAX_TOTAL_BYTES
        self._depth = 0

    def check(self, file: IncomingFile) -> None:
        """Raises `BadFileError` if the archive is damaged, or holds a file that would be read or refused on its own."""
        if self._depth == MAX_NESTING:
            raise BadFileError(f"It has archives more than {MAX_NESTING} deep. {UNPACK}")
        self._depth += 1
        for name, content in _members(file):
            min_bytes = MIN_ARCHIVE_BYTES if content.startswith((ZIP, GZIP)) else MIN_MEMBER_BYTES
            self._bytes_left -= max(len(content), min_bytes)
            if self._bytes_left < 0:
                raise BadFileError(f"It holds too much to look through for reports. {UNPACK}")
            self._check_member(name, content)
        self._depth -= 1

    def _check_member(self, name: str, content: bytes) -> None:
        is_whole = len(content) <= MAX_MEMBER_BYTES
        if not content.strip(b"\0 \t\r\n\xef\xbb\xbf") and not (is_whole and is_named_as_report(name)):
            return
        try:
            if isinstance(self._read(io.BytesIO(content), name if is_whole else "", self), Plain):
                return
        except BadFileError as error:
            if is_whole:
                raise BadFileError(f"{brief(name, 200)}, inside it: {error}") from None
        raise BadFileError(f"It holds {brief(name, 200)}, which cannot be read while it is packed. {UNPACK}")


def _members(file: IncomingFile) -> Iterator[tuple[str, bytes]]:
    if file.is_gzip:
        return _gunzipped(file)
    return _unzipped(file) if file.is_zip else _untarred(file)


def _gunzipped(file: IncomingFile) -> Iterator[tuple[str, bytes]]:
    try:
        content = gzip.GzipFile(fileobj=file.rewound(), mode="rb").read(MAX_MEMBER_BYTES + 1)
    except DAMAGE:
        raise BadFileError("The gzip is damaged or cut short. Add a whole copy.") from None
    yield re.sub(r"(?i)\.t?gz$", "", file.name) or "a file", content


def _untarred(file: IncomingFile) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(fileobj=file.rewound(), mode="r:") as archive:
            for member in archive:
                # macOS adds a `._` twin of each file.
                stream = archive.extractfile(member) if member.isfile() and "/._" not in f"/{member.name}" else None
                yield (member.name, stream.read(MAX_MEMBER_BYTES + 1)) if stream else ("", b"")
    except (tarfile.TarError, *DAMAGE):
        raise BadFileError("The tar is damaged or cut short. Add a whole copy.") from None


def _unzipped(file: IncomingFile) -> Iterator[tuple[str, bytes]]:
    archive = Archive(file.rewound(), file.size)
    if not archive.members:  # though the file starts with a member's header
        raise BadFileError("The zip is damaged: its list of files is empty. Add a whole copy.")
    if not OFFICE_MEMBERS.isdisjoint(archive.members):  # a document, which may quote a report
        return
    for name in archive.members:
        # A member with a password can be judged only by its name.
        if archive.can_open(name) or is_named_as_report(name):
            with inside(name):
                content = archive.first(name, MAX_MEMBER_BYTES + 1)
            yield name, content
