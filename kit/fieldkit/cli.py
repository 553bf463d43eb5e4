"""The `readygate` command. Each subcommand is a module, imported only when it is asked for."""

import pkgutil
import sys
from collections import Counter
from collections.abc import Iterator
from importlib import import_module

import click

from fieldkit import __version__
from fieldkit.errors import UserError
from fieldkit.signals import SignalReceivedError
from fieldkit.terminal import fit_to_print

SERVER_COMMANDS = {"backup", "beat", "diff", "manage", "migrate", "read", "restore", "serve", "web", "worker"}


def _command_modules() -> Iterator[tuple[str, str]]:
    """Each subcommand's name and module: the kit's own, and then the server's where it is installed."""
    yield from _modules_in("fieldkit.commands")
    from importlib.metadata import entry_points  # slow to import, and not needed to find one of the kit's commands

    for entry_point in entry_points(group="fieldkit.command_packages"):
        yield from _modules_in(entry_point.module)


def _modules_in(package: str) -> Iterator[tuple[str, str]]:
    for module in pkgutil.iter_modules(import_module(package).__path__):
        yield module.name, f"{package}.{module.name}"


class Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for name, _ in _command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = next((module for name, module in _command_modules() if name == cmd_name), None)
        if module is None and cmd_name in SERVER_COMMANDS and not ctx.resilient_parsing:
            ctx.fail(
                f"`readygate {cmd_name}` needs the server's install, and this is only the kit. "
                "Install the repository without #subdirectory=kit, in an environment of its own."
            )
        command: click.Command | None = import_module(module).command if module else None
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(click.Context(command, ctx, name, **command.context_settings), rest)
        return name, command, rest


def _refuse_repeats(ctx: click.Context, args: list[str]) -> None:
    """Fail if a single-value option is repeated. click would silently keep only the last value."""
    _, _, given = ctx.command.make_parser(ctx).parse_args(list(args))
    for option, times in Counter(given).items():
        if times > 1 and isinstance(option, click.Option):
            is_switch = option.is_bool_flag and not option.secondary_opts
            if not (option.multiple or option.count or is_switch):
                ctx.fail(f"{max(option.opts, key=len)} is given {times} times, and takes one value. Give it once.")


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def readygate() -> None:
    """May this model run behind this agent?"""


def main() -> None:
    """Run the command line. A `UserError` from a subcommand is printed as one line, and sets the exit code."""
    try:
        sys.exit(readygate.main(prog_name="readygate", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        click.echo(f"Error: {error.format_message()}", err=True)
        sys.exit(error.exit_code)
    except UserError as error:
        click.echo(fit_to_print(f"Error: {error}"), err=True)
        sys.exit(error.exit_code)
    except (click.Abort, SignalReceivedError):
        sys.exit(130)
