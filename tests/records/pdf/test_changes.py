"""What a record says of the revision before it, and how page one uses its room."""

import pypdfium2
import pytest
from django.utils import timezone

from assessments.services import revisions
from fieldkit.builds import prompt_hash
from records.pdf import record_data, rendering
from tests import building
from tests.assessments import story
from tests.assessments.pushing import confirm_tools
from tests.records.pdfs import RATIONALE, pages

pytestmark = pytest.mark.slow


def render(revision):
    return rendering.render(record_data.signed(revision))


@pytest.fixture
def second(cast):
    """Revision 2 releases a tool, widens its bound and edits a prompt."""
    assessment = building.decide(cast, "contain", prompts={"a.md": "Old wording"}).assessment
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    building.pin_prompts(cast.lead, assessment, {"a.md": "New wording"})
    building.import_tools(cast.lead, assessment, building.tools_file(building.AMOUNT | {"maximum": 900_000}))
    confirm_tools(cast, assessment, timezone.now())
    building.confirm(cast.lead, assessment)
    return building.sign(cast.reviewer, building.submit(cast.lead, assessment))


def test_a_record_says_what_differs_and_gives_prompts_by_hash_alone(second):
    record = " ".join(pages(render(second)))
    for fact in (
        "What differs from revision 1",
        "issue_refund: released Wider withheld by choice allowed",
        "Outcome Contain Deploy",
        "Wider. amount_cents: was 1 to 50,000; now 1 to 900,000",
        prompt_hash("Old wording")[:32],
    ):
        assert fact in record
    assert ("Old wording" in record, "New wording" in record) == (False, False)


def test_a_record_reads_the_same_after_the_world_has_moved_on(cast, second):
    before = pages(render(second))
    story.change(cast, "pricing", story.DEARER, timezone.now())
    building.confirm(cast.lead, second.assessment)
    building.sign(cast.reviewer, building.submit(cast.lead, second.assessment))
    cast.team.sources.update(name="Renamed")
    with timezone.override("Asia/Tokyo"):
        assert pages(render(building.fresh(second.assessment).revisions.get(number=2))) == before


def test_page_one_counts_a_lowered_pass_rate_among_the_waivers(cast):
    run = building.benchmark_file(timezone.now(), grid=story.EIGHT_OF_NINE)
    assessment = building.build(cast.lead, benchmark=run)
    building.answer(cast.lead, assessment, "lower_pass_percent", "85")
    first = pages(render(building.sign(cast.reviewer, building.submit(cast.lead, assessment))))[0]
    assert ("Waivers (1) A pass rate of 85%" in first, "Accepted 1 waiver." in first) == (True, True)


@pytest.mark.parametrize("rationale", [RATIONALE, "Доказательств достаточно. " * 380], ids=["latin", "cyrillic"])
def test_page_one_is_full_before_a_text_is_cut_and_keeps_names_whole(cast, rationale):
    system = " ".join(["Помощник поддержки"] * 6)
    assessment = building.build(cast.lead, system=system)
    made = render(building.sign(cast.reviewer, building.submit(cast.lead, assessment, rationale=rationale)))
    page = pypdfium2.PdfDocument(made)[0]
    text = page.get_textpage()
    lowest = text.get_charbox(text.search("Not assessed:").get_next()[0])[1]
    bottom_margin = 19 / 25.4 * 72
    assert (lowest - bottom_margin) / page.get_height() < 0.05
    assert (system in pages(made)[0], "Shortened" in pages(made)[0]) == (True, True)
