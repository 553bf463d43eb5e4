"""Turning the plan's commands into what the shell runs, and deciding what they see of the environment."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from fieldkit.bench.plan import BenchPlan
from fieldkit.plans import CannotRunError
from fieldkit.processes import INTERPRETER, Ended, run_contained, unrunnable
from fieldkit.signals import Signals

PIECES = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$?\{\w+\}""", re.DOTALL)
SCRIPT = re.compile(rf"\s*(?:\w+=\S*\s+)*(?:{INTERPRETER}\s+|(?=\S*/))([\w./-]+)")
PROGRAM = re.compile(r"\s*(/[\w./+-]+|[\w.+-]+)(\s|$)")
# All but the last could lead to the repository, where the answer is.
WITHHELD = re.compile(r"OLDPWD|PWD|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|\w*OBJECT_DIRECTOR\w+)|READYGATE_TOKEN")


def filled(command: str, values: Mapping[str, str]) -> str:
    """The command with each `{name}` replaced by its value as plain text, whether or not it stands in quotes."""

    def fill(piece: re.Match[str]) -> str:
        quote = piece[0][0] if piece[0][0] in "'\"" else ""
        return re.sub(
            r"(?<!\$)\{(\w+)\}",
            lambda name: quote + shlex.quote(values[name[1]]) + quote if name[1] in values else name[0],
            piece[0],
        )

    return PIECES.sub(fill, command)


def script_of(command: str) -> str | None:
    """The file that a command starts by running: `fix.sh` in `sh fix.sh --all`."""
    found = SCRIPT.match(command)
    return found[1] if found else None


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not WITHHELD.fullmatch(name)}


class Shell:
    def __init__(self, plan: BenchPlan, here: Path, key: str, signals: Signals) -> None:
        self._plan, self._here, self._key, self._signals = plan, here, key, signals
        variable = plan.gateway and plan.gateway.key_env
        self.shares_key = bool(variable and re.search(rf"\$\{{?{variable}\b", plan.agent))
        # Stale bytecode could hide an edit made within the second.
        inherited = environment() | {"PYTHONDONTWRITEBYTECODE": "1"}
        self._agents = {name: value for name, value in inherited.items() if self.shares_key or name != variable}
        # Checks run the agent's code, and never need the key under any name.
        self._checks = {name: value for name, value in inherited.items() if not (key and key in value)}

    def prepared(self, command: str, fixture: Path, **values: str) -> str:
        """The command as it will run. A script that the fixture lacks is looked for beside the plan."""
        found = SCRIPT.match(command)
        if found and not (fixture / found[1]).exists() and (self._here / found[1]).is_file():
            command = f"{command[: found.start(1)]}{{here}}/{command[found.start(1) :]}"
        return filled(command, {"here": str(self._here), **values})

    def require_program(self, key: str, command: str, fixture: Path) -> None:
        """Refuse a command whose program is not installed. One named by a relative path may be the agent's to write."""
        if (found := PROGRAM.match(command)) and not self.check(f"command -v {found[1]}", fixture).succeeded:
            raise CannotRunError(f"{key}: {found[1]} was not found.")

    def require_agent(self, fixture: Path) -> None:
        """Refuse an agent that cannot start, since every attempt would count against its model."""
        for model in self._plan.models:
            if fault := unrunnable(self.prepared(self._plan.agent, fixture, model=model), fixture):
                raise CannotRunError(f"agent: {fault}.")

    def agent(self, command: str, fixture: Path, prompt: str) -> Ended:
        seconds = self._plan.timeout_seconds
        return run_contained(command, fixture, self._agents, seconds, self._signals, prompt, self._key)

    def check(self, command: str, fixture: Path) -> Ended:
        return run_contained(command, fixture, self._checks, self._plan.check_seconds, self._signals, "", self._key)

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
