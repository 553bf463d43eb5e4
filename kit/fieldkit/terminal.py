"""Printing text that came from a server, a file or a command."""

import os
from contextlib import suppress


def fit_to_print(text: str) -> str:
    """What a server sent must neither drive the terminal nor put the token in a build's log."""
    if token := os.environ.get("READYGATE_TOKEN", "").strip():
        text = text.replace(token, "[token]")
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def say(line: str, descriptor: int = 1) -> None:
    """Print a line. A closed terminal or pipe must not keep a run from clearing up."""
    with suppress(OSError):
        os.write(descriptor, f"{fit_to_print(line)}\n".encode())
