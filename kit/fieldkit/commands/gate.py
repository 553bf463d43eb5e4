"""`readygate gate`: the step that stops a pipeline from shipping what nobody signed."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

COMMIT_VARIABLES = [
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "CIRCLE_SHA1",
    "BUILDKITE_COMMIT",
    "BITBUCKET_COMMIT",
    "BUILD_SOURCEVERSION",
    "GIT_COMMIT",
]


@click.command("gate")
@click.argument("system")
@click.option(
    "--model",
    "models",
    required=True,
    multiple=True,
    metavar="ID",
    help="The model id, or the snapshot that it resolves to. Repeat it to ask about several: all must be yes.",
)
@click.option(
    "--tools",
    required=True,
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="A JSON file of the agent's tools, or '[]' for none. Repeat it to merge several files.",
)
@click.option("--stage", type=click.Choice(["production", "trial"]), default="production", show_default=True)
@click.option("--commit", envvar=COMMIT_VARIABLES, default="", help="Logged with the answer. By default, the CI's.")
@click.option("--timeout", type=click.IntRange(1, 3600), default=15, show_default=True, help="In seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole answer as JSON.")
def command(
    system: str, models: tuple[str, ...], tools: tuple[Path, ...], stage: str, commit: str, timeout: int, as_json: bool
) -> int:
    """Ask whether SYSTEM may ship with this model and these tools.

    SYSTEM is the system's slug. It asks READYGATE_URL with READYGATE_TOKEN, and exits with 0 for yes, 1 for no and 2
    for no answer.
    """
    from fieldkit.client.gate import ask_gate
    from fieldkit.client.server import NoAnswerError, Server
    from fieldkit.terminal import fit_to_print

    models = tuple(dict.fromkeys(models))
    answers = []
    for model in models:
        try:
            answers.append(ask_gate(Server.from_environment(timeout), system, model, stage, tools, commit))
        except NoAnswerError as error:  # the remaining models are still asked about
            about = f"No answer for {model}. " if len(models) > 1 else ""
            click.echo(fit_to_print(f"Error: {about}{error}"), err=True)
    if len(answers) < len(models):
        exit_code = NoAnswerError.exit_code
    else:
        exit_code = 0 if all(answer["allowed"] for answer in answers) else 1
    if not as_json:
        lines = [line for answer in answers for line in _describe_answer(answer)]
    elif len(models) > 1:
        lines = [json.dumps({"allowed": exit_code == 0, "answers": answers})]
    else:
        lines = [json.dumps(answer) for answer in answers]
    for line in lines:
        click.echo(fit_to_print(line))
    return exit_code


def _describe_answer(answer: dict[str, Any]) -> list[str]:
    subject = f"{answer['model']} in {answer['stage']}"
    if answer["allowed"]:
        lines = [f"Yes: {answer['system']} may run {subject}."]
        if until := answer.get("exception_until"):
            lines.append(
                f"The decision has re-opened, and an exception holds the gate open until {_format_time(until)}."
            )
    else:
        lines = [f"No: {answer['system']} may not run {subject}.", *(f"- {reason}" for reason in answer["reasons"])]
        if page := answer.get("url"):
            lines.append(f"See {page}")
    return lines


def _format_time(timestamp: object) -> str:
    try:
        moment = datetime.fromisoformat(str(timestamp)).astimezone(UTC)
    except (ValueError, OverflowError):
        return str(timestamp)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"
