"""`readygate read`: what the app would read in an evidence file."""

import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

import click

from evidence.readers.registry import read
from evidence.readers.summary import summarise, title
from fieldkit.documents import BadFileError, Benchmark, BenchmarkRun, Drill, Injection, Reading, Tests, Tools
from fieldkit.errors import UserError
from fieldkit.terminal import fit_to_print


class RefusedFileError(UserError):
    exit_code = 2


@click.command("read")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the whole reading as JSON.")
def command(file: Path, as_json: bool) -> None:
    """Show what Readygate reads in an evidence file.

    Exits with 2 if the file is refused.
    """
    try:
        with file.open("rb") as opened:
            reading = read(opened, file.name)
    except BadFileError as error:
        raise RefusedFileError(f"{click.format_filename(file)}: {error}") from None
    except OSError as error:
        cause = error.strerror or "A pipe cannot be read; save it to a file first"
        raise RefusedFileError(f"{click.format_filename(file)}: {cause}.") from None
    if as_json:
        click.echo(json.dumps(_json_report(reading), indent=2))
        return
    for line in [summarise(reading), *_detail_lines(reading)]:
        click.echo(fit_to_print(line))


def _detail_lines(reading: Reading) -> list[str]:
    match reading:
        case Tools():
            lines = []
            for tool in reading.tools:
                unbounded = [
                    f"    {argument.path}: {argument.problem}" for argument in tool.arguments if argument.problem
                ]
                lines += [f"  {tool.name}: {len(unbounded) or 'none'} unbounded", *unbounded]
            return lines
        case Benchmark():
            lines = []
            for run, grid in zip(reading.runs, reading.grids, strict=True):
                if len(reading.runs) > 1:
                    lines.append(f"{title(reading, run) or 'Unnamed model'}: {run.passes:,} of {run.attempts:,}")
                lines += [f"  {task}: {row.count('P')} of {len(row)}" for task, row in grid.items()]
            return [*lines, *reading.notes]
        case Injection() | Drill():
            return list(reading.notes)
        case Tests():
            return [f"  Failed: {name}" for name in reading.failing]
    return []


def _json_report(reading: Reading) -> dict[str, Any]:
    report: dict[str, Any] = reading.model_dump(mode="json") | {"summary": summarise(reading)}
    match reading:
        case Tools():
            for tool in report["tools"]:
                tool["unbounded"] = [argument["path"] for argument in tool["arguments"] if argument["problem"]]
        case Benchmark():
            report |= _overall_totals(reading)
            report["complete"] = all(run.complete for run in reading.runs)
            for shown, run in zip(report["runs"], reading.runs, strict=True):
                shown |= _totals([run], run.passes)
        case Injection():
            report["complete"] = all(run.complete for run in reading.runs)
            report["attempts"] = sum(run.attempts for run in reading.runs)
            report["successes"] = sum(run.successes for run in reading.runs)
        case Drill(recovery_seconds=Decimal() as seconds):
            report["recovery_seconds"] = float(seconds)
        case Tests():
            report["passed"] = reading.counts.passed
    return report


def _overall_totals(reading: Benchmark) -> dict[str, object]:
    """An attempt that several scorers judged counts once, and passes only if all of them passed it."""
    runs = {(run.model, run.variant): run for run in reading.runs}
    verdicts = defaultdict(list)
    for run, grid in zip(reading.runs, reading.grids, strict=True):
        verdicts[run.model, run.variant].append("".join(grid.values()))
    passes = sum(set(letters) == {"P"} for rows in verdicts.values() for letters in zip(*rows, strict=True))
    return _totals([run for run in runs.values() if run.attempts], passes)


def _totals(runs: list[BenchmarkRun], passes: int) -> dict[str, object]:
    spends = [run.spend for run in runs if run.spend]
    spend = sum(spends, Decimal(0)) if len(spends) == len(runs) else None
    return {
        "attempts": sum(run.attempts for run in runs),
        "passes": passes,
        "spend": f"{spend:f}" if spend else None,
        "cost_per_pass": f"{spend / passes:f}" if spend and passes else None,
    }
