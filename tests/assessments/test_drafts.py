import pytest
from django.core.exceptions import PermissionDenied

from assessments.models import Assessment, System
from assessments.services import answers, attachments, comments, pins, revisions, run_details
from assessments.services import waivers as closing
from assessments.services.conflicts import ConflictError, etag
from checklists.content import Claim
from evidence import library
from fieldkit.documents import BadFileError
from fieldkit.errors import UserError
from teams.models import Role
from tests.assessments.story import EIGHT_OF_NINE, NOW, after, gaps, logged, states, told
from tests.building import (
    SYSTEM,
    answer,
    attach,
    benchmark_file,
    build,
    decide,
    drill_file,
    fresh,
    junit,
    pin,
    start,
    submit,
    upload,
    verdict,
    waive,
)
from tests.vendor import MODEL

OTHER = "example-small-2026-05-01"
NOTHING = etag("")


@pytest.fixture
def blank(cast):
    return start(cast.lead, NOW)


def content(assessment):
    return fresh(assessment).working.content


class TestAnswers:
    @pytest.mark.parametrize(
        ("question", "typed", "stored"),
        [
            ("cost_limit", " $1,200.50 ", "1200.50"),
            ("lower_pass_percent", "95 %", "95"),
            ("ways_in", "mail,pages", "pages,mail"),
        ],
    )
    def test_are_read_as_people_type_them(self, cast, blank, question, typed, stored):
        answer(cast.lead, blank, question, typed, NOW)
        assert content(blank).answer(question) == stored

    @pytest.mark.parametrize(
        ("question", "typed"),
        [
            *(("cost_limit", typed) for typed in ("1,50", "NaN", "Infinity", "-1", "0", "1e999")),
            *[("approvers", "0"), ("access", "maybe"), ("access", "yes,no"), ("ways_in", "none,mail")],
            *[("drill", "passed"), ("no_such_question", "yes"), ("fallback", "a\0b")],
        ],
    )
    def test_that_make_no_sense_are_refused(self, cast, blank, question, typed):
        with pytest.raises(UserError):
            answer(cast.lead, blank, question, typed, NOW)
        assert content(blank).answers == {}

    def test_two_people_on_different_answers_both_win(self, cast, blank):
        answers.save_answer(cast.lead, blank.pk, "access", "yes", NOTHING, NOW)
        answers.save_answer(cast.join("Second", Role.LEAD), blank.pk, "fallback", "off", NOTHING, NOW)
        assert set(content(blank).answers) == {"access", "fallback"}

    def test_a_stale_save_sees_the_other_text_and_chooses(self, cast, blank):
        second = cast.join("Second", Role.LEAD)
        answers.save_answer(cast.lead, blank.pk, "fallback", "off", NOTHING, NOW)
        with pytest.raises(ConflictError) as raised:
            answers.save_answer(second, blank.pk, "fallback", OTHER, NOTHING, NOW)
        assert (raised.value.who, raised.value.theirs, content(blank).answer("fallback")) == ("Lead", "off", "off")
        answers.save_answer(second, blank.pk, "fallback", OTHER, raised.value.etag, NOW)
        assert content(blank).answer("fallback") == OTHER

    def test_saving_the_same_again_changes_nothing_not_even_who_said_it(self, cast, blank):
        for member in (cast.lead, cast.join("Second", Role.LEAD)):
            answers.save_answer(member, blank.pk, "access", "yes", NOTHING, NOW)
        assert (content(blank).suppliers, logged("answer.saved")) == ({cast.lead.pk}, 1)

    def test_only_the_teams_leads_edit(self, cast, blank):
        for member in (cast.admin, cast.reviewer, cast.auditor, cast.outsider):
            with pytest.raises(PermissionDenied):
                answer(member, blank, "access", "yes", NOW)

    def test_a_claim_is_listed_once_and_can_be_removed(self, cast, blank):
        claim = Claim(kind="score", text="71%", measured_by="vendor", measured_on="a public suite", by=cast.lead.pk)
        for _ in range(2):
            answers.add_claim(cast.lead, blank.pk, claim, NOW)
        assert content(blank).claims == [claim]
        answers.remove_claim(cast.lead, blank.pk, etag(claim), NOW)
        assert content(blank).claims == []


