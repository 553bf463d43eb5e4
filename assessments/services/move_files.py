"""Result files that a lead has dropped on a move: which system each is of, and recording them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from assessments.models import Assessment, System
from assessments.services import uploads
from assessments.services.locks import with_revisions
from assessments.services.moves import Move, situation_of
from checklists.content import RESULT_KINDS
from checklists.model_ids import may_be, plainly_differ
from evidence.models import Evidence, PendingUpload
from fieldkit.builds import build_hash
from fieldkit.documents import Benchmark, Injection, Run
from fieldkit.errors import UserError
from fieldkit.slugs import slugify
from fieldkit.wording import listed
from teams.access import require_role
from teams.models import Member, Role

MAX_WORDS = 40  # of a file's name or label, in which a system's name is looked for


@dataclass(frozen=True)
class Candidate:
    """A system on the old model, and what tells its files from the others'."""

    system: System
    challenger: Assessment | None
    models: set[str]  # the new model's id, and the snapshot that it means
    builds: set[str]
    tasks: set[str]  # those of the incumbent's benchmark


@dataclass(frozen=True)
class Match:
    upload: PendingUpload
    why: str
    challenger: Assessment | None = None  # set only if all that the file says points to this one
    can_be_recorded: bool = True


def pending(member: Member, move: Move) -> QuerySet[PendingUpload]:
    return PendingUpload.objects.filter(team=member.team_id, place=move.place, added_by=member).order_by("pk")


def load_candidates(move: Move, now: datetime) -> list[Candidate]:
    challengers = {challenger.system_id: challenger for challenger in with_revisions(move.challengers)}
    decisions = [incumbent.decision for incumbent in with_revisions(move.incumbents) if incumbent.decision]
    benchmarks = {signed.pk: situation_of(signed, now).latest("benchmark") for signed in decisions}
    files = Evidence.objects.in_bulk([run.evidence for run in benchmarks.values() if run])
    candidates = []
    for signed in decisions:
        system, run = signed.assessment.system, benchmarks[signed.pk]
        challenger = challengers.get(system.pk)
        situation = situation_of((challenger and (challenger.working or challenger.decision)) or signed, now)
        shipped = [
            tool.definition.fingerprint for tool in situation.callable_tools if tool.name not in signed.frozen.withheld
        ]
        builds = {situation.build, build_hash(shipped, situation.prompts_sha256)}
        models = {move.new, situation.content.snapshot if challenger else move.new}
        candidates.append(Candidate(system, challenger, models, builds, _tasks(files[run.evidence]) if run else set()))
    return candidates


def _tasks(file: Evidence) -> set[str]:
    return {task for grid in file.reading.grids for task in grid} if isinstance(file.reading, Benchmark) else set()


def _runs(file: Evidence) -> Sequence[Run]:
    return file.reading.runs if isinstance(file.reading, Benchmark | Injection) else ()


