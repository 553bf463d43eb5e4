"""Keeping a draft's citations in step with its system's results, so that the rule reads the ones that count."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from django.db.models import Q
from django.urls import reverse

from assessments.models import Result, Revision
from assessments.services import builds, ties
from checklists.checklist import Question
from checklists.content import RESULT_KINDS, Attachment, Content, Exhibit
from checklists.grades import Grade
from checklists.situation import Situation
from evidence.models import Evidence
from fieldkit.documents import BenchmarkRun, Drill, InjectionRun, Tests, Tools
from teams.notices import notify_members

MAX_DISPLACED = 10  # of each kind, kept in a draft beside the result that counts

Counted = dict[str, tuple[str, int | None]]


def exhibit_of(evidence: Evidence) -> Exhibit:
    return Exhibit(
        evidence=evidence.pk, name=evidence.name, sha256=evidence.sha256, url=evidence.url, summary=evidence.summary
    )


def attachment_of(evidence: Evidence, slot: str, member_id: int) -> Attachment:
    """The evidence with its reading copied in, so that a signed revision keeps the reading that was signed."""
    attachment = Attachment(
        **dict(exhibit_of(evidence)),
        slot=slot,
        by=sorted({evidence.added_by_id, member_id, (evidence.proof or evidence).added_by_id}),
        entered=evidence.entered,
        proof=exhibit_of(evidence.proof) if evidence.proof else None,
    )
    match evidence.reading:
        case Tools(complete=complete, tools=tools) if slot == "tools":
            attachment.complete, attachment.tool_names = complete, [tool.name for tool in tools]
        case Tests(counts=counts):
            attachment.tests = counts
        case Drill() as drill:
            attachment.drill = drill
    if slot == evidence.kind:
        results = ties.results_in(evidence.reading)
        attachment.results = [fingerprint for fingerprint, _ in results]
        attachment.benchmarks = [run for _, run in results if isinstance(run, BenchmarkRun)]
        attachment.injections = [run for _, run in results if isinstance(run, InjectionRun)]
    return attachment


def citation_of(result: Result) -> Attachment:
    """A run as a revision on its build would cite it."""
    attachment = attachment_of(result.evidence, result.kind, result.recorded_by_id)
    attachment.chosen = result.position if len(attachment.runs) > 1 else None
    _copy_ties(attachment, result)
    attachment.stands_for = "" if result.model == result.snapshot else result.snapshot
    return attachment


def _copy_ties(attachment: Attachment, result: Result) -> None:
    attachment.recorded_at = result.recorded_at
    attachment.resolved_to = result.snapshot
    attachment.prices = {name: Decimal(price) for name, price in (result.prices or {}).items()}


def cites(attachment: Attachment | None, result: Result) -> bool:
    """Whether the attachment's counting run or drill is this result."""
    if attachment is None or attachment.results:
        return attachment is not None and attachment.result == result.fingerprint
    return (attachment.evidence, attachment.chosen or 0) == (result.evidence_id, result.position)


def counted_runs(situation: Situation) -> Counted:
    """For each kind of run, the file and the run in it that count."""
    latest = {slot: situation.latest(slot) for slot in ("benchmark", "injection")}
    return {slot: (run.mark, run.chosen) for slot, run in latest.items() if run and run.run}


def inputs(situation: Situation) -> object:
    """All that `update` depends on in a draft. An edit that leaves this alone needs no update."""
    content = situation.content
    cited = [
        (attachment.mark, attachment.chosen, attachment.stands_for, attachment.ran_on)
        for attachment in content.attachments
        if attachment.results
    ]
    pins = {key: pin.version for key, pin in content.pins.items()}
    build = situation.offered, situation.prompts_sha256, situation.tools_known, situation.build_known
    return cited, pins, build, content.answer("fallback")


