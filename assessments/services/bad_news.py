"""What every reviewer is shown until an independent signature has covered it: poor results, rejections, revocations."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from assessments.dates import in_utc
from assessments.models import Result, Revision, State
from assessments.models.frozen import BadNews, Frozen
from assessments.services import grading, ties
from assessments.services.citations import cites, exhibit_of
from checklists.adverse_evidence import uncounted_failures
from checklists.checklist import Checklist
from checklists.checks.benchmark import lowered_rate
from checklists.rule import Verdict
from checklists.situation import Situation
from ledger.models import Entry


def last_independent(revision: Revision) -> Revision | None:
    """The last revision before this one that someone other than its author signed."""
    decision = revision.assessment.decision
    if decision is None or (decision.independent and decision.number < revision.number):
        return decision
    earlier = revision.assessment.revisions.filter(independent=True, number__lt=revision.number)
    return earlier.defer("content_json").order_by("number").last()


def uncovered_results(revision: Revision, situation: Situation) -> list[Result]:
    """The results that concern a revision, and that no independent signature on its assessment has covered.

    Setting a result aside uncovers it.
    """
    assessment, decision = revision.assessment, revision.assessment.decision
    covered = Revision.known_results.through.objects.filter(
        revision__assessment=assessment, revision__independent=True
    ).exclude(result__in=assessment.newly_set_aside.all())
    results = Result.objects.filter(
        Q(kind="drill") | ties.runs_of(situation.content) | Q(sent_to=assessment), system=assessment.system_id
    ).exclude(pk__in=covered.values("result"))
    # Naming another fallback must not hide a failed drill of the signed one.
    signed = Situation(decision.checklist, decision.frozen.content, situation.now) if decision else situation
    return [
        result
        for result in results.select_related("evidence", "set_aside_by__user")
        .defer("evidence__reading_json")
        .order_by("-counts_from", "-pk")
        if grading.may_concern(result, situation, assessment.pk)
        or (result.kind == "drill" and ties.is_about(result, signed))
    ]


def collect(revision: Revision, situation: Situation, verdict: Verdict) -> list[BadNews]:
    """All the uncovered bad news of a working revision, as of now."""
    results = _results(uncovered_results(revision, situation), situation, verdict)
    revoked = _revocations(revision, situation.content.snapshot)
    return [*revoked, *_rejections(revision), *results, *in_content(situation)]


def since_submission(revision: Revision) -> list[BadNews]:
    """What has come up since a revision in review was frozen."""
    frozen = revision.frozen
    situation = Situation(revision.checklist, frozen.content, frozen.submitted_at)
    known = as_frozen(frozen, revision.checklist)
    return [news for news in collect(revision, situation, frozen.verdict) if news not in known]


def as_frozen(frozen: Frozen, checklist: Checklist) -> list[BadNews]:
    """What a revision was submitted with. One from version 1 of the database has it only in its content."""
    return frozen.bad_news or in_content(Situation(checklist, frozen.content, frozen.submitted_at))


def shown_at_signing(revision: Revision) -> list[BadNews]:
    """What came up during its review, and was shown to those who signed it."""
    items: list[BadNews] = []
    for signature in revision.signatures.all():
        shown = [] if signature.void else map(BadNews.model_validate, signature.late_news)
        items += [news for news in shown if news not in items]
    return items


def in_content(situation: Situation) -> list[BadNews]:
    """The failing reports that the revision itself lists as removed or displaced."""
    return [
        BadNews(
            title="Failing evidence that does not count",
            text=f"{attachment.summary}. {why}.",
            exhibit=attachment.exhibit,
        )
        for attachment, why in uncounted_failures(situation)
    ]


def revocations(revision: Revision, snapshot: str) -> QuerySet[Revision]:
    """The revoked decisions on its assessment or its snapshot, since its last independent signature."""
    assessment, last = revision.assessment, last_independent(revision)
    revoked = Revision.objects.filter(
        Q(assessment=assessment) | Q(snapshot=snapshot), assessment__system=assessment.system_id, state=State.REVOKED
    )
    if last:
        revoked = revoked.filter(ended_at__gte=last.signed_at).exclude(assessment=assessment, number__lt=last.number)
    return revoked.select_related("assessment").defer("content_json", "frozen_json").order_by("pk")


def _revocations(revision: Revision, snapshot: str) -> Iterator[BadNews]:
    for revoked in revocations(revision, snapshot):
        assert revoked.ended_at
        title = f"Revision {revoked.number} for {revoked.assessment.model} was revoked on {in_utc(revoked.ended_at)}"
        yield BadNews(title=title, text=revoked.revocation)


def _rejections(revision: Revision) -> Iterator[BadNews]:
    last = last_independent(revision)
    entries = Entry.objects.filter(
        team_id=revision.team_id, subject=revision.assessment.subject, action="revision.rejected"
    )
    for entry in entries.order_by("sequence"):
        if last is None or entry.data["revision"] > last.number:
            yield BadNews(title=f"A submission was rejected on {in_utc(entry.at)}", text=entry.summary)


def _results(results: list[Result], situation: Situation, verdict: Verdict) -> Iterator[BadNews]:
    """Those that are short, failing or set aside, unless a gap or a waiver already shows them."""
    shown = {mark for check in verdict.results if check.status in ("fail", "waived") for mark in check.evidence}
    for result in results:
        graded, counting = situation.grade(result.figures, lowered_rate(situation)), situation.latest(result.kind)
        counts = cites(counting, result)
        if not (graded.is_bad or result.set_aside_by) or (counts and counting and counting.mark in shown):
            continue
        if result.set_aside_by:
            why = f"Set aside by {result.set_aside_by.name}: {result.set_aside_reason}"
        elif not ties.is_about(result, situation):
            why = "It is a drill of another fallback." if result.kind == "drill" else f"It names {result.model}."
        elif counts or counting is None:
            why = "No check reads it."
        else:
            tools = "It ran with other tools. " if result.build_id not in (None, situation.build) else ""
            why = f"{tools}The checks read {counting.name}."
        yield BadNews(
            title=f"{graded.capitalize()} {grading.title(result)}",
            text=f"{grading.describe(result).capitalize()}. {why}",
            exhibit=exhibit_of(result.evidence),
        )
