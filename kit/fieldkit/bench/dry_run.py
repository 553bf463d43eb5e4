"""Showing, before any spend, that a task can be passed, can be failed and cannot be tampered with."""

from collections.abc import Callable
from pathlib import Path

from pathspec import GitIgnoreSpec

from fieldkit.bench.fixtures import TaskSource
from fieldkit.bench.judge import Judge, TamperedError
from fieldkit.bench.plan import Task
from fieldkit.bench.protection import Protection
from fieldkit.bench.shell import Shell
from fieldkit.plans import CannotRunError

TAMPERINGS: dict[str, Callable[[Path], object]] = {
    "an edit": lambda path: path.write_bytes(path.read_bytes() + b"\n"),
    "a removal": Path.unlink,
    "an addition": Path.touch,
}


def rehearse(source: TaskSource, shell: Shell) -> str:
    """Try the task with no agent, and return a summary. Raises `CannotRunError` if the task cannot be trusted."""
    task = source.task
    shown = []
    with source.copy() as folder:
        shell.require_agent(folder)
        shell.require_program(f"{task.name}: pass", task.check, folder)
        if task.negative:
            shell.require_program(f"{task.name}: negative.corrupt", task.negative.corrupt, folder)
        protected = Protection(folder, task.protected).contents
        try:
            start = Judge(task, folder, shell).check()
        except TamperedError as error:
            raise CannotRunError(f"{task.name}: With no agent, {error}. Leave it out with a ! pattern.") from None
        if start.succeeded:
            raise CannotRunError(
                f"{task.name}: `pass` already succeeds at the start state, so it cannot fail an agent."
            )
        shown.append(f"fails at the start (`pass` {start.ending})")
        shown.append(
            _check_tampering_is_caught(task, folder, shell, list(protected)) if task.protected else "protects nothing"
        )
    if source.seed is not None:
        with source.copy(seeded=False) as folder:
            unseeded = Protection(folder, task.protected).contents
            clean = Judge(task, folder, shell).judge()
        if clean.outcome != "passed":
            raise CannotRunError(f"{task.name}: It does not pass even without the seed: {clean.reason}.")
        shown.append("passes clean, negative test included" if clean.negative_ran else "passes clean")
        # Only a warning, since a seed may add a test that the agent is to satisfy elsewhere.
        if changed := [name for name, content in unseeded.items() if protected.get(name) != content]:
            shown.append(f"but the seed changes the protected {min(changed)}, so an agent that mends it there fails")
    return "; ".join(shown)


def _check_tampering_is_caught(task: Task, folder: Path, shell: Shell, protected: list[str]) -> str:
    target = next((folder / name for name in protected if not (folder / name).is_symlink()), None)
    if target is None:
        raise CannotRunError(f"{task.name}: protected matches no file at {task.commit}.")
    for name, tamper in TAMPERINGS.items():
        judge = Judge(task, folder, shell)
        tamper(target)
        try:
            judge.check()
        except TamperedError:
            continue
        raise CannotRunError(f"{task.name}: {name.capitalize()} of {target.relative_to(folder)} was not caught.")
    unmatched = [
        pattern
        for pattern in task.protected
        if not pattern.startswith("!") and not any(GitIgnoreSpec.from_lines([pattern]).match_files(protected))
    ]
    return "tampering is caught" + (f" (no file yet matches {', '.join(unmatched)})" if unmatched else "")