def update(draft: Revision, situation: Situation, counted_before: Counted | None = None) -> list[str]:
    """Attach the results that the checks use, detach those set aside, and copy in each run's ties. Does not save.

    An answer about a run that no longer counts is cleared, and its author is told. Returns the questions of those.
    """
    content = situation.content
    before = counted_runs(situation) if counted_before is None else counted_before
    cited = [attachment for attachment in content.attachments if attachment.slot in RESULT_KINDS]
    _upgrade(content, cited)
    results = Result.objects.filter(system=draft.assessment.system_id).select_related("build")
    known = results.filter(fingerprint__in=[fingerprint for attachment in cited for fingerprint in attachment.results])
    by_fingerprint = {result.fingerprint: result for result in known}
    for attachment in cited:
        own = [by_fingerprint[fingerprint] for fingerprint in attachment.results]
        _update_citation(draft, attachment, own, situation)
    for kind in RESULT_KINDS:
        for result in _candidates(draft, kind, situation):
            _cite(draft, result, situation)
        _prune(kind, {result.fingerprint for result in by_fingerprint.values() if result.pushed}, situation)
    after = counted_runs(replace(situation))  # a copy, since a situation caches which runs count
    cleared = []
    for question in situation.checklist.questions.values():
        displaced = question.about in before and before[question.about] != after.get(question.about)
        if displaced and question.id in content.answers:
            _clear_answer(draft, question, situation)
            cleared.append(question.text)
    return cleared


def _clear_answer(draft: Revision, question: Question, situation: Situation) -> None:
    assessment, answer = draft.assessment, situation.content.answers.pop(question.id)
    text = f"{assessment.title}: another {question.about} run now counts, so “{question.text}” needs a new answer."
    number = situation.checklist.requirement_asking[question.id].number
    notify_members([answer.by or assessment.owner_id], text, reverse("requirement", args=[assessment.pk, number]))


def _upgrade(content: Content, cited: list[Attachment]) -> None:
    """Version 1 of the database held runs and drills as plain attachments, and listed the removed ones."""
    content.removed = [removal for removal in content.removed if removal.attachment.slot not in RESULT_KINDS]
    for attachment in cited:
        if attachment.results:
            continue
        read = attachment_of(Evidence.objects.get(pk=attachment.evidence), attachment.slot, attachment.by[0])
        attachment.results = read.results
        attachment.benchmarks = read.benchmarks
        attachment.injections = read.injections
        for staleness in content.stale.values():
            if attachment.mark in staleness.known:
                staleness.known += attachment.results


def _counts_though_set_aside(result: Result, situation: Situation) -> bool:
    """Only a newer drill answers a failing one: requirement 3 cannot be waived."""
    return result.kind == "drill" and situation.grade(result.figures) == Grade.FAILING


def _is_left_out(result: Result, situation: Situation) -> bool:
    return result.set_aside_by_id is not None and not _counts_though_set_aside(result, situation)


def _update_citation(draft: Revision, attachment: Attachment, results: list[Result], situation: Situation) -> None:
    """Bring one citation in line with its file's results."""
    for result in results:
        ties.tie_rest(result, situation)
    chosen = next((result for result in results if result.fingerprint == attachment.result), None)
    own = [chosen] if chosen else [result for result in results if ties.is_about(result, situation)]
    if own and all(_is_left_out(result, situation) for result in own):
        situation.content.attachments.remove(attachment)
    elif chosen and attachment.runs:
        _copy_ties(attachment, chosen)
        if chosen.pushed and situation.model_of(attachment) != situation.content.snapshot == chosen.snapshot:
            attachment.stands_for = chosen.snapshot  # the pipeline said which model the file names
        if chosen.build and not chosen.build_is_provisional:
            _update_build(attachment, chosen, _lacking_tools(draft, chosen, situation), situation)


def _lacking_tools(draft: Revision, result: Result, situation: Situation) -> list[str] | None:
    """None if the result is of a build that does not count for the draft."""
    is_failing = situation.grade(result.figures) == Grade.FAILING
    return builds.lacking_tools(result.build, draft, situation, is_failing=is_failing) if result.build else []


