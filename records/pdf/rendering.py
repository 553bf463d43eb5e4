"""A sheet as a PDF/A whose first page stands alone. A signed one carries its seal, and is itself signed."""

import re
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from assessments.services import bad_news
from assessments.services.review import NOT_INDEPENDENT
from checklists.content import SOURCE_LABELS
from checklists.progress import highlights
from checklists.proposal import MEANINGS
from checklists.tools import PRIVILEGES
from fieldkit import seals
from ledger import keys
from records.pdf import crosswalk, findings
from records.pdf.first_page import ROOMS, WHOLE, summarise
from records.pdf.process import File, Job, Press, Printed, TypesettingError
from records.pdf.record_data import RecordData

# Drawn as nothing, or forbidden in PDF/A, or able to make text read backwards.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\ufeff\ufffe\uffff]")
MARKUP = re.compile("[ -~]")

press = Press(Path(settings.ASSETS, "static", "record.css"))


def render(sheet: RecordData) -> bytes:
    """Raises `TypesettingError`. A character that cannot be drawn is printed as [U+XXXX], and page one says so."""
    context, job = _context(sheet), _job(sheet)
    missing: set[str] = set()
    while True:
        printed = _print(sheet, context, job, missing)
        if not printed.missing:
            return printed.pdf
        if printed.missing <= missing or any(map(MARKUP.match, printed.missing)):
            raise TypesettingError("No installed font has the Latin alphabet. Install Inter and DejaVu.")
        missing |= printed.missing


def _job(sheet: RecordData) -> Job:
    if sheet.seal is None:
        return Job("")
    files = (
        File(seals.BUNDLE, "The seal: a signed in-toto statement", "Supplement", sheet.seal.bundle),
        File(seals.REVISION, "The revision that was signed", "Source", sheet.seal.revision),
    )
    return Job("", files=files, key=keys.private_key().private_numbers().private_value)


def _print(sheet: RecordData, context: dict[str, Any], job: Job, missing: set[str]) -> Printed:
    """In the first of the rooms in which page one fits."""
    whole = summarise(sheet, WHOLE)
    for room in ROOMS:
        summary, last = summarise(sheet, room), room is ROOMS[-1]
        shown = context | {"room": room, "summary": summary, "whole": None if summary == whole else whole}
        # Most records fit at once. Trying page one alone pays only for those that may not.
        if room is not ROOMS[0] or summary != whole:
            trial = Job(_html("first_page", shown, missing), must_fit=not last, write=False)
            if not press.do(trial).fits:
                continue
        printed = press.do(replace(job, html=_html("record", shown, missing), must_fit=not last))
        if printed.fits:
            break
    return printed


def _html(template: str, context: dict[str, Any], missing: set[str]) -> str:
    with timezone.override(UTC):
        html = render_to_string(f"records/pdf/{template}.html", context | {"stand_ins": len(missing)})
    if unprintable := set(UNPRINTABLE.findall(html)) - missing:
        return _html(template, context, missing | unprintable)
    return html.translate({ord(character): f"[U+{ord(character):04X}]" for character in missing})


def _context(sheet: RecordData) -> dict[str, Any]:
    frozen, content = sheet.frozen, sheet.frozen.content
    withheld = dict.fromkeys(frozen.withheld, "Withheld") | dict.fromkeys(
        frozen.proposal.also_withheld, "Withheld by choice"
    )
    return {
        "sheet": sheet,
        "frozen": frozen,
        "meaning": MEANINGS[frozen.proposal.outcome],
        "stamp": NOT_INDEPENDENT if sheet.self_signed else "",
        "tally": frozen.verdict.tally,
        "expiries": list(dict.fromkeys(frozen.expiries)),
        "highlights": highlights(frozen.verdict),
        "runs": findings.runs(sheet),
        "standards": crosswalk.STANDARDS,
        "crosswalk": crosswalk.rows(sheet.checklist),
        "sections": findings.sections(sheet),
        "exhibits": findings.exhibits(sheet),
        "tools": [
            (tool, withheld.get(tool.name), tool.privilege and PRIVILEGES[tool.privilege]) for tool in content.tools
        ],
        "pins": [(content.pin_label(key), pin) for key, pin in content.pins.items()],
        "main_pins": [(label, content.pins.get(key)) for key, label in SOURCE_LABELS.items()],
        "bad_news": [*bad_news.as_frozen(frozen, sheet.checklist), *sheet.late_news],
    }
