"""A team's checklist cannot break the team."""

from decimal import Decimal
from importlib import import_module

import pypdfium2
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from assessments.models import Adoption, ChecklistVersion
from assessments.services import answers, attachments, checklists, reopening, revisions
from checklists.checklist import built_in, built_in_text, default_text
from fieldkit.errors import UserError
from ledger import chain
from records.pdf import rendering
from records.pdf.process import PdfResult
from tests import building
from tests.assessments.adopting import adopt, current, set_thresholds
from tests.building import fresh
from tests.calling import Caller
from tests.checklists.own import IDS, own_checklists, plain_words, spelt, with_own

DPA = {"id": "dpa", "type": "yes_no", "proof": True, "text": "Is the contract signed?"}
SIGNED = {"id": "dpa", "test": "proven", "questions": ["dpa"], "title": "The contract is signed", "remedy": "Sign it"}
FIGURES = [
    {"id": "vendors", "type": "count", "text": "How many vendors?"},
    {"id": "fee", "type": "money", "text": "What is the fee?"},
    {"id": "share", "type": "percent", "text": "What share is sampled?"},
    {"id": "region", "type": "choice", "text": "Where is it hosted?", "options": {"eu": "In Europe"}},
]
ANSWERS = {"yes_no": "yes", "line": "A <line>", "text": "Some\ntext", "count": "0", "money": "0.5", "percent": "0"}


def own(*parts, **options):
    return spelt(with_own(*parts, version=1000, **options))


def threshold_form(page, **typed):
    """What a browser would send from this page."""
    form = LexborHTMLParser(page.text).css_first("form:has([name=drill_days])")
    return {field.attributes["name"]: field.attributes.get("value") or "" for field in form.css("input")} | typed


def preview(client, assessment):
    response = client.get(f"{assessment.get_absolute_url()}preview.pdf")
    assert response.status_code == 200
    return response.getvalue()


def text_of(pdf):
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf)).split())


@pytest.fixture
def untypeset(monkeypatch):
    """A record is its HTML, since typesetting takes seconds."""
    monkeypatch.setattr(rendering.typesetter, "run", lambda job: PdfResult(fits=True, pdf=job.html.encode()))


def test_an_upload_whose_name_is_a_block_scalar_is_stored_whole(cast, client_of):
    admin = client_of(cast.admin)
    text = default_text().replace("name: Readygate", "name: >-\n  Our checklist").replace("days: 90", "days: 60")
    file, seen = SimpleUploadedFile("c.yaml", text.encode()), checklists.current_version(cast.team.pk).sha256
    page = admin.post("/checklists/", {"upload": "yes", "seen": seen, "file": file}, follow=True)
    assert "Checklist “Our checklist”, version 3" in page.text
    assert fresh(building.start(cast.lead)).working.checklist.policy.drill_days == 60


def store_as_released(cast, text):
    version = checklists._save_version(checklists._unsaved_version(text))
    Adoption.objects.create(team=cast.team, version_id=version, adopted_by=cast.admin.signed_as, at=timezone.now())
    return version


def migrate():
    import_module("assessments.migrations.0009_mend_checklists").mend_checklists(apps, None)


RELEASED = built_in_text(1).replace("drill_days: 90", "drill_days: 60")
BODY = RELEASED.partition("version: 1\n")[2].lstrip()


@pytest.mark.parametrize(
    "stored",
    [
        f'name: "Our \\"own\\""version: 2\n\n{BODY}',
        f'name: "Our \\"own\\""\nversion: 2{BODY}',
        f'name: "Our \\"own\\""version: 2{BODY}'.replace("\n", "\r\n"),
        f'version: 2name: "Our \\"own\\""\n{BODY}',
    ],
    ids=["name", "version", "both", "version first"],
)
def test_a_checklist_that_was_stored_corrupt_is_mended_and_what_was_signed_stays(cast, client_of, stored):
    signed = building.sign(cast.reviewer, building.submit(cast.lead, building.start(cast.lead), "wait"))
    corrupt = store_as_released(cast, stored)
    migrate()
    assert "Checklist “Our &quot;own&quot;”, version 2" in client_of(cast.admin).get("/checklists/").text
    draft = building.start(cast.lead, system="Another")
    reopening.sweep(timezone.now())
    checklist = fresh(draft).working.checklist
    assert (checklist.version, checklist.built_in, checklist.policy.drill_days) == (3, 2, 60)
    decision = fresh(signed.assessment).decision
    assert (decision.frozen_json, decision.checklist_version_id) == (signed.frozen_json, signed.checklist_version_id)
    assert ChecklistVersion.objects.get(pk=corrupt).text == stored
    assert chain.verify_chain(cast.team.pk).fault == ""


