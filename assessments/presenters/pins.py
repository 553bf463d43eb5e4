"""The rows of the table of pinned sources."""

from dataclasses import dataclass

from assessments.presenters.revision import RevisionPresenter
from checklists.content import SOURCE_LABELS, Pin


@dataclass(frozen=True)
class PinRow:
    key: str
    label: str
    pin: Pin | None


def pin_rows(sheet: RevisionPresenter) -> list[PinRow]:
    content = sheet.content
    return [PinRow(key, content.pin_label(key), content.pins.get(key)) for key in SOURCE_LABELS | content.pins]
