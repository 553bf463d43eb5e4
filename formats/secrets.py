"""Finding what looks like an API key in a file, without ever repeating it."""

import codecs
import gzip
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, BinaryIO, NamedTuple

from formats.archive import DAMAGE, FREE_BYTES, GZIP, MAX_RATIO, MAX_UNPACKED_BYTES, ZIP, Archive
from formats.documents import Refused, storable
from formats.parsing import JSON_BYTES

Stream = IO[bytes] | gzip.GzipFile

BLOCK_BYTES = 1024 * 1024
OVERLAP_BYTES = 1024  # more than any pattern below can match
MOST_SIGHTINGS = 10
MOST_NESTING = 3  # zips in zips

AWS_ID = re.compile(rb"A[KS]IA[A-Z2-7]{16}(?![A-Za-z0-9])")
# Each pattern opens with a literal, which `re` finds many times faster than it tries alternatives.
SHAPES = {
    re.compile(pattern): what
    for pattern, what in {
        rb"sk-[\w-]{20,250}": "an OpenAI, Anthropic or gateway key",
        rb"rg_[\w-]{43}(?![\w-])": "a Readygate token",
        rb"sk_(?:live|test)_[A-Za-z0-9]{20,250}": "a Stripe key",
        rb"rk_live_[A-Za-z0-9]{20,250}": "a Stripe key",
        rb"gsk_[A-Za-z0-9]{48,60}": "a Groq key",
        rb"xai-[A-Za-z0-9]{60,100}": "an xAI key",
        rb"AIza[\w-]{35}(?![\w-])": "a Google key",
        AWS_ID.pattern: "an AWS key",
        rb"hf_[A-Za-z0-9]{34,40}(?!\w)": "a Hugging Face token",
        rb"gh[pousr]_[A-Za-z0-9]{36,250}": "a GitHub token",
        rb"github_pat_\w{60,250}": "a GitHub token",
        rb"glpat-[\w-]{20,250}": "a GitLab token",
        rb"xox[abprs]-[0-9]{6,20}-[\w-]{12,200}": "a Slack token",
        rb"PRIVATE KEY-----(?:\s|\\[rn]){1,40}[A-Za-z0-9+/]{40,80}": "a private key",
    }.items()
}
# A shape counts only at the start of a word: not in "task-", nor in a run of base64.
WORD_START = re.compile(rb"(?:^|[^A-Za-z0-9+]|\\[nrt]|%[0-9A-Fa-f]{2})\Z")
IS_GIVEN = rb"""(?:[\\"' ]{0,8}[:=][\\"' ]{0,8}|" value=")"""
VALUE = rb"([\w+/.~-]{16,500})(?![\w+/.~(-])"
# Searched for in lower case.
FIELDS = [
    re.compile(pattern)
    for pattern in (
        rb"key(?:(?<=apikey)|(?<=api[_ -]key)|(?<=secret[_-]key)|(?<=secretkey)|(?<=access[_-]key)|(?<=accesskey)"
        rb"|(?<=master[_-]key)|(?<=subscription-key))" + IS_GIVEN + VALUE,
        rb"token(?:(?<=api[_-]token)|(?<=apitoken)|(?<=auth[_-]token)|(?<=authtoken)|(?<=access[_-]token)"
        rb"|(?<=accesstoken)|(?<=refresh_token)|(?<=session_token)|(?<=readygate_token))" + IS_GIVEN + VALUE,
        rb"secret(?:(?<=[_-]secret)|(?<=clientsecret)|(?<=apisecret))" + IS_GIVEN + VALUE,
        rb"bearer " + VALUE,
    )
]
# Any other name that ends so counts if it is an environment variable's or its value is hexadecimal, unless the word
# before is one that goes with hashes and ids.
LOOSE_FIELDS = [re.compile(word + IS_GIVEN + VALUE) for word in (rb"key", rb"token")]
LOOSE_NAME = re.compile(rb"[\w-]+(?:[_-](?i:key|token)|[a-z0-9](?:Key|Token))")
NOT_IN_NAME = re.compile(rb"\\[nrt]|[^\w-]")
LONGEST_NAME = 60
HEXADECIMAL = re.compile(rb"[0-9a-fA-F]{32,128}")
NO_SECRET = re.compile(
    rb"(?:cache|hash|sha\d*|md5|digest|checksum|commit|etag|idempotency|dedupe?|pub|public|gpg|partition|sort|row"
    rb"|object|s3|file|content|group|trace|task|run|sample|prompt|job|message|page|next|continuation|sync)"
    rb"[_-]?(?:key|token)$",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(
    rb"example|placeholder|redacted|your|dummy|sample|changeme|xxxxx|0000000|1234567|abcdefg", re.I
)
RUNS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


class Sighting(NamedTuple):
    """A key, or with nothing `masked` a part of the file that could not be searched."""

    inside: str  # the member of an archive; empty for the file itself
    what: str
    line: int = 0
    masked: str = ""

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.inside, f"line {self.line:,}" if self.line else ""])) or "the file"
        return f"{place}: {self.what}, {self.masked}" if self.masked else f"{place} could not be searched. {self.what}"


def search(file: BinaryIO) -> list[Sighting]:
    """The first few different keys in a seekable file, or in its members if it is a zip or gzip."""
    return list(islice(_in_file(file, "", set(), []), MOST_SIGHTINGS))


def extent(file: BinaryIO) -> int:
    """About how many bytes a search of the file reads, at most."""
    start, size = _start_and_size(file)
    if start == ZIP:
        with suppress(Refused):
            archive = _Whole(file, size)
            return max(size, archive.size(archive.members) if archive.allows(archive.members) else 0)
    return size * MAX_RATIO if start.startswith(GZIP) else size


