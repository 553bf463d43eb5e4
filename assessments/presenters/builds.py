"""The builds that a decision covers, or once did, as its pages list them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.urls import reverse

from assessments.dates import in_reader_zone, local_times
from assessments.models import STANDING, Admission, Build, CoveredBuild, Result, Revision
from assessments.presenters.prompts import PromptComparison, PromptRow, load_excerpts
from assessments.services import builds, coverage, grading
from teams.models import Member

MAX_PROMPTS_SHOWN = 3  # of one build
MAX_CHARACTERS_COMPARED = 500_000  # for one list of builds


@dataclass(frozen=True)
class BuildRow:
    covered: CoveredBuild
    ended_because: str  # empty while the decision covers it
    prompts: PromptComparison
    prompt_rows: list[PromptRow]

    @property
    def prompts_left_out(self) -> int:
        return len(self.prompts.differing[MAX_PROMPTS_SHOWN:])

    @property
    def runs(self) -> list[tuple[Result, str, str]]:
        """Those that admitted it, each with its title and figures."""
        results = [] if self.covered.kept_until else self.covered.admission.results.all()
        return [(result, local_times(grading.title(result)), grading.describe(result)) for result in results]


def listed_builds(decision: Revision) -> QuerySet[CoveredBuild]:
    """Newest first, with what a `BuildRow` reads."""
    admissions = Admission.objects.defer("bundle_json").select_related("pushed_by__user")
    return decision.covered_builds.order_by("-pk").prefetch_related(
        Prefetch("build", Build.objects.defer("tools")), Prefetch("admission", admissions), "admission__results"
    )


def compare_with_signed(decision: Revision, covered: CoveredBuild) -> PromptComparison:
    url = reverse("build", args=[decision.assessment_id, covered.pk])
    return PromptComparison(decision.team_id, decision.frozen.content.prompts, covered.build.prompts, url)


def _ended_because(decision: Revision, covered: CoveredBuild, now: datetime) -> str:
    if covered.ended_at:
        return covered.ended_because
    if covered.kept_until and covered.kept_until <= now:
        return f"It was kept only until {in_reader_zone(covered.kept_until)}."
    return (
        "" if decision.state in STANDING else f"Revision {decision.number} was {decision.get_state_display().lower()}."
    )


def build_rows(decision: Revision, listed: Iterable[CoveredBuild], now: datetime) -> list[BuildRow]:
    compared = [(covered, compare_with_signed(decision, covered)) for covered in listed]
    pairs = [prompts.pair(path) for _, prompts in compared for path in prompts.differing[:MAX_PROMPTS_SHOWN]]
    excerpts = load_excerpts(decision.team_id, pairs, MAX_CHARACTERS_COMPARED)
    return [
        BuildRow(
            covered,
            _ended_because(decision, covered, now),
            prompts,
            [prompts.row(path, excerpts) for path in prompts.differing[:MAX_PROMPTS_SHOWN]],
        )
        for covered, prompts in compared
    ]


def builds_context(member: Member, decision: Revision, listed: Iterable[CoveredBuild], now: datetime) -> dict[str, Any]:
    """For `parts/builds.html`."""
    return {
        "signed_build": builds.make_build(builds.allowed_tools(decision), decision.frozen.content.prompts),
        "build_rows": build_rows(decision, listed, now),
        "shipped": coverage.last_shipped(decision),
        "may_withdraw": member.is_reviewer,
    }
