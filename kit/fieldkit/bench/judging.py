"""One attempt in one fixture: the agent works, and commands decide."""

from pathlib import Path
from typing import Literal, NamedTuple

from fieldkit.bench.plan import Task
from fieldkit.bench.protection import Protection
from fieldkit.bench.shell import Shell, script_of
from fieldkit.processes import Ended

Outcome = Literal["passed", "failed", "errored"]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str = ""
    negative_ran: bool = False


class TamperedError(Exception):
    """A protected file changed. The message says which, and how."""


class Trial:
    def __init__(self, task: Task, folder: Path, shell: Shell) -> None:
        self._task, self._folder, self._shell = task, folder, shell
        # Settled now, so that a file which the agent adds cannot stand in for a script beside the plan.
        self._check = shell.prepared(task.check, folder)
        self._corrupt = task.negative and shell.prepared(task.negative.corrupt, folder)
        script = task.negative and script_of(task.negative.corrupt)
        self._patterns = [*task.protected, *([f"/{Path(script)}"] if script and (folder / script).exists() else [])]
        self._protection = Protection(folder, self._patterns)
        self.transcript: list[str] = []

    def attempt(self, agent: str, model: str) -> Verdict:
        """Let the agent work, then judge. Neither its words nor its exit status count."""
        command = self._shell.prepared(agent, self._folder, model=model)
        ended = self._noted("agent", self._shell.agent(command, self._folder, self._task.prompt))
        if ended.status is None:
            return Verdict("errored", f"the agent {ended.how}")
        verdict = self.judge()
        if verdict.outcome != "passed" and not ended.succeeded:
            return verdict._replace(reason=f"{verdict.reason}; the agent {ended.how}{ended.last_words}")
        return verdict

    def judge(self) -> Verdict:
        try:
            ended = self.check()
            if not ended.succeeded:
                return Verdict("errored" if ended.status is None else "failed", f"`pass` {ended.how}{ended.last_words}")
            return self._negative_test()
        except TamperedError as tampering:
            return Verdict("failed", str(tampering))

    def check(self) -> Ended:
        """Run `pass`. Raises `TamperedError` if a protected file differs beforehand, or is touched meanwhile."""
        self._protection.discard_caches()
        if change := self._protection.change():
            raise TamperedError(f"the protected {change}")
        self._protection.seal()
        ended = self._noted("pass", self._shell.check(self._check, self._folder))
        if change := self._protection.touched():
            raise TamperedError(f"the protected {change} while `pass` ran")
        return ended

    def _negative_test(self) -> Verdict:
        if not (self._corrupt and self._task.negative):
            return Verdict("passed")
        corrupted = self._noted("corrupt", self._shell.check(self._corrupt, self._folder))
        if not corrupted.succeeded:
            return Verdict("errored", f"`corrupt` {corrupted.how}{corrupted.last_words}")
        self._protection = Protection(self._folder, self._patterns)  # the input may itself be protected
        ended, expect = self.check(), self._task.negative.expect
        if ended.status is None:
            return Verdict("errored", f"on corrupted input, `pass` {ended.how}")
        if ended.succeeded:
            return Verdict("failed", "`pass` still succeeded on corrupted input", negative_ran=True)
        if expect not in ended.output:
            return Verdict("failed", f"on corrupted input, `pass` failed without saying “{expect}”", negative_ran=True)
        return Verdict("passed", negative_ran=True)

    def _noted(self, name: str, ended: Ended) -> Ended:
        self.transcript.append(f"--- {name} {ended.how}\n{ended.output}\n")
        return ended
