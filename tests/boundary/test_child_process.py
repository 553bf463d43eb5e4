import os
import sys
import time
from functools import partial

import pytest

from boundary.child_process import ChildCrashError, ChildTimeoutError, run_in_child
from fieldkit.documents import BadFileError
from fieldkit.files.parsing import parse

pytestmark = pytest.mark.slow
run = partial(run_in_child, max_seconds=30, max_memory_bytes=2**29)


def test_the_function_runs_in_another_process():
    assert run(os.getppid) == os.getpid()


def test_a_user_error_is_raised_again_in_the_parent():
    with pytest.raises(BadFileError, match="cut short"):
        run(partial(parse, b'{"a": '))


def test_any_other_error_is_a_crash():
    with pytest.raises(ChildCrashError):
        run(partial(int, "not a number"))


def test_a_child_that_runs_too_long_is_killed():
    with pytest.raises(ChildTimeoutError):
        run(partial(time.sleep, 60), max_seconds=1)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit of memory")
def test_a_child_cannot_pass_its_memory_limit():
    with pytest.raises(ChildCrashError):
        run(partial(bytearray, 2**29))
