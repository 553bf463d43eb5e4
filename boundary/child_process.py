"""Parsing in a child process, which can run out of time or memory, or crash, and harm nothing else. No Django."""

import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from fieldkit.errors import UserError

T = TypeVar("T")


class ChildTimeoutError(Exception):
    """The child ran out of time, and was killed."""


class ChildCrashError(Exception):
    """The child gave no result: it ran out of memory, crashed, or raised something other than a `UserError`."""


def run_in_child(function: Callable[[], T], *, max_seconds: int, max_memory_bytes: int) -> T:
    """Return what `function` returns, or raise the `UserError` that it raises.

    It is pickled, so pass a module-level function or a `partial` of one. Only Linux enforces the memory limit. This is
    no sandbox: the child has the rights of its parent.
    """
    # A new interpreter, because a fork of a threaded process can inherit a held lock.
    command = [sys.executable, "-P", "-m", __name__, str(max_seconds), str(max_memory_bytes)]
    try:
        child = subprocess.run(command, input=pickle.dumps(function), capture_output=True, timeout=max_seconds)
    except subprocess.TimeoutExpired:
        raise ChildTimeoutError from None
    if child.returncode:
        raise ChildCrashError
    result: T | UserError = pickle.loads(child.stdout)
    if isinstance(result, UserError):
        raise result
    return result


def _main(max_seconds: int, max_memory_bytes: int) -> None:
    # The CPU limit ends a child whose parent was killed.
    limits = {resource.RLIMIT_AS: max_memory_bytes, resource.RLIMIT_CPU: max_seconds + 1, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        with suppress(ValueError):  # a lower limit is in force already, or the system has no such limit
            resource.setrlimit(kind, (limit, limit))
    function = pickle.load(sys.stdin.buffer)
    try:
        result = function()
    except UserError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main(int(sys.argv[1]), int(sys.argv[2]))
