import subprocess
import unicodedata
from dataclasses import replace
from datetime import UTC, timedelta

import pypdfium2
import pytest
from django.utils import timezone

from assessments.services import attachments, bad_news, review
from evidence import library
from fieldkit.verify.records import read_record
from fieldkit.wording import day
from ledger import keys
from records.pdf import record_data, rendering
from tests import building
from tests.records.pdfs import RATIONALE, crowd, pages
from tests.vendor import MODEL

pytestmark = pytest.mark.slow


def record_of(revision):
    return pages(rendering.render(record_data.signed(revision)))


def test_bad_news_that_came_during_the_review_is_in_the_record(cast):
    assessment, now = building.build(cast.lead), timezone.now()
    revision = building.submit(cast.lead, assessment)
    building.attach(cast.lead, assessment, "benchmark", building.benchmark_file(now, MODEL, ["PPP", "PPP", "PPF"]))
    seen = review.bad_news_etag(bad_news.since_submission(revision))
    first, *rest = record_of(review.approve(cast.reviewer, assessment.pk, revision.sha256, [], now, seen))
    assert "Points that speak against it: 1" in first
    assert "8 of 9 attempts passed" in " ".join(rest)


def test_page_one_alone_states_the_decision(cast):
    yesterday = timezone.now() - timedelta(1)
    assessment = building.build(
        cast.lead,
        tools=building.tools_file(amount={"type": "integer", "minimum": 1}),
        injection=building.injection_file(yesterday, MODEL, successes=30),
        benchmark=building.benchmark_file(yesterday, MODEL, ["PPP", "PPP", "PPF"]),
    )
    building.answer(cast.lead, assessment, "lower_pass_percent", "85")
    building.waive(cast.lead, assessment, "injection_rate", days=10)
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "contain"))

    with timezone.override("Asia/Tokyo"):
        first = record_of(revision)[0]

    for fact in (
        "Support agent",
        f"Model snapshot {MODEL}",
        "Outcome Contain",
        "The evidence supports it.",
        f"Review date {day(revision.frozen.proposal.until)}",
        "4. Bounded arguments: The platform team",
        "Withheld tools (1) issue_refund",
        "Waivers (2)",
        "A fix is planned.",
        "A pass rate of 85% in place of 100%. 8 of 9 attempts passed (95% interval 56.5% to 98%)",
        f"{day(revision.valid_until)} (UTC) When the waiver expires.",
        cast.reviewer.signed_as,
        "Reviewed and approved: Contain.",
        f"{revision.signed_at.astimezone(UTC):%H:%M:%S} UTC",
        revision.sha256,
        *(pin.content_sha256 for pin in revision.frozen.content.pins.values()),
    ):
        assert fact in first
    assert "Not independently reviewed" not in first
    assert "Shortened" not in first


def test_the_later_pages_give_every_check_and_all_that_it_rests_on(cast):
    now, assessment = timezone.now(), building.build(cast.lead)
    link = library.add_link(cast.lead, "https://wiki.example.com/grants", "Grants", now)
    attachments.attach(cast.lead, assessment.pk, "grants_reviewed", link, now)
    failing = building.attach(cast.lead, assessment, "closed_set", building.junit(failing=["test_x"]), name="red.xml")
    attachments.detach(cast.lead, assessment.pk, "closed_set", failing.pk, now)
    crowd(cast.lead, assessment, withheld=1, waived=0)
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "contain"))

    first, *later = record_of(revision)

    rest = " ".join(later)
    for result in revision.frozen.results:
        assert result.title in rest
        assert all(mark in rest for mark in result.evidence)
    for fact in (
        "Kept for 30 days, and never trained on.",
        "How many seconds may recovery take? 300",
        "Pass, measured",
        "Pass, attested",
        "Link, not captured https://wiki.example.com/grants",
        "Uploaded, not watched",
        "What speaks against it Failing evidence that does not count",
        "Removed from the draft. red.xml",
        failing.sha256,
        "after the tool set changed: The change does no harm.",
        "Runs as refunds-writer",
        "trust between agents",
    ):
        assert fact in rest
    assert "Points that speak against it: 1" in first


def test_a_self_signed_record_is_stamped_on_every_page(cast):
    alone = cast.outsider
    revision = building.submit(alone, building.start(alone), "wait")
    revision = review.sign_alone(alone, revision.assessment_id, revision.sha256, [], timezone.now())

    record = record_of(revision)

    assert "What is awaited A rollback drill" in record[0]
    assert "The person who submitted this revision also signed it." in record[0]
    assert all("Not independently reviewed" in page for page in record)


def test_a_voided_signature_is_not_printed(cast):
    cast.team.quorum = 2
    cast.team.save()
    assessment, earlier = building.start(cast.lead), cast.join("Earlier signer", "reviewer")
    revision = building.sign(earlier, building.submit(cast.lead, assessment, "wait"))
    review.reject(cast.reviewer, assessment.pk, revision.sha256, "Not yet.", timezone.now())
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "wait"))

    first = record_of(building.sign(cast.join("Later signer", "reviewer"), revision))[0]

    assert "2 given, 2 needed" in first
    assert "Later signer" in first
    assert "Earlier signer" not in first


