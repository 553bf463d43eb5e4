"""What will be, or was, signed: the same page for the lead who submits and the reviewer who signs."""

from collections.abc import Iterable
from typing import Any

from assessments.models import Assessment
from assessments.presenters.pins import pin_rows
from assessments.presenters.revision import RevisionPresenter
from assessments.services import bad_news
from assessments.services.differences import differences
from checklists.custom import departures
from checklists.findings import CheckResult
from checklists.progress import highlights, progress
from checklists.proposal import concessions
from watches.changes import SourceDiff, describe
from watches.models import Version


def source_changes(pairs: dict[str, tuple[int, int]]) -> list[tuple[str, SourceDiff]]:
    """For each label, what differs between two versions."""
    versions = Version.objects.select_related("source").in_bulk([pk for pair in pairs.values() for pk in pair])
    return [(label, describe(versions[before], versions[after])) for label, (before, after) in pairs.items()]


def _grouped(results: Iterable[CheckResult]) -> list[list[CheckResult]]:
    """Tools that pass a check on the same basis and evidence stand together. Any other result stands alone."""
    groups: dict[object, list[CheckResult]] = {}
    for result in results:
        if result.applies:
            alike = result.tool and result.status == "pass"
            groups.setdefault((result.title, result.basis, result.evidence) if alike else result.id, []).append(result)
    return list(groups.values())


def dossier(assessment: Assessment, sheet: RevisionPresenter) -> dict[str, Any]:
    content, checklist, revision = sheet.content, sheet.situation.checklist, sheet.revision
    last = bad_news.last_independent(revision)
    context = {
        "assessment": assessment,
        "base": assessment.get_absolute_url(),
        "sheet": sheet,
        "revision": revision,
        "gaps": [gap for gap in sheet.verdict.gaps if gap.status != "stale" or not sheet.is_draft],
        "concessions": concessions(sheet.situation, sheet.verdict) if sheet.is_draft else revision.frozen.concessions,
        "bad_news": (
            bad_news.collect(revision, sheet.situation, sheet.verdict)
            if sheet.is_draft
            else bad_news.as_frozen(revision.frozen, checklist)
        ),
        "self_signed_before": revision.number > (last.number if last else 0) + 1,
        "highlights": highlights(sheet.verdict),
        "confirmed": [(checklist.numbered[number], said) for number, said in sorted(content.confirmed.items())],
        "departures": departures(checklist) if sheet.is_draft else revision.frozen.departures,
        "pins": pin_rows(sheet),
        "sections": [
            (step, _grouped(sheet.verdict.of(step.requirement.number)))
            for step in progress(checklist, sheet.verdict, final=True)
        ],
    }
    if last:
        was = last.frozen.content
        moved = {
            content.pin_label(key): (was.pins[key].version, pin.version)
            for key, pin in content.pins.items()
            if key in was.pins and was.pins[key].source == pin.source and was.pins[key].version != pin.version
        }
        found = list(differences(checklist, was, content))
        context |= {"last": last, "differences": found, "changes": source_changes(moved)}
    return context
