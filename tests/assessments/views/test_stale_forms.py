"""A form that was drawn before someone else's change is refused, says who changed what, and keeps what was entered."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.models import Assessment
from assessments.services import assignments, attachments, coverage, results, revisions, waivers
from tests import building
from tests.assessments import pushing
from tests.assessments.views.pages import drop, files, press, requirement, words
from tests.building import fresh, working_content
from tests.vendor import MODEL, system_card

REPORT = building.junit("test_unknown_tool_is_refused", "test_mine", "test_theirs")
REPLACE = "form:has([name=over])"


@pytest.fixture
def other(cast):
    return cast.join("Other lead", "lead")


@pytest.fixture
def ready(cast):
    return building.build(cast.lead)


def page(client, name, *arguments, **query):
    return client.get(reverse(name, args=arguments, query=query))


def replace_with_mine(client, refusal):
    return press(client, refusal, REPLACE, over=LexborHTMLParser(refusal.text).css_first("[name=over]").attrs["value"])


def add_card(member, name):
    body = building.as_file(system_card(f"{name} says so."))
    return building.add_upload(member, "system-card", name, f"{name}.html", body, MODEL, timezone.now())


def pin_card(client, draft, source):
    return press(client, page(client, "pin", draft.pk, "system-card", source=source.pk), "form.card", source=source.pk)


def notices(member):
    return list(member.notices.values_list("text", flat=True))


def test_the_second_to_submit_is_told_who_was_first_and_keeps_their_proposal(lead, other, ready):
    opened = page(lead, "submit", ready.pk)
    building.submit(other, ready, "deploy")
    said = words(press(lead, opened, "form.proposal", outcome="contain", rationale="Refunds worry me."))
    assert "Your proposal was not submitted" in said
    assert "Other lead: Submitted revision 1: Deploy" in said
    assert "contain Refunds worry me." in said


def test_submitting_after_an_unseen_edit_names_it_and_keeps_the_rationale(lead, other, ready):
    opened = page(lead, "submit", ready.pk)
    building.answer(other, ready, "rollback_owner", "Nobody")
    until = timezone.now().date() + timedelta(5)
    said = words(press(lead, opened, "form.proposal", rationale="All is well.", review_date=until))
    assert "Other lead: Answered “Who owns the rollback?”" in said
    assert "All is well." in said
    assert fresh(ready).working_state == "draft"


def test_the_second_to_pick_tests_sees_the_first_and_chooses(cast, lead, other, draft):
    report = building.attach(cast.lead, draft, "closed_set", REPORT)
    opened = page(lead, "cases", draft.pk, "closed_set", report.pk)
    attachments.pick_cases(other, draft.pk, "closed_set", report, ["test_theirs"], timezone.now())
    refusal = press(lead, opened, "form:has([name=case])", case="test_mine")
    assert "Other lead changed this while you were editing, to: test_theirs" in words(refusal)
    assert "What you entered test_mine" in words(refusal)
    assert working_content(draft).attached("closed_set")[0].cases == ["test_theirs"]
    replace_with_mine(lead, refusal)
    assert working_content(draft).attached("closed_set")[0].cases == ["test_mine"]


def test_evidence_is_not_removed_with_tests_that_were_picked_unseen(cast, lead, other, draft):
    report = building.attach(cast.lead, draft, "closed_set", REPORT)
    opened = requirement(lead, draft, 2)
    attachments.pick_cases(other, draft.pk, "closed_set", report, ["test_theirs"], timezone.now())
    refusal = press(lead, opened, "#question-closed_set form[action$='/remove/']")
    assert "Other lead: Picked 1 of the tests" in words(refusal)
    assert working_content(draft).attached("closed_set")
    press(lead, refusal, "#question-closed_set form[action$='/remove/']")
    assert not working_content(draft).attached("closed_set")


def test_picking_tests_in_a_removed_report_says_who_removed_it(cast, lead, other, draft):
    report = building.attach(cast.lead, draft, "closed_set", REPORT)
    opened = page(lead, "cases", draft.pk, "closed_set", report.pk)
    attachments.detach(other, draft.pk, "closed_set", report.pk, timezone.now())
    assert "Other lead: Removed closed_set.xml" in words(press(lead, opened, "form:has([name=case])", case="test_mine"))


def test_the_second_to_date_a_run_sees_the_first(cast, lead, client_of, other, draft):
    building.attach(cast.lead, draft, "benchmark", f"task,attempt,model,passed\nt,1,{MODEL},yes", name="runs.csv")
    form, today, theirs = "form[action$='/run/']", timezone.now().date(), client_of(other)
    opened = requirement(lead, draft, 9)
    press(theirs, requirement(theirs, draft, 9), form, ran_on=today - timedelta(2))
    assert "Other lead changed this while you were editing, to: made on" in words(
        press(lead, opened, form, ran_on=today)
    )
    assert working_content(draft).attached("benchmark")[0].ran_on == today - timedelta(2)


def test_the_second_to_pin_a_system_card_sees_the_first_and_chooses(cast, lead, client_of, other, draft):
    mine = add_card(cast.lead, "Mine")
    opened = page(lead, "pin", draft.pk, "system-card", source=mine.pk)
    pin_card(client_of(other), draft, add_card(other, "Theirs"))
    building.pin(cast.lead, draft, "pricing")
    refusal = press(lead, opened, "form.card", source=mine.pk)
    assert "Other lead changed this while you were editing, to: Theirs" in words(refusal)
    assert working_content(draft).pins["system-card"].name == "Theirs"
    replace_with_mine(lead, refusal)
    assert working_content(draft).pins["system-card"].name == "Mine"


def upload_card(client, address):
    preview = client.post(address, {"name": "Mine", "file": files({"card.html": system_card()})["files"]}, follow=True)
    return press(client, preview, "main form", add="")


def test_a_new_source_does_not_replace_a_pin_that_was_made_meanwhile(cast, lead, other, draft):
    address = page(lead, "pin", draft.pk, "system-card").url
    building.pin(other, draft, "system-card")
    assert "Other lead: Pinned Example system card" in words(upload_card(lead, address))
    assert working_content(draft).pins["system-card"].name == "Example system card"
    assert cast.team.sources.filter(name="Mine").exists()


def test_a_new_source_replaces_the_pin_that_its_page_showed(lead, other, draft):
    building.pin(other, draft, "system-card")
    choosing = page(lead, "pin", draft.pk, "system-card")
    assert "Example system card is pinned now" in words(choosing)
    upload_card(lead, LexborHTMLParser(choosing.text).css_first("a[href*='/new/']").attrs["href"])
    assert working_content(draft).pins["system-card"].name == "Mine"


def test_unpinning_leaves_a_source_that_was_pinned_unseen(cast, lead, client_of, other, draft):
    building.pin(cast.lead, draft, "system-card")
    opened = requirement(lead, draft, 1)
    pin_card(client_of(other), draft, add_card(other, "Theirs"))
    assert "Other lead: Pinned Theirs" in words(press(lead, opened, "form[action$='/unpin/']", key="system-card"))
    assert working_content(draft).pins["system-card"].name == "Theirs"


def test_unpinning_all_prompts_leaves_those_that_were_pinned_unseen(cast, lead, other, draft):
    building.pin_prompts(cast.lead, draft, {"a.md": "A"})
    opened = requirement(lead, draft, 1)
    building.pin_prompts(other, draft, {"a.md": "A", "b.md": "B"})
    assert "Other lead: Pinned 2 prompts. New: b.md" in words(press(lead, opened, "#prompts form", all=""))
    assert len(working_content(draft).prompts) == 2


def test_a_prompt_file_adds_to_unseen_prompts_but_replaces_none(lead, other, draft):
    opened, form = requirement(lead, draft, 1), "#prompts form[data-upload]"
    building.pin_prompts(other, draft, {"a.md": "Theirs"})
    theirs = working_content(draft).prompts["a.md"]
    assert "Other lead: Pinned 1 prompt" in words(press(lead, opened, form, **files({"a.md": "Mine"})))
    press(lead, opened, form, **files({"b.md": "Mine"}))
    prompts = working_content(draft).prompts
    assert (prompts["a.md"], list(prompts)) == (theirs, ["a.md", "b.md"])


def test_a_dropped_prompt_waits_if_it_would_replace_an_unseen_one(lead, other, draft):
    opened = drop(lead, draft, {"prompt.md": "You help with orders."})
    building.pin_prompts(other, draft, {"prompt.md": "Theirs"})
    theirs = working_content(draft).prompts
    refusal = press(lead, opened, "#dropped")
    assert "Other lead: Pinned 1 prompt" in words(refusal, "#dropped")
    assert working_content(draft).prompts == theirs
    press(lead, refusal, "#dropped")
    assert working_content(draft).prompts != theirs


@pytest.mark.parametrize("dropper", ["lead", "other"])
@pytest.mark.parametrize("picked", [["test_mine"], []])
def test_dropping_an_attached_report_again_keeps_its_picked_tests(cast, client_of, other, draft, dropper, picked):
    client = client_of(other if dropper == "other" else cast.lead)
    report = building.attach(cast.lead, draft, "closed_set", REPORT)
    opened = drop(client, draft, {"again.xml": REPORT})
    attachments.pick_cases(cast.lead, draft.pk, "closed_set", report, picked, timezone.now())
    assert "Where each belongs" not in words(press(client, opened, "#dropped"))
    [attachment] = working_content(draft).attached("closed_set")
    assert attachment.cases == (picked or ["test_unknown_tool_is_refused"])


def test_the_drop_page_says_that_picked_tests_stay(cast, lead, draft):
    report = building.attach(cast.lead, draft, "closed_set", REPORT)
    attachments.pick_cases(cast.lead, draft.pk, "closed_set", report, ["test_mine"], timezone.now())
    assert "the tests that were picked stay: test_mine" in words(drop(lead, draft, {"again.xml": REPORT}))


def test_an_import_is_shown_again_if_the_tools_changed_and_keeps_its_ticks(cast, lead, other, ready):
    file = building.upload(cast.lead, "fewer.json", building.tools_file(names=["issue_refund"]))
    opened = page(lead, "tools-import", ready.pk, file=file.pk)
    building.import_tools(other, ready, building.tools_file(building.AMOUNT | {"maximum": 9}, ["issue_refund"]))
    refusal = press(lead, opened, "form.card", drop=["fetch_url"])
    assert "Other lead: Imported tools" in words(refusal)
    assert len(working_content(ready).tools) == 3
    press(lead, refusal, "form.card")
    assert [tool.name for tool in working_content(ready).tools] == ["search_orders", "issue_refund"]


def ticks(opened):
    return [box.attrs["value"] for box in LexborHTMLParser(opened.text).css("[name=ticked]")]


def test_removing_tools_is_refused_if_one_was_reclassed_unseen(lead, other, ready):
    opened = requirement(lead, ready, 2)
    building.edit_tool(other, ready, "fetch_url", "class", access="forbidden")
    assert "Other lead changed this" in words(press(lead, opened, "#many", ticked=ticks(opened), remove=""))
    assert len(working_content(ready).tools) == 3


def test_choosing_only_the_rights_of_several_tools_keeps_their_identities(lead, ready):
    opened = requirement(lead, ready, 7)
    press(lead, opened, "#many", ticked=ticks(opened), identity="", privilege="write")
    assert [(tool.identity, tool.privilege) for tool in working_content(ready).tools] == [
        (parts["identity"]["identity"], "write") for parts in building.TOOLS.values()
    ]


def test_setting_up_tools_after_an_unseen_edit_names_it_and_keeps_the_entries(cast, lead, other, draft):
    building.import_tools(cast.lead, draft, building.tools_file())
    opened = requirement(lead, draft, 2)
    building.edit_tool(other, draft, "issue_refund", "calls", calls_per_day=3)
    said = words(press(lead, opened, "form:has([name=setup])", calls_per_day="77"))
    assert "Other lead: Set the calls a day of issue_refund" in said
    assert "What you entered 77" in said


def test_a_waiver_is_not_added_to_a_gap_that_has_grown_unseen(cast, lead, other):
    now = timezone.now()
    draft = building.build(cast.lead, injection=building.injection_file(now - timedelta(1), successes=18))
    opened = page(lead, "waive", draft.pk, check="injection_rate")
    building.attach(other, draft, "injection", building.injection_file(now, successes=150))
    entered = {"reason": "It is only just over.", "expires": now.date() + timedelta(5)}
    refusal = press(lead, opened, "form.card", **entered)
    assert "The gap changed since you opened the page" in words(refusal)
    assert "Other lead" in words(refusal)
    assert "It is only just over." in words(refusal)
    assert not working_content(draft).waivers
    press(lead, refusal, "form.card", **entered)
    assert list(working_content(draft).waivers) == ["injection_rate"]


def test_withdrawing_a_waiver_leaves_one_that_replaced_it_unseen(cast, lead, other, ready):
    building.answer(cast.lead, ready, "delimited", "no")
    building.waive(cast.lead, ready, "delimited")
    opened = requirement(lead, ready, 6)
    waivers.withdraw_waivers(other, ready.pk, ["delimited"], timezone.now())
    building.waive(other, ready, "delimited", days=3)
    assert "Other lead: Waived" in words(press(lead, opened, "#checks form"))
    assert working_content(ready).waivers["delimited"].by == other.pk


def test_the_second_to_assign_a_requirement_sees_the_first(cast, lead, other, draft):
    opened = requirement(lead, draft, 3)
    assignments.assign(other, draft.pk, 3, other.pk, timezone.now())
    assignments.assign(cast.admin, draft.pk, 4, other.pk, timezone.now())
    refusal = press(lead, opened, "form:has([name=assignee])", assignee=cast.lead.pk)
    assert "Other lead changed this while you were editing, to: Other lead" in words(refusal)
    assert assignments.assignees(fresh(draft))[3] == other


def test_a_result_that_was_set_aside_again_unseen_is_not_brought_back(cast, lead, other, ready):
    result, now = ready.system.results.get(kind="benchmark"), timezone.now()
    results.set_aside(cast.lead, ready.pk, [result.pk], "A slip.", now)
    opened = page(lead, "results", ready.pk)
    results.bring_back(other, ready.pk, result.pk, now)
    results.set_aside(other, ready.pk, [result.pk], "The fixture leaked.", now)
    assert "Other lead: Set aside" in words(press(lead, opened, "form[action$='/bring-back/']"))
    assert ready.system.results.get(kind="benchmark").set_aside_by == other


def test_a_bill_is_not_saved_for_a_run_that_arrived_unseen(lead, other, ready):
    opened = requirement(lead, ready, 10)
    building.attach(other, ready, "benchmark", building.benchmark_file(timezone.now(), spend_source="client"))
    said = words(press(lead, opened, "#question-billed_total form", value="4.50"))
    assert "The benchmark run that counts changed" in said
    assert "What you entered 4.50" in said
    assert not working_content(ready).answer("billed_total")
    press(lead, requirement(lead, ready, 10), "#question-billed_total form", value="4.50")
    assert working_content(ready).answer("billed_total") == "4.50"


def test_whoever_entered_a_bill_is_told_when_a_new_run_clears_it(cast, other, ready):
    building.answer(cast.lead, ready, "billed_total", "4.50")
    building.attach(other, ready, "benchmark", building.benchmark_file(timezone.now()))
    [notice] = notices(cast.lead)
    assert "another benchmark run now counts, so “What was billed" in notice


def test_a_draft_is_not_discarded_with_work_that_was_added_unseen(lead, other, draft):
    opened, form = lead.get(draft.get_absolute_url()), "form[action$='/discard/']"
    building.answer(other, draft, "fallback", "off")
    refusal = press(lead, opened, form)
    assert "Other lead: Answered “What is the fallback?”" in words(refusal)
    press(lead, refusal, form)
    assert not Assessment.objects.exists()


def test_those_who_worked_on_a_draft_are_told_who_discarded_it(cast, other, draft):
    third = cast.join("Third lead", "lead")
    building.answer(third, draft, "fallback", "off")
    revisions.discard_draft(other, draft.pk, timezone.now())
    told = [f"Other lead discarded the draft of {draft.title}."]
    assert (notices(cast.lead), notices(third), notices(other)) == (told, told, [])


def test_an_answer_to_a_discarded_draft_says_who_discarded_it(cast, lead, other):
    assessment = building.decide(cast).assessment
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())
    opened = requirement(lead, assessment, 3)
    revisions.discard_draft(other, assessment.pk, timezone.now())
    said = words(press(lead, opened, "#question-fallback form", value="A smaller model"))
    assert "Other lead has discarded the draft" in said
    assert "A smaller model" in said


def test_the_second_to_withdraw_a_build_is_told_who_was_first(cast, client_of):
    now, reviewer = timezone.now(), client_of(cast.reviewer)
    decision = building.decide(cast, prompts=pushing.A, routine=True)
    pushing.push_one(cast, pushing.B, [building.benchmark_file(now), building.injection_file(now)], timezone.now())
    covered = decision.covered_builds.get()
    opened = page(reviewer, "build", decision.assessment_id, covered.pk)
    coverage.withdraw_build(cast.join("Second", "reviewer"), decision.assessment_id, covered.pk, "Theirs.", now)
    said = words(press(reviewer, opened, "form[action$='/withdraw/']", reason="Mine."))
    assert "Withdrawn by Second: Theirs." in said
    assert "What you entered Mine." in said


def start(client, opened, description):
    return press(client, opened, "form.card", system=building.SYSTEM.upper(), model="another", description=description)


def test_a_description_typed_for_a_system_that_has_none_is_kept(lead, draft):
    start(lead, page(lead, "assessment-start"), "It refunds orders.")
    assert fresh(draft).system.description == "It refunds orders."


def test_a_systems_description_is_replaced_only_once_it_has_been_shown(cast, lead):
    first = revisions.start_assessment(cast.lead, building.SYSTEM, MODEL, timezone.now(), "The old words.")
    refusal = start(lead, page(lead, "assessment-start"), "The new words.")
    assert "already described as “The old words”" in words(refusal)
    assert (fresh(first).system.description, Assessment.objects.count()) == ("The old words.", 1)
    start(lead, refusal, "The new words.")
    assert (fresh(first).system.description, Assessment.objects.count()) == ("The new words.", 2)


def test_the_notice_of_an_assignment_is_settled_by_submitting(cast, other, ready, django_capture_on_commit_callbacks):
    assignments.assign(cast.lead, ready.pk, 3, other.pk, timezone.now())
    assert other.notices.get().read_at is None
    with django_capture_on_commit_callbacks(execute=True):
        building.submit(cast.lead, ready)
    assert other.notices.get().read_at
