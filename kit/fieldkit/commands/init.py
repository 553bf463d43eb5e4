"""`readygate init`: a first `readygate.toml`."""

import re
from pathlib import Path

import click


@click.command("init")
@click.option("--system", metavar="SLUG", help="The system's slug. By default, the folder's name.")
@click.option("--model", "models", multiple=True, metavar="ID", help="A model that it runs. Repeat it for several.")
def command(system: str | None, models: tuple[str, ...]) -> None:
    """Write readygate.toml from the prompts, tool files and MCP configuration in this folder.

    It runs nothing, and leaves a file that is already there as it is.
    """
    from fieldkit.repository.config import FILE_NAME, PLACEHOLDER_MODEL, BuildError
    from fieldkit.repository.discovery import Findings
    from fieldkit.slugs import slugify
    from fieldkit.terminal import fit_to_print
    from fieldkit.wording import listed

    folder = Path.cwd()
    system = system or slugify(re.sub("[_.]", " ", folder.name)) or "agent"
    found = Findings(folder)
    content = found.as_toml(system, list(dict.fromkeys(models)) or [PLACEHOLDER_MODEL]).encode(errors="replace")
    try:
        with (folder / FILE_NAME).open("xb") as file:
            file.write(content)
    except FileExistsError:
        click.echo(f"{FILE_NAME} is already here, and is left as it is.")
        return
    except OSError as error:
        raise BuildError(f"Cannot write {FILE_NAME}: {error.strerror}.") from None
    lines = [
        f"Wrote {FILE_NAME} for {system}.",
        f"Prompts: {listed(found.prompts) or 'none found. Name them in prompts or prompts_command'}.",
        f"Tools: {listed([*found.tools, *filter(None, [found.mcp])]) or 'none found. Name them, or write tools = []'}.",
    ]
    if not models:
        lines.append(f"Put the model's id in place of {PLACEHOLDER_MODEL}.")
    lines.append("Add any prompts and tools that are in code, check with `readygate tools`, then run `readygate push`.")
    for line in lines:
        click.echo(fit_to_print(line))