class TestEvidence:
    def test_a_second_upload_of_the_same_name_keeps_the_first(self, cast, blank):
        files = [attach(cast.lead, blank, "closed_set", junit(case), NOW) for case in ("first", "second", "first")]
        assert [held.sha256 for held in content(blank).attachments] == [file.sha256 for file in files[:2]]

    def test_it_must_be_of_the_kind_that_the_question_takes(self, cast, blank):
        for slot, body in [("drill", benchmark_file(NOW)), ("benchmark", drill_file(NOW)), ("access", junit("a"))]:
            with pytest.raises(UserError):
                attach(cast.lead, blank, slot, body, NOW)
        with pytest.raises(BadFileError, match="in the future"):
            attach(cast.lead, blank, "drill", drill_file(after(1)), NOW)

    def test_another_teams_evidence_and_sources_are_refused(self, cast, blank):
        with pytest.raises(UserError, match="your team's"):
            attachments.attach(cast.lead, blank.pk, "closed_set", upload(cast.outsider, "a.txt", "Theirs", NOW), NOW)
        with pytest.raises(UserError, match="your team's"):
            pins.pin_source(cast.lead, blank.pk, pin(cast.outsider, start(cast.outsider, NOW), "pricing", NOW), NOW)

    def test_a_source_about_another_model_is_refused(self, cast, blank):
        with pytest.raises(UserError, match=f"is about {OTHER}"):
            pins.pin_source(
                cast.lead, blank.pk, pin(cast.lead, start(cast.lead, NOW, model=OTHER), "pricing", NOW), NOW
            )

    def test_picked_cases_must_pass_and_are_attested(self, cast, blank):
        answer(cast.lead, blank, "closed_set", "yes", NOW)
        report = attach(cast.lead, blank, "closed_set", junit("test_refuses"), NOW)
        with pytest.raises(UserError, match="passing tests"):
            attachments.pick_cases(cast.lead, blank.pk, "closed_set", report, ["test_made_up"], NOW)
        attachments.pick_cases(cast.lead, blank.pk, "closed_set", report, ["test_refuses"], NOW)
        assert verdict(blank, NOW).result("closed_set").basis == "attested"

    def test_failing_evidence_that_was_removed_reaches_the_reviewer(self, cast):
        draft = build(cast.lead, NOW)
        failing = attach(cast.lead, draft, "closed_set", junit(failing=["test_refuses"]), NOW)
        link = library.add_link(cast.lead, "https://ci.example/1", "", NOW)
        attachments.attach(cast.lead, draft.pk, "closed_set", link, NOW)
        attachments.detach(cast.lead, draft.pk, "closed_set", failing.pk, NOW)
        attachments.detach(cast.lead, draft.pk, "closed_set", link.pk, NOW)
        removed = submit(cast.lead, draft, "deploy", NOW).frozen.content.removed
        assert [removal.attachment.sha256 for removal in removed if removal.failing] == [failing.sha256]

    @pytest.mark.parametrize(
        ("model", "ran_on"), [(MODEL, OTHER), ("weights@" + "a" * 40, "weights@" + "b" * 40)], ids=["date", "digest"]
    )
    def test_a_run_on_plainly_another_snapshot_cannot_be_said_to_be_this_one(self, cast, model, ran_on):
        draft = start(cast.lead, NOW, model=model)
        run = attach(cast.lead, draft, "benchmark", benchmark_file(NOW, ran_on), NOW)
        with pytest.raises(UserError, match="another snapshot"):
            run_details.explain_run(cast.lead, draft.pk, "benchmark", run.pk, NOW, is_snapshot=True)

    def test_a_newer_run_clears_the_total_that_was_billed_for_the_last(self, cast, blank):
        attach(cast.lead, blank, "benchmark", benchmark_file(after(-2), spend_source="client"), NOW)
        answer(cast.lead, blank, "billed_total", "4", NOW)
        attach(cast.lead, blank, "benchmark", benchmark_file(after(-3), spend_source="client"), NOW)
        assert content(blank).answer("billed_total") == "4"
        attach(cast.lead, blank, "benchmark", benchmark_file(NOW, spend_source="client"), NOW)
        assert content(blank).answer("billed_total") == ""


