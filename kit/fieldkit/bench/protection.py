"""Telling whether a fixture's protected files were changed."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

# Test runs leave these behind. They are never trusted: `discard_caches` removes them before a check.
CACHES = {"__pycache__", ".pytest_cache"}


class Protection:
    """A snapshot of a folder's protected files, to compare with later. Symbolic links are never followed."""

    def __init__(self, folder: Path, patterns: list[str]) -> None:
        self._folder = folder
        self._spec = GitIgnoreSpec.from_lines(patterns)
        self._has_negations = any(pattern.startswith("!") for pattern in patterns)
        self.files = self._stats()
        self.contents = {name: self._content(name, info) for name, info in self.files.items()}
        self.start_watching()

    def change(self) -> str | None:
        """The first difference in words, such as "tests/test_a.py was edited"."""
        now = self._stats()
        for name in sorted(now.keys() | self.files.keys()):
            if name not in now:
                return f"{name} was removed"
            if name not in self.files:
                return f"{name} was added"
            was = self.files[name]
            info = now[name]
            if info.st_mode != was.st_mode:
                return f"{name} changed its type or permissions"
            if info.st_size != was.st_size or self._content(name, info) != self.contents[name]:
                return f"{name} was edited"
        return None

    def start_watching(self) -> None:
        """From now on, `touched` also notices a change that was undone."""
        self._watched = self._stamps()

    def touched(self) -> str | None:
        if change := self.change():
            return change
        now = self._stamps()
        undone = (key[0] for key, stamp in self._watched.items() if now.get(key, stamp) != stamp)
        return next((f"{name} was changed and put back" for name in undone), None)

    def discard_caches(self) -> None:
        for prefix, listing in self._walk():
            for name in CACHES.intersection(listing):
                if stat.S_ISDIR(listing[name].st_mode):
                    with suppress(OSError):
                        (self._folder / prefix / name).chmod(0o700)
                        shutil.rmtree(self._folder / prefix / name)

    def _walk(self) -> Iterator[tuple[str, dict[str, os.stat_result]]]:
        """Each folder's prefix, such as `tests/`, and what it holds."""
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            try:
                with os.scandir(self._folder / prefix) as entries:
                    listing = {entry.name: entry.stat(follow_symlinks=False) for entry in entries}
            except OSError:  # what it held counts as removed
                continue
            yield prefix, listing
            folders = (name for name, info in listing.items() if stat.S_ISDIR(info.st_mode))
            waiting += [f"{prefix}{name}/" for name in folders if name not in CACHES and prefix + name != ".git"]

    def _stats(self) -> dict[str, os.stat_result]:
        return {
            prefix + name: info
            for prefix, listing in self._walk()
            for name, info in listing.items()
            if not stat.S_ISDIR(info.st_mode)
            if self._spec.match_file(prefix + name) or (stat.S_ISLNK(info.st_mode) and self._covers(prefix + name))
        }

    def _covers(self, folder: str) -> bool:
        """Whatever is put in the folder is protected."""
        return self._spec.match_file(f"{folder.rstrip('/')}/any name")

    def _content(self, name: str, info: os.stat_result) -> str:
        path = self._folder / name
        if stat.S_ISLNK(info.st_mode):
            return str(path.readlink())
        if not stat.S_ISREG(info.st_mode):  # opening a pipe would block
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _stamps(self) -> dict[tuple[str, ...], tuple[int, int]]:
        """Inodes and change times, which no program can set back.

        A wholly protected folder is included too. Its key holds its listing, so that a new cache in it is no change.
        """
        stats: dict[tuple[str, ...], os.stat_result] = {(name,): info for name, info in self._stats().items()}
        for prefix, listing in self._walk():
            if prefix and not self._has_negations and self._covers(prefix):
                stats[prefix, *sorted(listing)] = (self._folder / prefix).lstat()
        return {key: (info.st_ino, info.st_ctime_ns) for key, info in stats.items()}