def test_a_checklist_that_was_overwritten_whole_gives_way_to_the_one_before(cast, caplog):
    whole = store_as_released(cast, RELEASED)
    store_as_released(cast, '"Ours"')
    migrate()
    assert checklists.current_version(cast.team.pk).sha256 == whole
    assert "The last checklist of Example team was lost" in caplog.text


def test_thresholds_can_change_in_a_stored_checklist_that_would_now_be_refused(cast):
    store_as_released(cast, spelt(with_own([DPA], [SIGNED | {"title": ""}], built_in=1)))
    set_thresholds(cast, run_days=150)
    assert (current(cast).policy.run_days, current(cast).checks["dpa"].title) == (150, "")


def test_an_uploaded_threshold_with_three_decimals_passes_through_the_form(cast, client_of):
    adopt(cast, default_text().replace("injection_percent: 10", "injection_percent: 0.125"))
    admin = client_of(cast.admin)
    page = admin.get("/checklists/")
    assert LexborHTMLParser(page.text).css_first("[name=injection_percent]").attributes["step"] == "any"
    admin.post("/checklists/", threshold_form(page, run_days=150))
    assert (current(cast).policy.injection_percent, current(cast).policy.run_days) == (Decimal("0.125"), 150)


@pytest.mark.parametrize("first_try", ["150", "soon"])
def test_resending_the_threshold_form_after_a_conflict_keeps_the_other_admins_change(cast, client_of, first_try):
    admin = client_of(cast.admin)
    typed = threshold_form(admin.get("/checklists/"), run_days=first_try, trial_days=9)
    set_thresholds(cast, drill_days=30, trial_days=20)
    refused = admin.post("/checklists/", typed)
    assert "Longest trial, in days: now 20, and was 30." in refused.text
    assert current(cast).policy.trial_days == 20
    admin.post("/checklists/", threshold_form(refused, run_days=150))
    policy = current(cast).policy
    assert (policy.drill_days, policy.run_days, policy.trial_days) == (30, 150, 9)


def test_uploading_the_adopted_file_again_says_that_nothing_changes(cast):
    text = default_text().replace("drill_days: 90", "drill_days: 60")
    adopt(cast, text)
    with pytest.raises(UserError, match="as it already is"):
        adopt(cast, text)


@pytest.mark.parametrize(
    ("kind", "typed", "stored"),
    [
        ("count", "0", "0"),
        ("money", "$0", "0"),
        ("money", "-0", "0"),
        ("percent", "0", "0"),
        ("percent", "0.5%", "0.5"),
    ],
)
def test_an_own_numeric_question_takes_zero_and_fractions(kind, typed, stored):
    question = built_in(2).questions["cost_limit"].model_copy(update={"id": "own", "type": kind})
    assert answers.cleaned(question, typed) == stored


@pytest.mark.parametrize("question", ["approvers", "cost_limit", "lower_pass_percent"])
def test_a_built_in_numeric_question_refuses_zero(question):
    with pytest.raises(UserError, match="greater than or equal to"):
        answers.cleaned(built_in(2).questions[question], "0")


def test_a_question_named_like_a_part_of_a_form_is_asked_like_any_other(cast, client_of):
    question = {"id": "errors", "type": "line", "text": "Who reads the errors?"}
    adopt(cast, own([question], [SIGNED | {"test": "stated", "questions": ["errors"]}]))
    draft, lead = building.start(cast.lead), client_of(cast.lead)
    url = f"{draft.get_absolute_url()}answers/still-open/"
    assert "Nothing was saved" not in lead.get(url).text
    lead.post(url, {"shown": "errors", "answer-errors": "The on-call engineer"})
    assert fresh(draft).working.content.answer("errors") == "The on-call engineer"


@pytest.mark.slow
def test_the_pdf_words_own_answers_and_leaves_out_the_proof_of_a_removed_question(cast, client_of):
    stated = SIGNED | {"id": "figures", "test": "stated", "questions": [question["id"] for question in FIGURES]}
    adopt(cast, own([DPA, *FIGURES], [stated]))
    draft = building.start(cast.lead)
    building.attach(cast.lead, draft, "dpa", "The contract", name="contract.txt")
    for question, text in zip(FIGURES, ["2", "1.5", "10", "eu"], strict=True):
        building.answer(cast.lead, draft, question["id"], text)
    adopt(cast, own(FIGURES, [stated]))
    text = text_of(preview(client_of(cast.lead), draft))
    assert (
        "vendors? “2”. What is the fee? “$1.50”. What share is sampled? “10%”. Where is it hosted? “In Europe”." in text
    )
    assert "contract.txt" not in text


