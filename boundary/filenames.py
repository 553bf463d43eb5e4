"""Cleaning the names that come from users and from other servers."""

import re
from pathlib import PurePosixPath

MAX_FILENAME_BYTES = 255  # the limit of common file systems
MAX_EXTENSION_LENGTH = 12  # with its dot
# Control characters, line separators, and the direction overrides that make "gpj.exe" look like "exe.jpg".
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
RESERVED_CHARACTERS = re.compile(r'[<>:"/\\|?*]')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def clean_filename(name: str, *, max_bytes: int = MAX_FILENAME_BYTES) -> str:
    """One part of a path that is safe to save or unpack on any system, and is never empty.

    Letters of every script are kept. A name over `max_bytes` in UTF-8 is shortened before its extension.
    """
    name = RESERVED_CHARACTERS.sub("_", CONTROL_CHARACTERS.sub(" ", name)).strip(". ")
    if WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    extension = PurePosixPath(name).suffix
    if len(extension) > MAX_EXTENSION_LENGTH:
        extension = ""
    stem = name.removesuffix(extension).encode()[: max_bytes - len(extension.encode())].decode(errors="ignore")
    return (stem + extension).rstrip(". ") or "file"