def _phrases(upload: PendingUpload) -> set[str]:
    """Each run of words in the file's name and in its runs' labels, as a slug."""
    assert upload.evidence
    phrases = set()
    for text in {upload.name, *(run.variant or "" for run in _runs(upload.evidence))}:
        words = slugify(text.replace(".", " ").replace("_", " ")).split("-")[:MAX_WORDS]
        phrases |= {"-".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
    return phrases


def match_files(member: Member, move: Move, candidates: Sequence[Candidate]) -> list[Match]:
    """The member's files that have been read, and wait to be recorded."""
    waiting = list(pending(member, move).exclude(evidence=None).select_related("evidence"))
    phrases = [_phrases(upload) for upload in waiting]
    # Any of the team's systems, so that the file of one that is not being moved is never taken for another's.
    named = System.objects.filter(team=move.team_id, slug__in=set().union(*phrases)).in_bulk()
    return [
        _match(upload, move, candidates, [system for system in named.values() if system.slug in own])
        for upload, own in zip(waiting, phrases, strict=True)
    ]


def _refusal(file: Evidence, move: Move, models: set[str]) -> str:
    """Why the file can be recorded for no system of the move; empty if it can."""
    if file.kind not in RESULT_KINDS:
        return "It is no benchmark, injection run or drill."
    if uploads.is_single_attempt(file):
        return "It is part of a run. Send the run's files in one zip."
    names = {run.model or "" for run in _runs(file)}
    others = {name for name in names if name == move.old or any(plainly_differ(name, model) for model in models)}
    return f"It is a run of {listed(sorted(others))}, and not of {move.new}." if names and others == names else ""


def _match(upload: PendingUpload, move: Move, candidates: Sequence[Candidate], named: list[System]) -> Match:
    file = upload.evidence
    assert file
    models = {move.new}.union(*(candidate.models for candidate in candidates))
    if refusal := _refusal(file, move, models):
        return Match(upload, refusal, can_be_recorded=False)
    runs = [run for run in _runs(file) if any(may_be(run.model, model) for model in models)]
    if _runs(file) and not runs:
        return Match(upload, f"It names its model as {_runs(file)[0].model}, which may not be {move.new}.")
    builds, tasks = {run.build for run in runs if run.build}, _tasks(file)
    clues = {
        "build": {one.system for one in candidates if builds & one.builds},
        "tasks": {one.system for one in candidates if tasks and 2 * len(tasks & one.tasks) >= len(tasks)},
        # "support-agent-eu.json" names Support agent EU, and not Support agent too.
        "name": {one for one in named if not any(f"-{one.slug}-" in f"-{o.slug}-" for o in named if o != one)},
    }
    if builds and not clues["build"]:
        return Match(upload, "It ran on a build that none of these systems has.", can_be_recorded=False)
    clues = {clue: systems for clue, systems in clues.items() if systems}
    if not clues:
        return Match(upload, "Nothing in it says which system it is of.")
    systems = set.intersection(*clues.values())
    if not systems:
        said = (f"by its {clue}, {_names(systems)}" for clue, systems in clues.items())
        return Match(upload, f"It points to different systems: {'; '.join(said)}.")
    if len(systems) > 1:
        return Match(upload, f"It fits {_names(systems)} alike.")
    challenger = next((one.challenger for one in candidates if one.system in systems), None)
    if challenger is None:
        return Match(upload, f"It seems to be of {_names(systems)}, which has no draft in this move.")
    return Match(upload, f"Matched by its {listed(list(clues))}.", challenger)


def _names(systems: set[System]) -> str:
    return listed(sorted(system.name for system in systems))


def record(member: Member, move: Move, chosen: Mapping[int, str], now: datetime) -> tuple[int, list[str]]:
    """Record each file, by its upload's id, for the challenger with the chosen id. With none it stays in the library.

    Returns how many were recorded, and why each that still waits was refused.
    """
    require_role(member, Role.LEAD)
    by_id = {str(one.challenger.pk): one for one in load_candidates(move, now) if one.challenger}
    recorded, refusals = 0, []
    for upload in pending(member, move).filter(pk__in=chosen).exclude(evidence=None).select_related("evidence"):
        assert upload.evidence
        try:
            if chosen[upload.pk]:
                _record(member, move, upload.evidence, by_id.get(chosen[upload.pk]), now)
                recorded += 1
        except UserError as error:
            refusals.append(f"{upload.name} was not recorded. {error}")
        else:
            upload.delete()
    return recorded, refusals


def _record(member: Member, move: Move, file: Evidence, candidate: Candidate | None, now: datetime) -> None:
    if candidate is None or candidate.challenger is None:
        raise UserError("That system is no longer part of this move.")
    if refusal := _refusal(file, move, candidate.models):
        raise UserError(refusal)
    builds = {run.build for run in _runs(file) if run.build}
    if builds and not builds & candidate.builds:
        raise UserError(f"It ran on a build that {candidate.system.name} does not have.")
    uploads.attach_file(member, candidate.challenger.pk, uploads.ANY_RESULT, file, now)
