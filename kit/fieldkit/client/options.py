"""The command-line options that `gate` and `push` share."""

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

stage = click.option("--stage", type=click.Choice(["production", "trial"]), default="production", show_default=True)
commit = click.option(
    "--commit", envvar=COMMIT_VARIABLES, default="", help="Logged with the answer. By default, the CI's."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the whole answer as JSON.")
