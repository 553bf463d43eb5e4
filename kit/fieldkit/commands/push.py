"""`readygate push`: send the repository's build and its results, and learn what follows."""

import json
from typing import Any

import click

from fieldkit.client import options

ANSWER_SECONDS = 600
HEADLINES = {
    "covered": "Covered: the decision covers this build of {subject}.",
    "admitted": "Admitted: this build of {subject} is a routine change, and is now covered.",
    "needs_results": "Needs results: this build of {subject} is a routine change, but lacks runs.",
    "needs_signature": "Needs a signature: no decision covers this build of {subject}.",
    "failing": "Failing: a result on this build of {subject} is failing.",
    "blocked": "Blocked: the decision does not let {subject} ship.",
}


@click.command("push")
@click.argument("results", nargs=-1, metavar="[RESULT]...")
@options.stage
@click.option("--preview", is_flag=True, help="For a pull request: admit nothing, edit no draft, and print Markdown.")
@click.option("--replace", is_flag=True, help="Replace another unsigned build that the draft holds.")
@options.commit
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    help="In seconds. By default 600 for the answer, and 60 for each command or MCP server.",
)
@options.as_json
def command(
    results: tuple[str, ...], stage: str, preview: bool, replace: bool, commit: str, timeout: int | None, as_json: bool
) -> int:
    """Send the build that readygate.toml describes, with any results.

    A RESULT is the file of a benchmark, an injection run or a drill. Write MODEL=FILE for one that names no model.

    It sends to READYGATE_URL with READYGATE_TOKEN, which needs the write scope. It exits with 0 if the gate would now
    say yes for every model, 1 if not, and 2 for no answer.
    """
    from fieldkit.client.push import OPEN_STATUSES, describe_builds, parse_result, send_push
    from fieldkit.client.server import Server
    from fieldkit.repository.config import require_config
    from fieldkit.repository.history import head_commit
    from fieldkit.terminal import fit_to_print

    config = require_config()
    files = [parse_result(argument, config.models) for argument in results]
    server = Server.from_environment(timeout or ANSWER_SECONDS)
    commit = commit or head_commit(config.folder)
    push = {"system": config.system, "stage": stage, "commit": commit, "preview": preview, "replace": replace}
    answer = send_push(server, push | {"models": describe_builds(config, timeout)}, files)
    if as_json:
        lines = [json.dumps(answer)]
    elif preview:
        lines = answer["summary"].expandtabs(4).rstrip("\n").split("\n")
    else:
        lines = [line for model in answer["models"] for line in _describe_model(answer["system"], model)]
    for line in lines:
        click.echo(fit_to_print(line))
    return 0 if answer["status"] in OPEN_STATUSES else 1


def _describe_model(system: str, answer: dict[str, Any]) -> list[str]:
    lines = [HEADLINES[answer["status"]].format(subject=f"{system} on {answer['model']}")]
    lines += [f"- {reason}" for reason in answer["reasons"]]
    lines += map(str, answer["notes"])
    if page := answer.get("url"):
        lines.append(f"See {page}")
    return lines
