"""A sheet as a PDF whose first page stands alone."""

from datetime import UTC
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from assessments.review import NOT_INDEPENDENT
from checklists.content import SOURCE_LABELS
from checklists.proposal import MEANINGS
from checklists.tools import PRIVILEGES
from records import findings
from records.sheets import Sheet
from records.summary import ROOMS, WHOLE, summarise

_one_at_a_time = Lock()  # renders share one set of fonts, which Pango does not guard


def render(sheet: Sheet) -> bytes:
    context, whole = _context(sheet), summarise(sheet, WHOLE)
    with _one_at_a_time, timezone.override(UTC):
        for room in ROOMS:
            summary = summarise(sheet, room)
            context |= {"room": room, "summary": summary, "whole": None if summary == whole else whole}
            if len(_lay_out("records/pdf/first_page.html", context).pages) == 1:
                break
        return bytes(_lay_out("records/pdf/record.html", context).write_pdf())


def _context(sheet: Sheet) -> dict[str, Any]:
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
        "highlights": findings.highlights(sheet),
        "sections": findings.sections(sheet),
        "exhibits": findings.exhibits(sheet),
        "tools": [
            (tool, withheld.get(tool.name), tool.privilege and PRIVILEGES[tool.privilege]) for tool in content.tools
        ],
        "pins": [(content.pin_label(key), pin) for key, pin in content.pins.items()],
        "main_pins": [(label, content.pins.get(key)) for key, label in SOURCE_LABELS.items()],
        "removed": [removal.attachment for removal in content.removed if removal.failing],
    }


def _lay_out(template: str, context: dict[str, Any]) -> Any:
    from weasyprint import HTML, URLFetcher  # slow to import and large, so loaded only by a process that renders

    stylesheet, fonts = _style()
    page = HTML(string=render_to_string(template, context), url_fetcher=URLFetcher(allowed_protocols=()))
    return page.render(font_config=fonts, stylesheets=[stylesheet])


@cache
def _style() -> tuple[Any, Any]:
    from weasyprint import CSS
    from weasyprint.text.fonts import FontConfiguration

    text = Path(settings.ASSETS, "static", "record.css").read_text(encoding="utf-8")
    return CSS(string=text), FontConfiguration()
