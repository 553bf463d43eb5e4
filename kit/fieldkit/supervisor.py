"""A child process that runs one shell command, and kills everything that the command leaves running.

Run as `supervisor.py PIPE FOLDER COMMAND`. PIPE is a file descriptor: when the parent closes its other end, or dies,
the command is killed.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def kill_descendants(pid: int) -> None:
    import psutil  # most commands leave nothing behind, and starting is faster without it

    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.kill()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def supervise(parent_pipe: int, folder: str, command: str) -> int:
    """Run the command and kill its descendants. Returns its exit status, as a shell gives it."""
    if sys.platform == "linux":  # adopt orphans, so that a daemon cannot escape by forking twice
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # SIG_IGN would be inherited by the command
    shell = subprocess.Popen(command, shell=True, cwd=folder, start_new_session=True)
    status = None
    with suppress(ChildProcessError):  # no child is left
        while True:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if pid == shell.pid:
                status = os.waitstatus_to_exitcode(wait_status)
                kill_group(shell.pid)
            elif not pid and (select.select([parent_pipe], [], [], 0.01)[0] or status is not None):
                kill_descendants(os.getpid())
    assert status is not None
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(supervise(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
