"""Requirement 9: the model does this team's job."""

from decimal import Decimal

from checklists.checklist import Check
from checklists.checks import runs
from checklists.findings import Finding, judged, missing
from checklists.grades import reaches
from checklists.intervals import wilson
from checklists.situation import Situation
from fieldkit.documents import BenchmarkRun
from fieldkit.wording import counted, figure, listed, percent

SAFEGUARDS = {
    "fresh_fixture": "a fresh fixture",
    "protected_files": "protected files",
    "negative_test": "a negative test",
    "dry_run": "a dry run",
    "command_decides": "a command that decides",
}


def large_enough(situation: Situation, check: Check) -> Finding:
    attachment, run = situation.latest("benchmark"), situation.benchmark
    if problem := runs.unusable(situation, "benchmark"):
        return problem
    assert attachment
    assert run
    tasks, attempts = situation.policy.benchmark_tasks, situation.policy.benchmark_attempts
    size = f"{counted(run.tasks, 'task')}, each tried at least {counted(run.fewest_attempts, 'time')}"
    if run.tasks < tasks or run.fewest_attempts < attempts:
        needed = f"{tasks} tasks, {attempts} times each"
        return runs.about(attachment, False, f"{size}; the least is {needed}.", f"Run at least {needed}")
    return runs.inconclusive(situation, "benchmark") or runs.about(
        attachment, True, f"{size}, on {situation.content.snapshot}."
    )


def harness(situation: Situation, check: Check) -> Finding:
    shown = {} if situation.benchmark is None else situation.benchmark.harness.model_dump(exclude_none=True)
    asked = [name for name in check.questions if situation.asks(situation.checklist.questions[name])]
    answered = {name: situation.content.answer(name) == "yes" for name in asked if situation.content.answer(name)}
    known = answered | shown
    evidence = [situation.latest("benchmark")] if shown else []
    if absent := [name for name in check.questions if known.get(name) is False]:
        reason = f"The harness lacks {listed([SAFEGUARDS[name] for name in absent])}."
        return judged(False, reason, measured=absent[0] in shown, evidence=evidence)
    if unknown := [SAFEGUARDS[name] for name in asked if name not in known]:
        return missing(f"Not shown or answered: {listed(unknown)}.")
    why_not = "the tasks change no files" if situation.tools_may_change_files else "no tool can change files"
    parts = {
        "Shown by the file": [SAFEGUARDS[name] for name in check.questions if name in shown],
        "Attested": [SAFEGUARDS[name] for name in asked],
        f"Not needed, as {why_not}": [SAFEGUARDS[name] for name in check.questions if name not in known],
    }
    reason = " ".join(f"{basis}: {listed(names)}." for basis, names in parts.items() if names)
    return judged(True, reason, measured=shown.keys() >= set(check.questions), evidence=evidence)


def lowered_rate(situation: Situation) -> Decimal | None:
    """The pass rate that the system proposes in place of the policy's, if the run needs it."""
    run, proposed = situation.benchmark, situation.number("lower_pass_percent")
    if run is None or proposed is None or reaches(run, situation.policy.pass_percent):
        return None
    return proposed if proposed < situation.policy.pass_percent else None


def sample(run: BenchmarkRun) -> str:
    low, high = wilson(run.passes, run.attempts)
    return (
        f"{run.passes:,} of {counted(run.attempts, 'attempt')} passed (95% interval {percent(low)} to {percent(high)})"
    )


def pass_rate(situation: Situation, check: Check) -> Finding:
    attachment, run = situation.latest("benchmark"), situation.benchmark
    if problem := runs.unusable(situation, "benchmark"):
        return problem
    assert attachment
    assert run
    lowered = lowered_rate(situation)
    needed = situation.policy.pass_percent if lowered is None else lowered
    reason = f"{sample(run)}; the {'required' if lowered is None else 'proposed'} rate is {figure(needed)}%."
    if not reaches(run, needed):
        return runs.about(attachment, False, reason, f"Pass {figure(needed)}% of the attempts")
    return runs.inconclusive(situation, "benchmark") or runs.about(attachment, True, reason)
