"""`readygate attach`: evidence and results from a pipeline."""

from pathlib import Path

import click


@click.command("attach")
@click.argument("system")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", required=True, metavar="ID", help="The assessment's model id.")
@click.option(
    "--to",
    "question",
    required=True,
    metavar="QUESTION",
    help="tools, drill, benchmark, injection, or a question that needs proof, such as closed_set.",
)
@click.option("--revise", is_flag=True, help="Start a new revision if the assessment has no draft.")
@click.option("--replace", is_flag=True, help="With --to tools and one whole list: remove the tools that it lacks.")
@click.option("--timeout", type=click.IntRange(1, 86_400), default=600, show_default=True, help="In seconds, a file.")
def command(
    system: str, files: tuple[Path, ...], model: str, question: str, revise: bool, replace: bool, timeout: int
) -> int:
    """Attach FILES as evidence to the draft of SYSTEM on a model.

    A benchmark, an injection run or a drill needs no draft. It is recorded at any time, and can shut the gate.

    SYSTEM is the system's slug. It sends to READYGATE_URL with READYGATE_TOKEN, which needs the write scope. It exits
    with 0 once every file is attached, 1 if one was refused or held back, and 2 for no answer.
    """
    from fieldkit.client.attach import NotAttachedError, attach_file, find_assessment
    from fieldkit.client.server import Server
    from fieldkit.terminal import fit_to_print
    from fieldkit.wording import counted

    if replace and (question != "tools" or len(files) > 1):
        raise click.UsageError("--replace needs --to tools and one file.")
    server = Server.from_environment(timeout)
    assessment_id = find_assessment(server, system, model, question, revise=revise)
    exit_code = 0
    for path in files:
        try:
            outcome = attach_file(server, assessment_id, question, path, replace=replace)
        except NotAttachedError as error:  # the remaining files are still sent
            click.echo(fit_to_print(f"Error: {path} was not attached. {error}"), err=True)
            exit_code = error.exit_code
            continue
        removed = f" Removed {counted(outcome.removed_tools, 'tool')}." if replace else ""
        headline = f"Attached {path} ({outcome.summary}).{removed} The ceiling is {outcome.ceiling.title()}."
        for line in filter(None, [headline, outcome.grades, outcome.to_do]):
            click.echo(fit_to_print(line))
    return exit_code
