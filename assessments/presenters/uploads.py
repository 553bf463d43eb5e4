"""Which checks the dropped files answered."""

from collections import Counter
from typing import Any

from assessments.presenters.revision import RevisionPresenter
from assessments.presenters.runs import RunChoice
from assessments.services.conflicts import etag
from checklists.findings import CheckResult


def check_etag(result: CheckResult) -> str:
    return etag([result.id, result.status, result.reason])


def answered_checks(presenter: RevisionPresenter, before: set[str]) -> dict[str, Any]:
    """The checks whose etag is not in `before`. Those about the system are listed, and those about tools counted."""
    changed = [result for result in presenter.verdict.results if result.applies and check_etag(result) not in before]
    of_tools: dict[tuple[int, str], Counter[bool]] = {}
    unsettled: dict[str, CheckResult] = {}  # each reason once
    for result in changed:
        if not result.tool and result.status == "missing":
            unsettled.setdefault(result.reason, result)
        if result.tool and result.status != "missing":
            of_tools.setdefault((result.requirement, result.title), Counter())[result.is_gap] += 1
    latest_runs = filter(None, map(presenter.situation.latest, ("benchmark", "injection")))
    return {
        "choices": [
            (run, presenter.situation.checklist.requirement_asking[run.slot].number)
            for run in latest_runs
            if not (RunChoice(run, presenter.situation).is_made or presenter.situation.of_another_snapshot(run))
        ],
        "results": [result for result in changed if not result.tool and result.status != "missing"],
        "open": list(unsettled.values()),
        "tools": [(number, title, tally[False], tally[True]) for (number, title), tally in of_tools.items()],
    }
