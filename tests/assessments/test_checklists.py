"""A team's own checklist, and asking particular people."""

import pypdfium2
import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.services import assignments, checklists, submissions
from boundary import files
from checklists import custom, writing
from checklists.checklist import default_text, parse
from fieldkit.errors import UserError
from ledger.models import Entry
from records.pdf import store
from tests import building
from tests.assessments.adopting import adopt, set_thresholds
from tests.building import fresh

QUESTION = "      - {id: dpa, type: yes_no, proof: true, text: Is the contract signed}\n"
CHECK = "      - {id: dpa, test: proven, questions: [dpa], title: The contract is signed, remedy: Sign it}\n"


def own(question=QUESTION, check=CHECK):
    text = default_text().replace("    questions:\n", f"    questions:\n{question}", 1)
    return text.replace("    checks:\n", f"    checks:\n{check}", 1)


def test_drafts_move_to_a_new_version_while_submitted_and_signed_revisions_keep_theirs(cast):
    signed = building.decide(cast, system="Signed")
    submitted = building.submit(cast.lead, building.build(cast.lead, system="Submitted"))
    draft, elsewhere = building.build(cast.lead), building.build(cast.outsider)
    set_thresholds(cast, benchmark_tasks=4)

    assert (fresh(draft).working.ceiling, fresh(elsewhere).working.ceiling) == ("trial", "deploy")
    assert building.sign(cast.reviewer, submitted).state == fresh(signed.assessment).decision_state == "in_force"
    assert fresh(signed.assessment).decision.checklist.policy.benchmark_tasks == 3
    entry = Entry.objects.get(action="checklist.adopted")
    assert entry.data["sha256"] == fresh(draft).working.checklist_version_id
    assert "Fewest benchmark tasks: 4 in place of 3." in entry.summary


def test_a_draft_cannot_be_submitted_under_a_replaced_checklist(cast, client_of):
    draft = building.build(cast.lead)
    checklists.adopt(cast.admin, own(), checklists.current_version(cast.team.pk).sha256, timezone.now())
    with pytest.raises(UserError, match="checklist has changed"):
        building.submit(cast.lead, draft)
    assert "The contract is signed" in client_of(cast.lead).get(f"{draft.get_absolute_url()}submit/").text


