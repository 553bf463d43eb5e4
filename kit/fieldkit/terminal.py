"""Printing text that came from a server, a file or a command."""

import os
from contextlib import suppress


def fit_to_print(text: str) -> str:
    """The text with control characters escaped and the API token masked, so it is safe in a terminal or a CI log."""
    if token := os.environ.get("READYGATE_TOKEN", "").strip():
        text = text.replace(token, "[token]")
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_line(line: str, *, stderr: bool = False) -> None:
    """Print a line, unbuffered. Write errors are ignored, so that a closed terminal does not stop a run's cleanup."""
    with suppress(OSError):
        os.write(2 if stderr else 1, f"{fit_to_print(line)}\n".encode())
