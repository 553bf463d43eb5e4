"""`readygate guard`: hold an MCP server's tools to a signed decision."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Any, TextIO

import click

from fieldkit.errors import UserError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SECONDS: dict[str, Any] = {
    "type": click.FloatRange(0, 86_400, min_open=True),
    "metavar": "SECONDS",
    "show_default": True,
}


class CannotGuardError(UserError):
    exit_code = 2


@click.command("guard", context_settings={"allow_interspersed_args": False})
@click.option("--record", required=True, type=FILE, help="The decision's PDF or bundle.")
@click.option("--key", required=True, type=FILE, metavar="PEM", help="The server's /signing-key.pem, saved as a file.")
@click.option("--log", type=click.Path(dir_okay=False, path_type=Path), help="Append here, not to standard error.")
@click.option(
    "--ask",
    type=click.Choice(["client", "terminal", "command"]),
    help="Seek approval only this way. By default, the first of these that can reach a person.",
)
@click.option("--approve-command", metavar="COMMAND", help="Gets each question as JSON, and prints yes to approve.")
@click.option("--approval-timeout", default=120, help="A question unanswered for this long is denied.", **SECONDS)
@click.option("--call-timeout", default=300, help="A tool that takes longer has failed.", **SECONDS)
@click.option("--start-timeout", default=60, help="The time that the server has to list its tools.", **SECONDS)
@click.argument("server", nargs=-1, required=True, metavar="-- SERVER_COMMAND...")
def command(
    record: Path,
    key: Path,
    log: Path | None,
    ask: str | None,
    approve_command: str | None,
    approval_timeout: float,
    call_timeout: float,
    start_timeout: float,
    server: tuple[str, ...],
) -> None:
    """Run an MCP server behind a signed decision.

    Give this command to the agent in place of the server's own. It exits with 2 if it cannot start.
    """
    from fieldkit.guard import Approver, Log, NotVerified, Policy, approvers
    from fieldkit.guard.approval import first_available

    if ask == "command" and approve_command is None:
        raise CannotGuardError("--ask command needs --approve-command.")
    ways: dict[str, Approver] = {"terminal": approvers.ask_on_terminal}
    if approve_command is not None:
        ways["command"] = approvers.ask_by_command(_split_command(approve_command))
    try:
        policy = Policy.open(record, key)
        call_log = Log(_open_log(log) if log else None)
    except NotVerified as error:
        raise CannotGuardError(f"{record} is not verified. {error}") from None
    except OSError as error:
        raise CannotGuardError(f"Cannot open {error.filename}: {error.strerror}.") from None
    _check_runnable(server[0])

    from fieldkit.guard import proxy  # the MCP SDK is slow to import, so only once the checks have passed

    settings = proxy.ProxySettings(
        ask_client=ask in (None, "client"),
        approver=first_available(*(way for name, way in ways.items() if ask in (None, name))),
        approval_seconds=approval_timeout,
        call_seconds=call_timeout,
        start_seconds=start_timeout,
    )
    proxy.run(policy, server, call_log, settings)


def _split_command(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise CannotGuardError(f"Cannot read --approve-command: {error}.") from None
    _check_runnable(words[0] if words else "")
    return words


def _check_runnable(program: str) -> None:
    if not shutil.which(program):
        raise CannotGuardError(f"Cannot run {program!r}: it is not a program on the PATH, or an executable file.")


def _open_log(path: Path) -> TextIO:
    """Open the log for appending. Only its owner can read a new one, since it holds calls' arguments."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    if os.path.sameopenfile(descriptor, 1):
        raise CannotGuardError("The log cannot go to standard output, which carries the protocol.")
    return os.fdopen(descriptor, "a")