def test_a_teams_own_question_decides_and_the_record_shows_each_departure(cast):
    adopt(cast, own())
    set_thresholds(cast, drill_days=120)
    draft = building.build(cast.lead)
    assert fresh(draft).working.ceiling == "wait"
    building.answer(cast.lead, draft, "dpa", "yes")
    building.attach(cast.lead, draft, "dpa", "The contract", name="contract.txt")
    decision = building.sign(cast.reviewer, building.submit(cast.lead, draft))
    store.store_record(decision.pk, timezone.now())
    with files.open_stored(decision.record.sha256) as file:
        pages = [" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(file.read())]
    assert (decision.frozen.checklist, decision.frozen.checklist_version) == ("Example team", 4)
    assert "departs from the default in 3 ways" in pages[0]
    for departure in ("in days: 120 in place of 90.", "also asks: Is the contract signed", "also checks: The contract"):
        assert departure in " ".join(pages)


@pytest.mark.parametrize(
    ("text", "marker", "fault"),
    [
        (
            default_text().replace("drill_days: 90", "drill_days: soon"),
            "soon",
            "drill_days: Input should be a valid integer",
        ),
        (default_text().replace("run_days:", "run_days: 1\n  run_days:"), "run_days: 180", "given twice"),
        (default_text().replace("  trial_days", "\ttrial_days"), "trial_days", "not valid YAML"),
        (
            default_text().replace("group: proof", "group: control", 1),
            "control\n    why: A leader",
            "group cannot change",
        ),
        (
            default_text().replace("test: pass_rate", "test: claims"),
            "id: pass_rate",
            "built-in pass_rate cannot change",
        ),
        (own(check=CHECK.replace("[dpa]", "[dap]")), "[dap]", "no question dap"),
        (own(question=QUESTION.replace("proof: true, ", "")), "test: proven, questions: [dpa]", "with proof: true"),
        (own(question=QUESTION.replace("type: yes_no", "type: yes-no")), "yes-no", "type: Input should be"),
        (own(question=QUESTION + QUESTION.replace("signed", "sent")), "contract sent", "The id dpa is taken"),
        (own(check=CHECK.replace("proven", "drill")), "id: dpa, test", "yes, proven or stated"),
        ("a: &x [1]\nb: *x", "*x", "aliases"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_with_its_line(text, marker, fault):
    with pytest.raises(custom.InvalidChecklistError) as refused:
        custom.validated(text)
    [said] = refused.value.lines
    assert said.startswith(f"Line {text[: text.index(marker)].count(chr(10)) + 1}: ")
    assert fault in said


@settings(max_examples=25)
@given(st.integers(0, len(default_text())), st.integers(0, 80), st.text("-:[]{}!&*#'\"\\ \n0a", max_size=6))
def test_no_damaged_file_does_worse_than_be_refused(start, length, insert):
    try:
        checklist = custom.validated(default_text()[:start] + insert + default_text()[start + length :])
    except custom.InvalidChecklistError as refused:
        assert refused.lines  # noqa: PT017
    else:
        assert checklist.questions.keys() == parse(default_text()).questions.keys()


def test_an_old_answer_cannot_come_to_stand_for_another_question(cast):
    adopt(cast, own())
    adopt(cast, writing.with_values(default_text(), {("version",): 3}))
    with pytest.raises(custom.InvalidChecklistError, match="Use a new id"):
        adopt(cast, own(QUESTION.replace("signed", "void")))


def test_an_older_download_cannot_undo_later_changes_unasked(cast):
    set_thresholds(cast, drill_days=30)
    with pytest.raises(UserError, match="would undo the changes up to version 3"):
        adopt(cast, own())
    assert "drill_days: 30" in checklists.current_version(cast.team.pk).text


def test_only_an_admin_who_saw_the_current_version_changes_it(cast, client_of):
    with pytest.raises(PermissionDenied):
        checklists.adopt(cast.lead, own(), checklists.current_version(cast.team.pk).sha256, timezone.now())
    admin, seen = client_of(cast.admin), checklists.current_version(cast.team.pk).sha256
    thresholds = dict(parse(default_text()).policy) | {"injection_percent": "2.5", "seen": seen}
    assert admin.post("/checklists/", thresholds).status_code == 302
    assert "Another admin has just changed" in admin.post("/checklists/", thresholds | {"trial_days": 9}).text
    downloaded = admin.get("/checklists/file/").getvalue()
    assert b"injection_percent: 2.5\n" in downloaded
    saved_on_windows = b"\xef\xbb\xbf" + writing.with_values(own(), {("version",): 3}).replace("\n", "\r\n").encode()
    posted = {"upload": "yes", "seen": checklists.current_version(cast.team.pk).sha256}
    assert "Line 1: " in admin.post("/checklists/", posted | {"file": SimpleUploadedFile("c.yaml", b"[")}).text
    admin.post("/checklists/", posted | {"file": SimpleUploadedFile("c.yaml", saved_on_windows)})
    assert "The contract is signed" in client_of(cast.auditor).get("/checklists/").text


def test_an_assigned_requirement_needs_its_lead_until_it_is_met(cast, client_of):
    other, draft = cast.join("Other", "lead"), building.build(cast.lead, drill=None)
    with pytest.raises(UserError, match="leads only"):
        assignments.assign(cast.lead, draft.pk, 3, cast.outsider.pk, timezone.now())
    client_of(cast.lead).post(f"{draft.get_absolute_url()}requirements/3/assignee/", {"assignee": other.pk})
    assert "asks you to take on requirement 3" in other.notices.get().text
    assert "has a requirement assigned to you" in client_of(other).get("/").text
    building.attach(other, draft, "drill", building.drill_file(timezone.now()))
    assert client_of(other).get("/").context["needed"] == 0


def test_only_the_requested_reviewers_are_asked_though_any_may_sign(cast, client_of):
    wanted, draft = cast.join("Wanted", "reviewer"), building.build(cast.lead)
    first = building.submit(cast.lead, draft)
    submissions.withdraw(cast.lead, draft.pk, first.sha256, timezone.now())
    told, seen = cast.reviewer.notices.count(), submissions.content_etag(building.situation(draft))
    revision = submissions.submit(cast.lead, draft.pk, first.frozen.proposal, seen, timezone.now(), [wanted.pk])
    assert (cast.reviewer.notices.count(), wanted.notices.count()) == (told, told + 1)
    assert [client_of(one).get("/").context["needed"] for one in (cast.reviewer, wanted)] == [0, 1]
    assert building.sign(cast.reviewer, revision).state == "in_force"