def mask(text: str) -> str:
    """The text with any key in it cut down to its first characters."""
    data = storable(text).encode()
    for key in {data[start:end] for start, end, _ in _keys(data)}:
        data = data.replace(key, _masked(key).encode())
    return data.decode()


class _Whole(Archive):
    """Every member of a zip: one that a later one of its name replaces can hold a key too."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        super().__init__(file, size)
        self.members = {str(index): member for index, member in enumerate(self._zip.infolist())}

    def search(self, inside: str, seen: set[bytes], outer: list["_Whole"]) -> Iterator[Sighting]:
        for archive in outer:
            archive.charge(self.size(self.members))
        self.admit(self.members)
        for key, member in self.members.items():
            name = "/".join(filter(None, [inside, mask(member.filename)[-200:]]))
            try:
                if self.start(key).startswith((ZIP, GZIP)):
                    if len(outer) + 1 >= MOST_NESTING or member.file_size > JSON_BYTES:
                        raise Refused("It is an archive too large or too deep inside another.")
                    yield from _in_file(io.BytesIO(self._whole(key)), name, seen, [*outer, self])
                else:
                    with self._opened(key) as stream:
                        yield from _in_stream(stream, name, seen, member.file_size)
            except Refused as refusal:
                yield Sighting(name, str(refusal))

    def charge(self, size: int) -> None:
        """Count what an archive inside this one unpacks to against this one's allowance."""
        self._allowance -= size
        self.admit([])


def _start_and_size(file: BinaryIO) -> tuple[bytes, int]:
    file.seek(0, os.SEEK_END)
    size = file.tell()
    file.seek(0)
    start = file.read(len(ZIP))
    file.seek(0)
    return start, size


def _in_file(file: BinaryIO, inside: str, seen: set[bytes], outer: list[_Whole]) -> Iterator[Sighting]:
    start, size = _start_and_size(file)
    try:
        if start == ZIP:
            yield from _Whole(file, size).search(inside, seen, outer)
        elif start.startswith(GZIP):
            most = min((0 if outer else FREE_BYTES) + MAX_RATIO * size, MAX_UNPACKED_BYTES)
            for archive in outer:
                archive.charge(most)
            try:
                yield from _in_stream(gzip.GzipFile(fileobj=file, mode="rb"), inside, seen, most)
            except DAMAGE:
                raise Refused("It is damaged and cannot be unpacked.") from None
        else:
            yield from _in_stream(file, inside, seen, size)
    except Refused as refusal:
        yield Sighting(inside, str(refusal))


def _in_stream(stream: Stream, inside: str, seen: set[bytes], most: int) -> Iterator[Sighting]:
    window, line, searched = b"", 1, 0
    for block in _blocks(stream, most):
        window += block
        # A key that starts near the end may be cut in two, so it waits for the next block.
        edge = max(searched, len(window) - OVERLAP_BYTES) if block else len(window)
        for start, end, what in sorted(_keys(window)):
            if searched <= start < edge and (key := window[start:end]) not in seen:
                seen.add(key)
                yield Sighting(inside, what, line + window.count(b"\n", 0, start), _masked(key))
        cut = max(0, edge - OVERLAP_BYTES)
        window, line, searched = window[cut:], line + window.count(b"\n", 0, cut), edge - cut


def _blocks(stream: Stream, most: int) -> Iterator[bytes]:
    """The stream in an encoding that keeps ASCII as it is, and then an empty block."""
    block = stream.read(BLOCK_BYTES)
    encoding = json.detect_encoding(block)
    wide = None if encoding.startswith("utf-8") else codecs.getincrementaldecoder(encoding)("replace")
    while block:
        if (most := most - len(block)) < 0:
            raise Refused("It unpacks to more than is read from a file of its size.")
        yield wide.decode(block).encode() if wide else block
        block = stream.read(BLOCK_BYTES)
    yield b""


def _keys(data: bytes) -> Iterator[tuple[int, int, str]]:
    ends = set()
    for shape, what in SHAPES.items():
        for found in shape.finditer(data):
            start, end = found.span()
            if WORD_START.search(data, max(0, start - 3), start) and _is_random(found[0]):
                ends.add(end)
                yield start, end, what
    lowered = data.lower()
    for field in (*FIELDS, *LOOSE_FIELDS):
        for found in field.finditer(lowered):
            start, end = found.span(1)
            if end in ends or (field in LOOSE_FIELDS and not _is_named_as_secret(data, found)):
                continue
            if _is_random(data[start:end]):
                ends.add(end)
                yield start, end, "the value of a field named like a key"


def _is_named_as_secret(data: bytes, found: re.Match[bytes]) -> bool:
    name = NOT_IN_NAME.split(data[max(0, found.start() - LONGEST_NAME) : found.start()])[-1]
    name += NOT_IN_NAME.split(data[found.start() : found.start(1)])[0]
    is_likely = name.isupper() or HEXADECIMAL.fullmatch(found[1])
    return bool(is_likely and LOOSE_NAME.fullmatch(name) and not NO_SECRET.search(name))


def _is_random(key: bytes) -> bool:
    """It is neither a placeholder nor a name made of words, such as `OPENAI_API_KEY_2` or `secrets/prod-v2`."""
    if PLACEHOLDER.search(key):
        return False
    runs = [len(RUNS.findall(part)) for part in re.split(rb"[\W_]+", key)]
    return max(runs) >= 5 or sum(count - 1 for count in runs if count) >= 6 or bool(AWS_ID.fullmatch(key))


def _masked(key: bytes) -> str:
    return f"{key[:4].decode()}… ({len(key)} characters)"
