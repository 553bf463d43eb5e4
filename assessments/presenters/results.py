"""Results as pages and the API list them, each graded against a revision."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments.models import Assessment, Result, Revision
from assessments.presenters.revision import RevisionPresenter
from assessments.services import citations, grading, ties
from checklists.checks.benchmark import lowered_rate
from checklists.grades import Grade
from checklists.situation import Situation

TONES = {Grade.CLEAN: "good", Grade.SHORT: "warn", Grade.FAILING: "bad", Grade.INCONCLUSIVE: ""}


@dataclass(frozen=True)
class ResultRow:
    """A result, graded against one revision."""

    result: Result
    grade: Grade | None  # None if it is of another model or fallback
    note: str

    @property
    def title(self) -> str:
        title = grading.title(self.result)
        return title[0].upper() + title[1:]

    @property
    def figures(self) -> str:
        build = f", on build {self.result.build_id!s:.12}" if self.result.pushed else ""
        return grading.describe(self.result).capitalize() + build

    @property
    def tone(self) -> str:
        return TONES[self.grade] if self.grade else ""


def results_for(assessment: Assessment, *situations: Situation) -> QuerySet[Result]:
    """Newest first: the system's drills, the runs of these revisions' snapshots, and whatever else was sent here."""
    wanted = Q(kind="drill") | Q(sent_to=assessment)
    for situation in situations:
        wanted |= ties.runs_of(situation.content)
    results = Result.objects.filter(wanted, system=assessment.system_id).order_by("-counts_from", "-pk")
    return results.select_related("evidence", "build", "set_aside_by__user")


def result_row(result: Result, revision: Revision, situation: Situation) -> ResultRow:
    if not ties.is_about(result, situation):
        other = getattr(result.figures, "fallback", "") or result.snapshot or result.model or "no known model"
        return ResultRow(result, None, f"{'For the fallback' if result.kind == 'drill' else 'A run of'} {other}.")
    if citations.cites(situation.latest(result.kind), result):
        graded = situation.grade(result.figures, lowered_rate(situation))
        return ResultRow(result, graded, f"Revision {revision.number} cites it.")
    if not revision.sha256:
        return ResultRow(result, situation.grade(result.figures, lowered_rate(situation)), "")
    effect = grading.assess_result(revision, result)
    note = f"It re-opens nothing: {effect.spared_because}." if effect.spared_because else ""
    return ResultRow(result, effect.grade, note)


def result_rows(results: list[Result], presenters: list[RevisionPresenter]) -> list[ResultRow]:
    """Grade each result against the first revision whose model it is about, or else against the first."""
    rows = []
    for result in results:
        presenter = next(
            (presenter for presenter in presenters if ties.is_about(result, presenter.situation)), presenters[0]
        )
        rows.append(result_row(result, presenter.revision, presenter.situation))
    return rows


def live_presenters(assessment: Assessment) -> list[RevisionPresenter]:
    """Its decision and its working revision, whichever exist."""
    return [
        RevisionPresenter.of(revision, timezone.now())
        for revision in (assessment.decision, assessment.working)
        if revision
    ]
