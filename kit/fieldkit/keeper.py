"""A small process that runs one shell command and outlives all that the command starts.

Run as `keeper.py LIFELINE FOLDER COMMAND`. LIFELINE is a pipe's descriptor: when its other end closes, even because
the parent was killed, the command is ended.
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
    import psutil  # most commands leave nothing behind, and then the keeper starts faster without it

    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.kill()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def keep(lifeline: int, folder: str, command: str) -> int:
    """The command's exit status, as a shell gives it, once nothing that it started is left."""
    if sys.platform == "linux":  # orphans come to this process, so a daemon's double fork hides nothing
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # SIG_IGN would pass to the command
    shell = subprocess.Popen(command, shell=True, cwd=folder, start_new_session=True)
    status = None
    with suppress(ChildProcessError):  # no child is left
        while True:
            pid, how = os.waitpid(-1, os.WNOHANG)
            if pid == shell.pid:
                status = os.waitstatus_to_exitcode(how)
                kill_group(shell.pid)
            elif not pid and (select.select([lifeline], [], [], 0.01)[0] or status is not None):
                kill_descendants(os.getpid())
    assert status is not None
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