class TestWaivers:
    @pytest.mark.parametrize(
        ("check", "reason", "days", "why"),
        [
            ("drill", "Soon", 9, "Foundation"),
            ("benchmark_fresh", "Soon", 9, "no longer a gap"),
            ("pass_rate", " ", 9, "needs a reason"),
            ("pass_rate", "Soon", 0, "after today"),
            ("pass_rate", "Soon", 91, "within 90 days"),
        ],
    )
    def test_are_refused(self, cast, blank, check, reason, days, why):
        with pytest.raises(UserError, match=why):
            closing.waive(cast.lead, blank.pk, check, reason, after(days).date(), NOW)

    def test_close_a_gap_until_withdrawn(self, cast, blank):
        waive(cast.lead, blank, "pass_rate", NOW, days=90)
        assert "pass_rate" not in gaps(blank)
        closing.withdraw_waivers(cast.lead, blank.pk, ["pass_rate"], NOW)
        assert "pass_rate" in gaps(blank)


class TestStarting:
    def test_there_is_one_assessment_for_a_system_and_a_model(self, cast, blank):
        with pytest.raises(revisions.AlreadyAssessedError):
            start(cast.lead, NOW, system=f" {SYSTEM.upper()} ", model=f" {MODEL} ")
        assert start(cast.lead, NOW, system=f"{SYSTEM}!").system.slug == "support-agent-2"
        assert start(cast.lead, NOW, system=f"{SYSTEM.upper()}!", model="another").system.slug == "support-agent-2"

    @pytest.mark.parametrize("names", [{"system": " "}, {"model": ""}, {"model": "m" * 201}])
    def test_it_needs_both_names(self, cast, names):
        with pytest.raises(UserError):
            start(cast.lead, NOW, **names)

    def test_another_model_keeps_all_that_describes_the_system_and_no_waiver(self, cast):
        first = build(cast.lead, NOW)
        answer(cast.lead, first, "delimited", "no", NOW)
        waive(cast.lead, first, "delimited", NOW)
        second = start(cast.lead, NOW, model=OTHER)
        assert {gap.requirement for gap in verdict(second, NOW).gaps} == {1, 6, 9, 10}
        carried = content(second)
        assert (carried.pins, carried.waivers, carried.tools) == ({}, {}, content(first).tools)
        assert set(content(first).answers) - set(carried.answers) == {"access", "retention"}
        assert not any(attachment.runs for attachment in carried.attachments)

    def test_discarding_a_first_draft_takes_its_empty_system_with_it(self, cast, blank):
        pin(cast.lead, blank, "pricing", NOW)
        revisions.discard_draft(cast.lead, blank.pk, NOW)
        assert (Assessment.objects.count(), System.objects.count(), logged("assessment.discarded")) == (0, 0, 1)

    def test_discarding_cannot_bury_failing_evidence(self, cast, blank):
        run = attach(cast.lead, blank, "benchmark", benchmark_file(NOW, grid=EIGHT_OF_NINE), NOW)
        with pytest.raises(UserError, match="failing evidence"):
            revisions.discard_draft(cast.lead, blank.pk, NOW)
        attachments.detach(cast.lead, blank.pk, "benchmark", run.pk, NOW, "A broken fixture.")
        with pytest.raises(UserError, match="failing evidence"):
            revisions.discard_draft(cast.lead, blank.pk, NOW)

    def test_a_failure_that_was_already_signed_does_not_stop_a_discard(self, cast):
        assessment = decide(cast, "wait", NOW, drill=drill_file(NOW, passed=False)).assessment
        revisions.start_revision(cast.lead, assessment.pk, NOW)
        revisions.discard_draft(cast.lead, assessment.pk, NOW)
        assert states(assessment) == ["in_force"]


def test_a_comment_tells_the_owner_and_bars_nobody(cast, blank):
    comments.add_comment(cast.reviewer, blank, 3, "Which drill?", NOW)
    assert (told(cast.lead, "commented on requirement 3"), content(blank).suppliers) == (1, set())
    for member in (cast.auditor, cast.outsider):
        with pytest.raises(PermissionDenied):
            comments.add_comment(member, blank, 3, "Hello", NOW)
