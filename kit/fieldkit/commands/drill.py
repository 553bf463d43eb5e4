"""`readygate drill`: a timed rehearsal of the rollback, as evidence for requirement 3."""

from pathlib import Path

import click


@click.command("drill")
@click.argument("plan", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The evidence to write.")
def command(plan: Path, out: Path) -> int:
    """Rehearse the rollback in PLAN, a TOML file, and time the recovery.

    It always restores, and writes the evidence whether the drill passed or not. It exits with 0 for a pass, 1 for a
    failed or void drill, 2 for a mistake in the plan and 130 if interrupted.
    """
    from fieldkit.drill import DrillRunner
    from fieldkit.terminal import print_line

    drill = DrillRunner(plan, out)
    passed = drill.run()
    for line in [*drill.faults, f"The drill {'passed' if passed else 'failed'}. The evidence is in {out}."]:
        print_line(line)
    if drill.interrupted:
        return 130
    return 0 if passed else 1
