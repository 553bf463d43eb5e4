"""What the page of one requirement shows."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.http import QueryDict

from assessments.models import Assessment
from assessments.presenters import runs, tool_filters
from assessments.presenters.comments import comments_page
from assessments.presenters.pins import likely_vendor, pin_rows
from assessments.presenters.questions import QuestionPresenter
from assessments.presenters.retirements import current_lines
from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.sources import health_by_key
from assessments.presenters.tool_rows import TABLES, tool_rows
from assessments.services import assignments, prompt_files, uploads
from assessments.services.conflicts import etag
from checklists.checklist import Requirement
from checklists.concessions import group_waived
from checklists.findings import CheckResult
from teams.models import Member, Role

MAX_TOOL_GAPS_SHOWN = 3  # for one check; the table has them all


def checks_context(
    member: Member, assessment: Assessment, presenter: RevisionPresenter, requirement: Requirement, now: datetime
) -> dict[str, Any]:
    """For the parts of the page that are rendered again after each save."""
    results = [result for result in presenter.verdict.of(requirement.number) if result.applies or result.is_gap]
    shown: list[CheckResult] = []
    gaps: Counter[str] = Counter()
    for result in results:
        if result.tool and result.status in ("fail", "missing"):
            gaps[result.title] += 1
            if gaps[result.title] <= MAX_TOOL_GAPS_SHOWN:
                shown.append(result)
        elif not result.tool and result.status != "waived":
            shown.append(result)
    return {
        "assessment": assessment,
        "presenter": presenter,
        "requirement": requirement,
        "editable": presenter.is_draft and member.is_lead,
        "results": [(result, presenter.may_waive(result)) for result in shown],
        "waived": group_waived(presenter.content, results),
        "tool_gaps": gaps,
        "more_gaps": [(title, n - MAX_TOOL_GAPS_SHOWN) for title, n in gaps.items() if n > MAX_TOOL_GAPS_SHOWN],
        "passing_tools": Counter(
            result.title for result in results if result.tool and result.status in ("pass", "stale")
        ).items(),
        "charts": runs.requirement_charts(assessment, presenter, requirement.number, now),
    }


def requirement_context(
    member: Member,
    assessment: Assessment,
    presenter: RevisionPresenter,
    requirement: Requirement,
    query: QueryDict,
    now: datetime,
) -> dict[str, Any]:
    """For the whole page. `query` filters its table of tools."""
    number = requirement.number
    context = checks_context(member, assessment, presenter, requirement, now)
    rows = tool_rows(presenter, number, editable=context["editable"])
    pending = uploads.pending_uploads_for(member.team_id, assessment.subject) if context["editable"] else []
    may_assign = presenter.is_draft and member.holds(Role.LEAD, Role.ADMIN)
    context |= {
        "questions": [QuestionPresenter(presenter, question) for question in requirement.questions],
        "following": presenter.situation.checklist.numbered.get(number + 1),
        "stale": [entry for entry in presenter.stale if entry[0] == requirement],
        "confirmed": presenter.content.confirmed.get(number),
        "comments": comments_page(assessment, number, query.get("comments")),
        "assignee": assignments.assignees(assessment).get(number),
        "leads": assignments.leads(member.team_id) if may_assign else [],
        "table": f"assessments/requirements/table_{number}.html" if number in TABLES else "",
        "rows": tool_filters.filter_rows(rows, query),
        "row_count": len(rows),
        "filters": tool_filters.filter_links(presenter, rows, query),
        "grid": runs.benchmark_grid(presenter.situation) if number == 9 else None,
        "unplaced": [
            upload for upload in pending if upload.added_by_id == member.pk and upload.evidence_id and upload.refusal
        ],
        "arrivals": [upload for upload in pending if upload.slot and not upload.evidence_id],
    }
    if number == 1:
        context |= {
            "pins": pin_rows(presenter),
            "retirements": current_lines(presenter.revision, presenter.content, now),
            "health": health_by_key(presenter.revision, now),
            "claims": [(claim, etag(claim)) for claim in presenter.content.claims],
        }
        context["prompt_paths"] = sorted(presenter.content.prompts)
        context["prompt_folder"] = prompt_files.usual_folder(presenter.content.prompts)
        context["vendor"] = likely_vendor(assessment.model)
    return context
