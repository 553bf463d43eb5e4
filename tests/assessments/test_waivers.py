"""One waiver for many tools, and waivers that a reviewer has accepted before."""

from datetime import timedelta

import pytest
from selectolax.lexbor import LexborHTMLParser

from assessments.services import review, revisions, revocations, shown, submissions, waivers
from assessments.services.acceptances import accepted_before
from fieldkit.errors import UserError
from tests import building
from tests.assessments.story import EIGHT_OF_NINE, NOW, after, gaps
from tests.assessments.views.pages import press
from tests.building import TOOLS, benchmark_file, edit_tool, tools_file, working_content

UNNAMED = ["identity:search_orders", "identity:fetch_url"]
LAST_DAY = NOW.date() + timedelta(30)


def without_identities(cast, now=NOW):
    draft = building.build(cast.lead, now)
    for name in ("search_orders", "fetch_url"):
        edit_tool(cast.lead, draft, name, "identity", now, identity="", privilege=None)
    return draft


def waive(cast, draft, ids=UNNAMED, reason="A fix is planned.", expires=LAST_DAY):
    waivers.waive_together(cast.lead, draft.pk, ids, reason, expires, NOW)


def submit(cast, draft):
    return building.submit(cast.lead, draft, now=NOW)


def sign_and_revise(cast, draft):
    building.sign(cast.reviewer, submit(cast, draft), NOW)
    revisions.start_revision(cast.lead, draft.pk, NOW)
    return draft


def again(cast, draft):
    """What the reviewer need not tick when the draft is submitted."""
    return accepted_before(cast.reviewer, submit(cast, draft))


def import_tools(cast, draft, body):
    building.import_tools(cast.lead, draft, body, NOW)
    for tool in working_content(draft).tools:
        said = TOOLS.get(tool.name, TOOLS["search_orders"])
        edit_tool(cast.lead, draft, tool.name, "class", NOW, **said["class"])
        if tool.name not in TOOLS:
            edit_tool(cast.lead, draft, tool.name, "identity", NOW, **said["identity"])
    building.confirm(cast.lead, draft, NOW)


def reworded():
    body = tools_file()
    body["tools"][0]["description"] = "Find orders"
    return body


@pytest.fixture
def revised(cast):
    """The next draft of a decision that waives one check for two tools."""
    draft = without_identities(cast)
    waive(cast, draft)
    return sign_and_revise(cast, draft)


@pytest.fixture
def unreviewed_grants(cast):
    """The next draft of a decision that waives a check about the whole system."""
    draft = building.build(cast.lead, NOW, grants_reviewed=None)
    waive(cast, draft, ["grants_reviewed"])
    return sign_and_revise(cast, draft)


def test_one_waiver_for_two_tools_is_one_concession_that_names_both(cast):
    draft = without_identities(cast)
    waive(cast, draft)
    revision = submit(cast, draft)
    [concession] = revision.frozen.concessions
    assert concession.title.endswith(": search_orders and fetch_url")
    assert review.approve(cast.reviewer, draft.pk, revision.sha256, [concession.id], NOW).state == "in_force"


def test_waivers_with_different_reasons_are_accepted_apart(cast):
    draft = without_identities(cast)
    for result_id in UNNAMED:
        waive(cast, draft, [result_id], reason=f"Because of {result_id}.")
    assert [concession.id for concession in submit(cast, draft).frozen.concessions] == UNNAMED


@pytest.mark.parametrize(
    ("other", "fault"), [("own_tasks", "covers one check"), ("identity:issue_refund", "no longer")]
)
def test_a_waiver_that_reaches_too_far_waives_nothing(cast, other, fault):
    draft = without_identities(cast)
    building.answer(cast.lead, draft, "own_tasks", "no", NOW)
    with pytest.raises(UserError, match=fault):
        waive(cast, draft, [*UNNAMED, other])
    assert working_content(draft).waivers == {}


@pytest.mark.parametrize(("link", "ticked"), [("waive this check", UNNAMED[:1]), ("for all 2 tools", UNNAMED)])
def test_the_form_starts_with_the_tools_that_its_link_named(cast, client_of, link, ticked):
    draft, client = without_identities(cast, None), client_of(cast.lead)
    links = LexborHTMLParser(client.get(f"{draft.get_absolute_url()}requirements/7/").text).css("#checks a")
    url = next(anchor.attributes["href"] for anchor in links if anchor.text() == link)
    page = client.get(url)
    expires = LexborHTMLParser(page.text).css_first("[name=expires]").attrs["value"]
    press(client, page, "form.card", reason="Soon.", expires=expires)
    assert list(working_content(draft).waivers) == ticked


