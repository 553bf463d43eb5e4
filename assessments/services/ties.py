"""What makes a result the same result, and what a run is tied to for good: a snapshot, a build and prices."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from assessments.models import Build, Result
from assessments.services.builds import make_build, save_build
from checklists.content import Content
from checklists.model_ids import is_exact, may_be
from checklists.situation import Situation
from fieldkit.documents import Benchmark, BenchmarkRun, Drill, Injection, InjectionRun, Reading
from watches.versions import in_force_at


def results_in(reading: Reading) -> list[tuple[str, BenchmarkRun | InjectionRun | Drill]]:
    """Each result in a file: its fingerprint and its figures."""
    match reading:
        case Drill(recovery_seconds=seconds):
            outcome = [reading.passed, None if seconds is None else float(seconds)]
            return [(_fingerprint("drill", reading.fallback, reading.ran_at, outcome), reading)]
        case Injection(runs=runs):
            return [
                (_fingerprint("injection", run.model, run.ran_at, [run.attempts, run.successes]), run) for run in runs
            ]
        case Benchmark(runs=benchmarks, grids=grids):
            return [_benchmark(run, grid) for run, grid in zip(benchmarks, grids, strict=True)]
    return []


def _benchmark(run: BenchmarkRun, grid: dict[str, str]) -> tuple[str, BenchmarkRun]:
    outcomes = sorted([task, "".join(sorted(letters))] for task, letters in grid.items())
    errors = sum(letters.count("E") for letters in grid.values())  # older readings did not count them
    return _fingerprint("benchmark", run.model, run.ran_at, outcomes), run.model_copy(update={"errors": errors})


def _fingerprint(kind: str, name: str | None, start: datetime | None, outcomes: object) -> str:
    """Stored with each result, so it must never change. The start is cut to the second, as many formats cut it."""
    fields = [kind, (name or "").casefold(), start and int(start.timestamp()), outcomes]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def runs_of(content: Content) -> Q:
    """Finds the runs that may be of this snapshot. `is_about` has the last word."""
    named = Q(model__iendswith=content.snapshot) | Q(model__iendswith=content.model)
    return Q(snapshot=content.snapshot) | Q(named, snapshot="")


def is_about(result: Result, situation: Situation) -> bool:
    """Whether it is a run of this snapshot, or a drill of this fallback."""
    content = situation.content
    if isinstance(result.figures, Drill):
        return situation.is_for_fallback(result.figures)
    if result.snapshot:
        return result.snapshot == content.snapshot
    return bool(result.model) and (may_be(result.model, content.snapshot) or may_be(result.model, content.model))


def snapshot_at(content: Content, moment: datetime) -> str:
    """What the id under assessment meant at that moment; empty while nothing says."""
    if pin := content.pins.get("snapshot"):
        return in_force_at(pin.source, moment).facts.resolves_to or content.model
    return content.model if is_exact(content.model) else ""


def _snapshot_named(result: Result, content: Content) -> str:
    if not result.model:
        return ""
    if may_be(result.model, content.model):
        return snapshot_at(content, result.counts_from)
    return content.snapshot if may_be(result.model, content.snapshot) else ""


def tie_new(result: Result, own: Sequence[Situation], others: Sequence[Sequence[Situation]]) -> None:
    """Tie a run that is being recorded, without saving it.

    `own` is the assessment that it was sent to, and `others` are the system's other assessments. Each is given as its
    live revisions, with the one whose build a new run gets first.
    """
    home = own
    for revisions in (own, *others):
        if snapshot := next(filter(None, (_snapshot_named(result, revision.content) for revision in revisions)), ""):
            result.snapshot, home = snapshot, revisions
            break
    else:
        # A file that names no model, or that names it as a lead has explained before, is of the model it was sent to.
        explained = {
            attachment.run.model
            for revision in own
            for attachment in revision.content.attachments
            if attachment.stands_for and attachment.run
        }
        if not result.model or result.model in explained:
            result.snapshot = next(
                filter(None, (snapshot_at(revision.content, result.counts_from) for revision in own)), ""
            )
    situation, changed_at = home[0], home[0].content.tools_changed_at
    if situation.content.tools or situation.tools_known:
        result.build = save_build(make_build(situation.offered, situation.content.prompts))
    result.build_is_provisional = result.build is None or (len(home) == 1 and not situation.build_known)
    result.predates_build = changed_at is not None and result.counts_from < changed_at
    for revision in home:
        _tie_prices(result, revision.content)


def tie_pushed(result: Result, revisions: Sequence[Situation], build: Build) -> None:
    """Tie a run that was pushed with its build, as a run of the model of these live revisions. Does not save."""
    named = (_snapshot_named(result, revision.content) for revision in revisions)
    meant = (snapshot_at(revision.content, result.counts_from) for revision in revisions)
    result.snapshot = next(filter(None, named), "") or next(filter(None, meant), "")
    result.build, result.pushed = build, True
    for revision in revisions:
        _tie_prices(result, revision.content)


def tie_rest(result: Result, draft: Situation) -> None:
    """Tie a run to whatever was unknown when it was recorded, and that this draft now knows."""
    if result.kind == "drill":
        return
    before = (result.snapshot, result.prices, result.build_is_provisional)
    result.snapshot = result.snapshot or _snapshot_named(result, draft.content)
    _tie_prices(result, draft.content)
    if result.build_is_provisional and draft.build_known and result.snapshot in ("", draft.content.snapshot):
        forbidden = {tool.definition.fingerprint for tool in draft.content.tools} - draft.offered
        offered = set(result.build.tools or ()) - forbidden if result.build else draft.offered
        prompts = (result.build and result.build.prompts) or draft.content.prompts
        result.build, result.build_is_provisional = save_build(make_build(offered, prompts)), False
    if before != (result.snapshot, result.prices, result.build_is_provisional):
        result.save(update_fields=["snapshot", "prices", "build", "build_is_provisional"])


def _tie_prices(result: Result, content: Content) -> None:
    if result.prices is None and result.snapshot == content.snapshot:
        result.prices = prices_at(content, result.counts_from)


def prices_at(content: Content, moment: datetime) -> dict[str, str] | None:
    pin = content.pins.get("pricing")
    prices = in_force_at(pin.source, moment).facts.prices if pin else {}
    return {name: str(price) for name, price in prices.items()} or None