def test_huge_lists_are_counted_on_page_one_and_given_whole_after_it(cast):
    assessment = building.build(cast.lead)
    names = crowd(cast.lead, assessment, withheld=120, waived=30)
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "contain", rationale=RATIONALE))

    first, *later = record_of(revision)

    for fact in (
        "Withheld tools (120)",
        "Waivers (1)",
        "Checks waived: 30",
        "Shortened",
        cast.reviewer.signed_as,
        revision.sha256,
    ):
        assert fact in first
    assert "legal compliance" in first
    in_full = " ".join(later).partition("Checks The requirements")[0]
    assert in_full.startswith("The decision in full")
    assert all(name in in_full for name in names)
    assert all(f"{number:03}" in in_full.partition("Withheld tools")[0] for number in range(588))


@pytest.mark.parametrize("prompts", [None, building.PROMPTS])
def test_page_one_stays_one_page_in_the_widest_text_with_many_signers(cast, prompts):
    wide = "﷽" * 120
    terms = dict.fromkeys(building.TERMS, wide)
    assessment = building.build(cast.lead, system=wide, prompts=prompts)
    if not prompts:
        building.answer(cast.lead, assessment, "no_prompts", wide)
    revision = building.submit(cast.lead, assessment, "trial", rationale=wide, terms=terms, routine=True)
    sheet = record_data.signed(building.sign(cast.reviewer, revision))
    signature = sheet.signatures[0].model_copy(update={"signer": wide})

    first, second, *_ = pages(rendering.render(replace(sheet, signatures=(signature,) * 6)))

    assert "6 given" in first
    assert MODEL in first
    assert "legal compliance" in first
    assert second.startswith("The decision in full")


def test_what_people_wrote_stays_text(cast):
    markup = '<img src="logo.png"><style>h1{display:none}</style> {{ sheet }}'
    assessment = building.start(cast.lead, system='<b>"退款" & co</b>')
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "wait", rationale=markup))

    first = record_of(revision)[0]

    assert markup in first
    assert '<b>"退款" & co</b>' in first


def test_a_record_is_pdfa_with_bookmarks_page_numbers_charts_the_crosswalk_and_a_link_to_the_present(cast):
    benchmark = building.benchmark_file(timezone.now() - timedelta(1), MODEL, ["PPP", "PFP", "PPE"])
    revision = building.decide(cast, "trial", benchmark=benchmark)

    made = rendering.render(record_data.signed(revision))

    def pdfinfo(option):
        return subprocess.run(["pdfinfo", option, "-"], input=made, capture_output=True).stdout.decode()

    assert 'part="3"' in pdfinfo("-meta")
    assert 'conformance="U"' in pdfinfo("-meta")
    assert f"http://127.0.0.1:8000{revision.get_absolute_url()}" in pdfinfo("-url")
    bookmarks = " | ".join(bookmark.get_title() for bookmark in pypdfium2.PdfDocument(made).get_toc())
    for title in ("Support agent", "6. Hostile input", "Evidence", "Not assessed", "Crosswalk", "Checking this record"):
        assert title in bookmarks
    record = pages(made)
    assert all(f"Page {number} of {len(record)}" in page for number, page in enumerate(record, 1))
    for drawn in ("1% (0.3% to 3.6%)", "Limit 10%", "$0.643", "Limit $2.00", "task-2 ✓ ✗ ✓ 2 of 3", "task-3 ✓ ✓ !"):
        assert drawn in record[1]
    assert "6. Hostile input LLM01 ASI01 MEASURE 2.7 A.6.2.4 15(5)" in " ".join(record)
    assert "10. Known cost LLM06" in " ".join(record)


def test_chinese_arabic_and_emoji_come_out_whole(cast):
    chinese, arabic = "这个模型适合客服", "هذا النموذج مناسب"
    assessment = building.start(cast.lead, system=f"{chinese} 🚀")
    revision = building.submit(cast.lead, assessment, "wait", rationale=f"{arabic}\n{chinese * 1250}")

    made = rendering.render(record_data.signed(building.sign(cast.reviewer, revision)))

    first, *later = pages(made)
    # PDFium passes over colour emoji when it reads text.
    assert f"{chinese} 🚀" in subprocess.run(["pdftotext", "-", "-"], input=made, capture_output=True).stdout.decode()
    assert all(word in unicodedata.normalize("NFKC", first) for word in arabic.split())
    assert " ".join(later).count("客") == 1250 + 1
    assert "[U+" not in " ".join([first, *later])


def test_a_right_to_left_paragraph_starts_at_the_right(cast):
    revision = building.submit(cast.lead, building.start(cast.lead), "wait", rationale="نموذج Alpha ثم Omega")

    text = pypdfium2.PdfDocument(rendering.render(record_data.signed(building.sign(cast.reviewer, revision))))[
        0
    ].get_textpage()

    alpha, omega = (text.get_charbox(text.search(word).get_next()[0])[0] for word in ("Alpha", "Omega"))
    assert alpha > omega


def test_a_character_that_cannot_be_printed_gets_a_stand_in_and_a_note_and_the_record_still_verifies(cast):
    unassigned, bell, backwards = "\u0378", "\x07", "\u202e"
    assessment = building.start(cast.lead, system=f"Agent {unassigned}")
    revision = building.submit(cast.lead, assessment, "wait", rationale=f"One{bell} and two{backwards} more")

    made = rendering.render(record_data.signed(building.sign(cast.reviewer, revision)))

    for shown in ("Agent [U+0378]", "One[U+0007] and two[U+202E] more", "Characters that could not be printed"):
        assert shown in pages(made)[0]
    assert read_record(made, keys.public_keys_pem()).subject[0].digest.sha256 == revision.sha256