def test_a_question_that_comes_back_has_its_answer_and_proof(cast):
    adopt(cast, own([DPA], [SIGNED]))
    draft = building.start(cast.lead)
    building.answer(cast.lead, draft, "dpa", "yes")
    building.attach(cast.lead, draft, "dpa", "The contract", name="contract.txt")
    adopt(cast, own())
    adopt(cast, own([DPA], [SIGNED]))
    assert building.verdict(draft).result("dpa").status == "pass"


@pytest.mark.parametrize(("change", "status"), [({"title": "It is void"}, "missing"), ({"remedy": "Ask"}, "waived")])
def test_a_waiver_passes_only_to_the_same_check(cast, change, status):
    adopt(cast, own([DPA], [SIGNED], number=9))
    draft = building.start(cast.lead)
    building.waive(cast.lead, draft, "dpa")
    adopt(cast, own([DPA], [SIGNED | change], number=9))
    assert building.verdict(draft).result("dpa").status == status


def test_a_drafts_pins_follow_a_longer_list_of_what_goes_stale(cast):
    draft = building.start(cast.lead)
    building.pin(cast.lead, draft, "pricing")
    adopt(cast, default_text().replace("pricing: [1, 10]", "pricing: [1, 9, 10]"))
    assert fresh(draft).working.content.pins["pricing"].requirements == [1, 9, 10]


def test_the_answer_to_a_removed_question_does_not_answer_a_new_built_in_one(cast):
    store_as_released(cast, spelt(with_own([DPA | {"id": "changes_files"}], built_in=1)))
    draft = building.start(cast.lead)
    building.answer(cast.lead, draft, "changes_files", "no")
    store_as_released(cast, RELEASED)
    reopening.refresh([draft.pk], timezone.now())
    reopening.sweep(timezone.now())
    assert fresh(draft).working.content.answer("changes_files") == ""


def fill_in(cast, assessment):
    """Answer each of the team's own questions. Proof is a passing report, a failing one that is removed, and a run."""
    now = timezone.now()
    for question in current(cast).questions.values():
        if question.id not in built_in(2).questions:
            building.answer(cast.lead, assessment, question.id, ANSWERS.get(question.type) or min(question.options))
            if question.proof:
                run = building.benchmark_file(now, model="an-alias")
                building.attach(cast.lead, assessment, question.id, run)
                building.attach(cast.lead, assessment, question.id, building.junit("test_it"))
                failing = building.attach(cast.lead, assessment, question.id, building.junit(failing=["test_it"]))
                attachments.detach(cast.lead, assessment.pk, question.id, failing.pk, now)


@pytest.mark.slow
@pytest.mark.usefixtures("untypeset")
def test_a_change_of_checklist_under_any_draft_leaves_every_page_and_the_pdf_working(cast, client_of, caplog):
    assessment, lead, api = building.build(cast.lead), client_of(cast.lead), Caller(cast.lead)
    base = assessment.get_absolute_url()
    pages = [f"{base}requirements/{number}/" for number in range(1, 11)]
    pages += [f"{base}{page}" for page in ("", "answers/still-open/", "drop/", "results/", "history/", "gate/")]

    def visit(*paths):
        assert dict.fromkeys(paths, 200) == {path: lead.get(path).status_code for path in paths}
        assert {api.get(f"assessments/{assessment.pk}{path}").status_code for path in ("", "/evidence")} == {200}
        assert b"Not assessed" in preview(lead, assessment)

    @settings(max_examples=5, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck))
    @given(own_checklists(plain_words, IDS[::2]), own_checklists(plain_words, IDS[1::2]), st.booleans())
    @example(with_own([DPA], [SIGNED], version=1000), with_own(version=1000), True)
    def change(first, second, is_signed):
        with transaction.atomic():
            adopt(cast, spelt(first))
            fill_in(cast, assessment)
            if is_signed:
                building.sign(cast.reviewer, building.submit(cast.lead, assessment, "wait"))
                revisions.start_revision(cast.lead, assessment.pk, timezone.now())
            adopt(cast, spelt(second))
            assert fresh(assessment).working.checklist == current(cast)
            visit("/", "/checklists/", f"{base}submit/", *pages)
            fill_in(cast, assessment)
            revision = building.submit(cast.lead, assessment, "wait")
            visit(revision.get_absolute_url(), base)
            transaction.set_rollback(True)

    change()
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