def test_one_press_withdraws_the_waiver_from_all_its_tools(cast, client_of, revised):
    seen = shown.waivers(working_content(revised), UNNAMED).etag
    client_of(cast.lead).post(f"{revised.get_absolute_url()}waivers/withdraw/", {"check": UNNAMED, "seen": seen})
    assert gaps(revised) == set(UNNAMED)


def test_an_unchanged_waiver_is_not_ticked_again_and_the_signature_still_accepts_it(cast, revised):
    revision = submit(cast, revised)
    assert review.approve(cast.reviewer, revised.pk, revision.sha256, [], NOW).state == "in_force"
    assert revision.signatures.get().accepted == UNNAMED[:1]


def test_another_reviewer_must_tick_it(cast, revised):
    revision = submit(cast, revised)
    with pytest.raises(UserError, match="accept each waiver"):
        review.approve(cast.join("Other", "reviewer"), revised.pk, revision.sha256, [], NOW)


@pytest.mark.parametrize("change", [{"reason": "Another reason."}, {"expires": LAST_DAY + timedelta(1)}])
def test_a_new_reason_or_last_day_is_ticked_again(cast, revised, change):
    waivers.withdraw_waivers(cast.lead, revised.pk, UNNAMED, NOW)
    waive(cast, revised, **change)
    assert again(cast, revised) == set()


def test_a_waiver_that_covers_one_more_tool_is_ticked_again(cast, revised):
    edit_tool(cast.lead, revised, "issue_refund", "identity", NOW, identity="", privilege=None)
    waive(cast, revised, ["identity:issue_refund"])
    assert again(cast, revised) == set()


def test_a_waiver_that_covers_one_tool_fewer_is_not_ticked_again(cast, revised):
    edit_tool(cast.lead, revised, "search_orders", "identity", NOW, **TOOLS["search_orders"]["identity"])
    assert again(cast, revised) == {"identity:fetch_url"}


def test_a_different_finding_is_ticked_again(cast, revised):
    edit_tool(cast.lead, revised, "fetch_url", "identity", NOW, identity="root", privilege="admin")
    assert again(cast, revised) == set()


def test_a_waiver_of_a_redefined_tool_is_ticked_again(cast, revised):
    import_tools(cast, revised, reworded())
    assert again(cast, revised) == set()


def test_a_waiver_about_the_whole_system_outlasts_a_reworded_tool(cast, unreviewed_grants):
    import_tools(cast, unreviewed_grants, reworded())
    assert again(cast, unreviewed_grants) == {"grants_reviewed"}


def test_a_waiver_about_the_whole_system_is_ticked_again_once_it_lets_a_new_tool_through(cast, unreviewed_grants):
    import_tools(cast, unreviewed_grants, tools_file(names=(*TOOLS, "read_profile")))
    assert again(cast, unreviewed_grants) == set()


def test_a_lowered_pass_rate_is_ticked_again_only_for_another_run(cast):
    draft = building.build(cast.lead, NOW, benchmark=benchmark_file(after(-1), grid=EIGHT_OF_NINE))
    building.answer(cast.lead, draft, "lower_pass_percent", "85", NOW)
    revision = submit(cast, sign_and_revise(cast, draft))
    assert accepted_before(cast.reviewer, revision) == {"lower_pass_percent"}
    submissions.withdraw(cast.lead, draft.pk, revision.sha256, NOW)
    building.attach(cast.lead, draft, "benchmark", benchmark_file(after(hours=-1), grid=EIGHT_OF_NINE), NOW)
    assert again(cast, draft) == set()


def test_a_voided_signature_has_accepted_nothing(cast):
    cast.team.quorum = 2
    cast.team.save()
    draft = without_identities(cast)
    waive(cast, draft)
    revision = building.sign(cast.reviewer, submit(cast, draft), NOW)
    submissions.withdraw(cast.lead, draft.pk, revision.sha256, NOW)
    assert again(cast, draft) == set()


def test_the_waivers_of_a_revoked_decision_are_ticked_again(cast, revised):
    revocations.revoke(cast.reviewer, revised.pk, building.fresh(revised).decision.sha256, "It went wrong.", NOW)
    assert again(cast, revised) == set()
