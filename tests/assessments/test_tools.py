from decimal import Decimal

import pytest

from assessments.services import tools
from assessments.services.conflicts import ConflictError
from fieldkit.errors import UserError
from fieldkit.tools.definitions import define
from tests.assessments.story import DEARER, NOW, change, gaps, stale
from tests.building import (
    AMOUNT,
    answer,
    build,
    confirm,
    edit_tool,
    fresh,
    import_tools,
    start,
    submit,
    tools_file,
    upload,
    verdict,
    waive,
)

REFUND = "issue_refund"
LARGER = tools_file(AMOUNT | {"maximum": 90_000})
NO_MAXIMUM = tools_file({"type": "integer", "minimum": 1})


@pytest.fixture
def draft(cast):
    return build(cast.lead, NOW)


@pytest.fixture
def imported(cast):
    assessment = start(cast.lead, NOW)
    import_tools(cast.lead, assessment, NO_MAXIMUM, NOW)
    return assessment


def tool(assessment, name=REFUND):
    return fresh(assessment).working.content.tool(name)


def test_importing_the_same_tools_again_changes_nothing(cast, draft):
    assert len(import_tools(cast.lead, draft, tools_file() | {"notes": "Again"}, NOW).same) == 3
    assert gaps(draft) == set()


def test_a_reimport_keeps_what_people_entered_and_flags_what_changed(cast, draft):
    file = tools_file(AMOUNT | {"maximum": 90_000}, ["search_orders", REFUND, "send_mail"])
    found = import_tools(cast.lead, draft, file, NOW, drop=["fetch_url", "search_orders"])
    assert found == tools.Comparison(["send_mail"], [REFUND], ["search_orders"], ["fetch_url"])
    flags = {one.name: (one.confirmed, one.redefined) for one in fresh(draft).working.content.tools}
    assert flags == {"search_orders": (True, False), REFUND: (False, True), "send_mail": (False, False)}
    assert (tool(draft).identity, verdict(draft, NOW).ceiling) == ("refunds-writer", "wait")


def test_runs_go_stale_when_the_tool_set_changes_until_confirmed(cast, draft):
    import_tools(cast.lead, draft, LARGER, NOW)
    edit_tool(cast.lead, draft, REFUND, "class", NOW, confirmed=True)
    edit_tool(cast.lead, draft, REFUND, "worst", NOW, worst_call="Refunds the new maximum.")
    assert gaps(draft) == {"injection_fresh", "benchmark_fresh"}
    confirm(cast.lead, draft, NOW)
    assert submit(cast.lead, draft, "deploy", NOW).frozen.content.confirmed[9].causes == ["the tool set changed"]


def test_confirming_another_change_does_not_slip_a_new_tool_set_through(cast, draft):
    change(cast, "snapshot", {"data": [{"id": draft.model, "revision": "2"}]})
    change(cast, "pricing", DEARER)
    import_tools(cast.lead, draft, LARGER, NOW)
    confirm(cast.lead, draft, NOW)
    edit_tool(cast.lead, draft, REFUND, "class", NOW, confirmed=True)
    assert stale(draft) == {6, 9}


def test_a_redefined_tool_loses_its_waivers(cast):
    draft = build(cast.lead, NOW, tools=NO_MAXIMUM)
    waive(cast.lead, draft, "bounded:issue_refund", NOW)
    import_tools(cast.lead, draft, tools_file({"type": "number"}), NOW)
    assert fresh(draft).working.content.waivers == {}


def test_leaving_out_an_imported_tool_is_said_and_is_the_leads_word(cast, imported):
    assert verdict(imported, NOW).result("inventory").basis == "measured"
    tools.remove_tools(cast.lead, imported.pk, [REFUND], NOW)
    result = verdict(imported, NOW).result("inventory")
    assert (result.basis, "left out: issue_refund" in result.reason) == ("attested", True)


def test_adding_a_tool_takes_back_the_answer_that_there_are_none(cast):
    draft = start(cast.lead, NOW)
    answer(cast.lead, draft, "no_tools", "yes", NOW)
    tools.type_in_tool(cast.lead, draft.pk, define("ping", "", None), NOW)
    tools.remove_tools(cast.lead, draft.pk, ["ping"], NOW)
    assert "inventory" in gaps(draft)


def test_names_are_unique(cast, imported):
    with pytest.raises(UserError, match="must be unique"):
        tools.type_in_tool(cast.lead, imported.pk, define(REFUND, "", None), NOW)
    files = [upload(cast.lead, "tools.json", body, NOW) for body in (LARGER, NO_MAXIMUM)]
    with pytest.raises(UserError, match="a different tool named issue_refund"):
        tools.import_tools(cast.lead, imported.pk, files, NOW)


def test_a_stale_edit_conflicts_only_on_its_own_part_or_a_new_definition(cast, imported):
    def edit(part, **values):
        tools.edit_tools(cast.lead, imported.pk, part, values, {REFUND: seen[part]}, NOW)

    seen = {part: tools.part_etag(tool(imported), part) for part in tools.PARTS}
    edit("calls", calls_per_day=5)
    edit("worst", worst_call="Refunds everything.")
    with pytest.raises(ConflictError, match="issue_refund: 5"):
        edit("calls", calls_per_day=9)
    import_tools(cast.lead, imported, LARGER, NOW)
    with pytest.raises(ConflictError):
        edit("class", access="auto", confirmed=True)


@pytest.mark.parametrize(
    ("part", "values"),
    [
        ("calls", {"calls_per_day": -1000}),
        ("calls", {"calls_per_day": 2**63}),
        ("class", {"access": "sometimes"}),
        ("class", {"confirmed": True}),
        ("bound:amount_cents", {"maximum": Decimal("Infinity")}),
        ("bound:amount_cents", {"size": 2**63 - 1}),
        ("bound:no_such_argument", {"size": 1}),
    ],
)
def test_an_entry_that_makes_no_sense_is_refused(cast, imported, part, values):
    before = tool(imported)
    with pytest.raises(UserError):
        edit_tool(cast.lead, imported, REFUND, part, NOW, **values)
    assert tool(imported) == before


def test_a_typed_machine_limit_is_saved_as_a_finding_and_can_be_signed_as_one(cast):
    draft = build(cast.lead, NOW, tools=NO_MAXIMUM)
    edit_tool(cast.lead, draft, REFUND, "bound:amount_cents", NOW, maximum=Decimal(500))
    assert gaps(draft) == set()
    edit_tool(cast.lead, draft, REFUND, "bound:amount_cents", NOW, maximum=Decimal(2**63 - 1))
    assert submit(cast.lead, draft, "contain", NOW).frozen.withheld == [REFUND]
