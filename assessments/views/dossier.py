"""What will be, or was, signed: the same page for the lead who submits and the reviewer who signs."""

from collections.abc import Iterable
from typing import Any

from assessments.differences import differences
from assessments.models import Assessment, Revision
from assessments.views.pinning import pin_rows
from assessments.views.sheet import Sheet
from checklists.custom import departures
from checklists.progress import highlights, progress
from checklists.proposal import concessions
from checklists.removal import set_aside
from checklists.results import Result
from watches.changes import Change, describe
from watches.models import Version


def _last_signed_before(assessment: Assessment, revision: Revision) -> Revision | None:
    if revision.signed_at is None:
        return assessment.decision
    return assessment.revisions.filter(number=revision.number - 1).defer("content_json").first()


def source_changes(pairs: dict[str, tuple[int, int]]) -> list[tuple[str, Change]]:
    """For each label, what differs between two versions."""
    versions = Version.objects.select_related("source").in_bulk([pk for pair in pairs.values() for pk in pair])
    return [(label, describe(versions[before], versions[after])) for label, (before, after) in pairs.items()]


def _grouped(results: Iterable[Result]) -> list[list[Result]]:
    """Tools that pass a check on the same basis and evidence stand together. Any other result stands alone."""
    groups: dict[object, list[Result]] = {}
    for result in results:
        if result.applies:
            alike = result.tool and result.status == "pass"
            groups.setdefault((result.title, result.basis, result.evidence) if alike else result.id, []).append(result)
    return list(groups.values())


def dossier(assessment: Assessment, sheet: Sheet) -> dict[str, Any]:
    content, checklist, revision = sheet.content, sheet.at.checklist, sheet.revision
    context = {
        "assessment": assessment,
        "base": assessment.get_absolute_url(),
        "sheet": sheet,
        "revision": revision,
        "gaps": [gap for gap in sheet.verdict.gaps if gap.status != "stale" or not sheet.is_draft],
        "concessions": concessions(sheet.at, sheet.verdict) if sheet.is_draft else revision.frozen.concessions,
        "set_aside": set_aside(sheet.at),
        "highlights": highlights(sheet.verdict),
        "confirmed": [(checklist.numbered[number], said) for number, said in sorted(content.confirmed.items())],
        "departures": departures(checklist) if sheet.is_draft else revision.frozen.departures,
        "pins": pin_rows(sheet),
        "sections": [
            (step, _grouped(sheet.verdict.of(step.requirement.number)))
            for step in progress(checklist, sheet.verdict, final=True)
        ],
    }
    if last := _last_signed_before(assessment, revision):
        was = last.frozen.content
        moved = {
            content.pin_label(key): (was.pins[key].version, pin.version)
            for key, pin in content.pins.items()
            if key in was.pins and was.pins[key].source == pin.source and was.pins[key].version != pin.version
        }
        found = list(differences(checklist, was, content))
        context |= {"last": last, "differences": found, "changes": source_changes(moved)}
    return context
