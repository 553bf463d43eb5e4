"""Reading PDFs back, and an agent too large for one page."""

import pypdfium2
from django.utils import timezone

from assessments.services import tools
from tests import building

RATIONALE = " ".join(f"Point {number:03} holds." for number in range(588))  # just under 10,000 characters


def pages(pdf):
    """Each page's text, on one line."""
    return [" ".join(page.get_textpage().get_text_bounded().split()) for page in pypdfium2.PdfDocument(pdf)]


def downloaded(response):
    assert response["Content-Type"] == "application/pdf"
    return b"".join(response.streaming_content)


def crowd(lead, assessment, withheld, waived):
    """Add tools that lack a worst call, and waive that for some of them. Returns the tools' names."""
    names = [f"bulk_tool_{number:03}" for number in range(withheld + waived)]
    building.import_tools(lead, assessment, building.tools_file(names=[*building.TOOLS, *names]))
    for part, values in {
        "class": {"access": "auto", "effects": ["writes"], "confirmed": True},
        "identity": {"identity": "bulk-writer", "privilege": "write"},
    }.items():
        content = building.fresh(assessment).working.content
        seen = {name: tools.part_etag(content.tool(name), part) for name in names}
        tools.edit_tools(lead, assessment.pk, part, values, seen, timezone.now())
    building.confirm(lead, assessment)
    for name in names[withheld:]:
        building.waive(lead, assessment, f"worst_call:{name}")
    return names
