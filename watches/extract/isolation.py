"""Reading a document in a child process, which can run out of time or memory, or crash, and harm nothing else."""

import pkgutil
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from watches.extract.extraction import Extraction, SourceScope, UnreadableError

DEADLINE = 30  # seconds
MAX_MEMORY = 2**30
REFUSED = 3  # the child's exit status when its output is the reason

Reader = Callable[[bytes, SourceScope], Extraction]


def isolated(read: Reader, raw: bytes, scope: SourceScope) -> Extraction:
    """What `read`, a function at the top level of its module, makes of `raw`. Raises Unreadable if it cannot finish."""
    # A new interpreter, as a fork of a threaded process can inherit a held lock.
    command = [sys.executable, "-P", "-m", __name__, f"{read.__module__}:{read.__name__}", str(DEADLINE)]
    request = b"\n".join([to_json(asdict(scope)), raw])
    try:
        child = subprocess.run(command, input=request, capture_output=True, timeout=DEADLINE)
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"Reading the document took longer than the limit of {DEADLINE} seconds.") from None
    if child.returncode == REFUSED:
        raise UnreadableError(child.stdout.decode())
    if child.returncode:
        raise UnreadableError(
            f"The document is damaged, or needs more than the limit of {MAX_MEMORY // 2**30} GB of memory."
        )
    return _content().validate_json(child.stdout)


@cache
def _content() -> TypeAdapter[Extraction]:
    return TypeAdapter(Extraction)


def _serve(name: str, deadline: str) -> None:
    read: Reader = pkgutil.resolve_name(name)
    # The limit on processor time ends a child whose parent was killed.
    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_CPU: int(deadline) + 1, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        with suppress(ValueError):  # a lower limit is in force already, or the system has no such limit
            resource.setrlimit(kind, (limit, limit))
    scope = SourceScope(**from_json(sys.stdin.buffer.readline()))
    try:
        sys.stdout.buffer.write(_content().dump_json(read(sys.stdin.buffer.read(), scope)))
    except UnreadableError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(REFUSED)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