def _update_build(attachment: Attachment, result: Result, lacking: list[str] | None, situation: Situation) -> None:
    """A run is on the draft's build or else its own, unless a lead has confirmed it for another."""
    if lacking is not None and attachment.tool_set != situation.build:
        attachment.tool_set, attachment.ran_without = situation.build, lacking
        attachment.predates_tools = result.predates_build
    elif not attachment.tool_set:
        attachment.tool_set, attachment.predates_tools = result.build_id or "", result.predates_build


def _candidates(draft: Revision, kind: str, situation: Situation) -> Iterator[Result]:
    """The newest conclusive result and, for runs, the newest on the draft's build. Failing those, the newest of all.

    A run that was pushed with another build, such as a pull request's, is no candidate.
    """
    results = Result.objects.filter(system=draft.assessment.system_id, kind=kind).order_by("-counts_from", "-pk")
    if kind != "drill":
        results = results.filter(ties.runs_of(situation.content))
        if situation.prompts_sha256:
            results = results.filter(Q(pushed=False) | Q(build__prompts_sha256=situation.prompts_sha256))
    newest = None
    conclusive = False
    for result in results.select_related("build").iterator(20):
        graded = situation.grade(result.figures)
        undated = result.figures.ran_at is None and graded != Grade.FAILING  # it counts only where a lead attaches it
        if undated or _is_left_out(result, situation) or not ties.is_about(result, situation):
            continue
        on_build = _lacking_tools(draft, result, situation) is not None
        if result.pushed and not on_build:
            continue
        newest = newest or result
        if graded == Grade.INCONCLUSIVE:
            continue
        on_build = on_build or not situation.tools_known or result.build_is_provisional
        if on_build or not conclusive:
            yield result
        if on_build:
            return
        conclusive = True
    if newest and not conclusive:
        yield newest


def _cite(draft: Revision, result: Result, situation: Situation) -> None:
    """Cite a result if it would count. What a lead said of the last file of its kind is said of this one."""
    content = situation.content
    counting = replace(situation).latest(result.kind)
    if any(result.fingerprint in attachment.results for attachment in content.attached(result.kind)):
        return
    new = attachment_of(result.evidence, result.kind, result.recorded_by_id)
    new.chosen = result.position if len(new.runs) > 1 else None
    # The file's runs of this model: more than one if it has several scorers or set-ups.
    rivals = [index for index, run in enumerate(new.runs) if (run.model or "") == result.model]
    if counting and (previous := counting.run):
        alike = [i for i in rivals if run_setup(new.runs[i]) == run_setup(previous)]
        if len(rivals) > 1 and alike:
            new.chosen, rivals = alike[0], alike[:1]
        if counting.stands_for == result.snapshot and (previous.model or "") == result.model:
            new.stands_for = counting.stands_for
            new.by = sorted({*new.by, *counting.by})
    content.attachments.append(new)
    siblings = {sibling.fingerprint: sibling for sibling in result.system.results.filter(fingerprint__in=new.results)}
    _update_citation(draft, new, [siblings[fingerprint] for fingerprint in new.results], situation)
    if replace(situation).latest(result.kind) is not new:
        content.attachments = [attachment for attachment in content.attachments if attachment is not new]
    elif len(rivals) > 1:  # the file tests this model in several ways, so the lead must choose
        new.chosen = None
        new.tool_set = ""


def run_setup(run: BenchmarkRun | InjectionRun) -> tuple[str | None, str | None]:
    """What tells apart a file's runs of one model."""
    return run.variant, run.scorer if isinstance(run, BenchmarkRun) else None


def _prune(kind: str, pushed: set[str], situation: Situation) -> None:
    """Detach the displaced results that were pushed with another build, and the oldest of the rest."""
    content = situation.content
    counting = replace(situation).latest(kind)
    displaced = [attachment for attachment in content.attached(kind) if attachment is not counting]
    for age, attachment in enumerate(reversed(displaced)):
        if age >= MAX_DISPLACED or (attachment.result in pushed and attachment.tool_set != situation.build):
            content.attachments.remove(attachment)
