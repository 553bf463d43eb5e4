"""Setting up an agent's tools in one press, and what later imports start from."""

from datetime import timedelta
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments.models import KnownTool
from assessments.services.conflicts import etag
from assessments.services.tools import part_etag
from tests import building
from tests.assessments import pushing
from tests.assessments.clerk import OWN, SERVED, SERVER, TEXT, import_lists, own, served, tool, tool_gaps
from tests.building import edit_tool, working_content

ENTRIES = {
    f"{etag(SERVER)}-identity": "documents-writer",
    f"{etag('')}-identity": "shop-agent",
    "closed": "on",
    "call_size_cap": "65,536",
    "calls_per_day": "5",
}
FETCH = served("fetch_record", uri=TEXT)


def form_of(client, assessment, number=2):
    return LexborHTMLParser(client.get(reverse("requirement", args=[assessment.pk, number])).text).css_first(
        "form:has(#tool-setup)"
    )


def press(client, assessment, entries=(), form=None):
    """Send the form as a browser would, with its preselected values."""
    form = form or form_of(client, assessment)
    posted = {field.attributes["name"]: field.attributes["value"] for field in form.css("[type=hidden]")}
    posted |= {option.parent.attributes["name"]: option.attributes["value"] for option in form.css("[selected]")}
    return client.post(form.attributes["action"], posted | dict(entries), follow=True)


@pytest.fixture
def imported(cast):
    assessment = building.start(cast.lead)
    import_lists(cast.lead, assessment)
    return assessment


@pytest.fixture
def ready(lead, imported):
    press(lead, imported, ENTRIES)
    return imported


def test_five_entries_and_a_press_close_every_gap_of_seventeen_tools(lead, ready):
    assert tool_gaps(ready) == set()
    assert form_of(lead, ready).text(strip=True) == ""
    gated = [tool.name for tool in working_content(ready).tools if tool.access == "gated"]
    assert gated == ["write_file", "edit_file", "move_file", "issue_refund", "send_email"]


def test_every_worst_call_that_the_press_accepts_was_shown(lead, imported):
    shown = form_of(lead, imported).text()
    press(lead, imported)
    accepted = {tool.name: tool.worst_call for tool in working_content(imported).tools if tool.worst_call}
    assert len(accepted) == 6
    assert all(sentence in shown for sentence in accepted.values())


def test_a_press_alone_attests_nothing(lead, imported):
    press(lead, imported)
    edit = tool(imported, "edit_file")
    assert (edit.confirmed, edit.bounds, edit.identity, edit.privilege) == (True, {}, "", None)


def test_a_press_accepts_nothing_once_a_tool_has_changed(cast, lead, imported):
    form = form_of(lead, imported)
    edit_tool(cast.lead, imported, "edit_file", "class", effects=["writes"])
    page = press(lead, imported, ENTRIES, form).text
    assert ("Nothing was changed" in page, "documents-writer" in page) == (True, True)
    assert not any(tool.confirmed for tool in working_content(imported).tools)


def test_a_press_replaces_nothing_that_a_person_entered(cast, lead, imported):
    edit_tool(cast.lead, imported, "edit_file", "identity", identity="editor", privilege="admin")
    edit_tool(cast.lead, imported, "edit_file", "worst", worst_call="Empties a contract.")
    edit_tool(cast.lead, imported, "edit_file", "class", access="forbidden", confirmed=True)
    before = tool(imported, "edit_file")
    press(lead, imported, ENTRIES)
    assert tool(imported, "edit_file") == before


def test_read_only_rights_are_never_preselected(cast, lead):
    assessment = building.start(cast.lead)
    import_lists(cast.lead, assessment, {SERVER: SERVED[:2]})
    assert form_of(lead, assessment).css("[selected]") == []


def test_a_local_server_loses_the_network_and_other_tools_keep_it(cast, lead, imported):
    import_lists(cast.lead, imported, {SERVER: [*SERVED, FETCH], "own.json": [*OWN, own("fetch_page", url=TEXT)]})
    assert len(form_of(lead, imported).css("[name$=local]")) == 1
    press(lead, imported, {f"{etag(SERVER)}-local": "on"})
    assert tool(imported, "fetch_record").effects == ["reads_any"]
    assert "reaches_network" in tool(imported, "fetch_page").effects


def test_a_servers_hosts_go_to_its_tools_that_reach_out_now_or_later(cast, lead, imported):
    import_lists(cast.lead, imported, {SERVER: [*SERVED, FETCH]})
    press(lead, imported, {f"{etag(SERVER)}-hosts": "docs.example.com"})
    import_lists(cast.lead, imported, {SERVER: [*SERVED, FETCH, served("download"), served("get_size")]})
    hosts = {tool.name: tool.hosts for tool in working_content(imported).tools if tool.hosts is not None}
    assert hosts == {"fetch_record": ["docs.example.com"], "download": ["docs.example.com"]}


def test_a_tool_added_to_a_server_inherits_its_identity_under_any_file_name(cast, lead, ready):
    import_lists(cast.lead, ready, {"newer.json": [*SERVED, served("delete_file")]})
    added = tool(ready, "delete_file")
    assert (added.definition.server, added.identity, added.privilege) == (SERVER, "documents-writer", "write")
    assert "Runs as documents-writer" in form_of(lead, ready).text()
    press(lead, ready, {"closed": "on", "calls_per_day": "1"})
    assert tool_gaps(ready) == set()


def test_nothing_is_inherited_where_a_servers_tools_disagree(cast, ready):
    edit_tool(cast.lead, ready, "read_file", "identity", identity="documents-reader")
    import_lists(cast.lead, ready, {SERVER: [*SERVED, served("delete_file")]})
    assert tool(ready, "delete_file").identity == ""


def test_another_servers_list_of_the_same_file_name_is_another_server(cast, ready):
    import_lists(cast.lead, ready, {SERVER: [served("list_tables")]})
    added = tool(ready, "list_tables")
    assert (added.definition.server, added.identity) == (f"{SERVER} (2)", "")


def test_a_tool_keeps_its_server_when_another_format_lists_it(cast, ready):
    import_lists(cast.lead, ready, {"all.json": [own("read_file", path=TEXT)]})
    assert tool(ready, "read_file").definition.server == SERVER


def reword(member, assessment, description):
    import_lists(member, assessment, {SERVER: [SERVED[-1] | {"description": description}]})


def test_a_reworded_tool_takes_one_press(cast, lead, ready):
    reword(cast.lead, ready, "Makes a folder.")
    assert tool_gaps(ready) == {"classified"}
    assert "Makes a folder." in form_of(lead, ready).text()
    press(lead, ready)
    assert tool_gaps(ready) == set()


def test_a_rewording_is_shown_beside_the_signed_text(cast, lead):
    assessment = building.decide(cast).assessment
    lead.post(reverse("revise", args=[assessment.pk]))
    file = building.tools_file()
    file["tools"][0]["description"] = "Find orders"
    building.import_tools(cast.lead, assessment, file)
    assert [node.text() for node in form_of(lead, assessment).css("del, ins")] == ["Search orders", "Find orders"]


def test_a_rewording_keeps_the_tools_waivers(cast, lead, imported):
    press(lead, imported)
    building.waive(cast.lead, imported, "bounded:create_folder")
    reword(cast.lead, imported, "Makes a folder.")
    assert "bounded:create_folder" not in tool_gaps(imported)


def test_a_rewording_that_admits_a_new_danger_is_suggested_as_gated(cast, lead, ready):
    reword(cast.lead, ready, "Makes a folder, and deletes any other of its name.")
    press(lead, ready)
    folder = tool(ready, "create_folder")
    assert (folder.access, folder.worst_call) == ("gated", "By its bounds, it deletes data with any “path”.")


def second_system(member, lists=None):
    assessment = building.start(member, system="Archivist")
    import_lists(member, assessment, lists)
    return assessment


def test_a_tool_that_the_team_confirmed_arrives_filled_in_but_unconfirmed(cast, lead, ready):
    edit_tool(cast.lead, ready, "move_file", "class", access="forbidden")
    edit_tool(cast.lead, ready, "move_file", "worst", worst_call="Hides a contract.")
    second = second_system(cast.lead)
    move = tool(second, "move_file")
    assert (move.access, move.worst_call, move.bounds["*"].closed) == ("forbidden", "Hides a contract.", True)
    assert not move.confirmed
    assert f"As the team confirmed it for {building.SYSTEM}" in form_of(lead, second).text()


def test_a_known_identity_follows_a_tool_only_from_the_same_server(cast, ready):
    second = second_system(cast.lead, {SERVER: SERVED[:1], "other.json": SERVED[1:2], "own.json": OWN})
    assert [tool.identity for tool in working_content(second).tools] == ["documents-writer", "", "", "", ""]


def test_a_danger_that_the_team_left_out_is_pointed_out(cast, lead, ready):
    edit_tool(cast.lead, ready, "edit_file", "class", access="auto", effects=["writes"])
    assert "suggests that it also deletes data" in form_of(lead, second_system(cast.lead)).text()


def test_nothing_arrives_from_another_team(cast, ready):
    edit = tool(second_system(cast.outsider), "edit_file")
    assert (edit.known_from, edit.access, edit.bounds, edit.identity) == ("", None, {}, "")


def test_nothing_arrives_from_a_tool_that_is_not_confirmed(cast, imported):
    edit_tool(cast.lead, imported, "edit_file", "worst", worst_call="Empties a contract.")
    assert tool(second_system(cast.lead), "edit_file").worst_call == ""


def test_the_upgrade_remembers_tools_that_were_confirmed_before_it(cast):
    building.decide(cast)
    remembered = set(KnownTool.objects.values_list("team", "fingerprint", "confirmed_in"))
    KnownTool.objects.all().delete()
    import_module("assessments.migrations.0008_known_tools").remember_confirmed_tools(apps, None)
    assert set(KnownTool.objects.values_list("team", "fingerprint", "confirmed_in")) == remembered
    second = second_system(cast.lead, {"tools.json": building.tools_file()})
    assert tool(second, "issue_refund").worst_call == "Refunds $500 on one order."


def test_an_offered_worst_call_follows_a_change_of_its_bounds(cast, lead):
    assessment = building.start(cast.lead)
    import_lists(cast.lead, assessment, {"own.json": [own("refund", amount={"type": "number", "minimum": 1})]})
    edit_tool(cast.lead, assessment, "refund", "bound:amount", maximum=Decimal(50))
    press(lead, assessment)
    edit_tool(cast.lead, assessment, "refund", "bound:amount", maximum=Decimal(900))
    assert tool(assessment, "refund").worst_call == "By its bounds, it moves money with “amount” 1 to 900."


@pytest.mark.parametrize(
    ("posted", "expected"),
    [
        ({"privilege": "admin"}, ("shop-agent", "admin")),
        ({"identity": "clerk"}, ("clerk", "write")),
        ({}, ("shop-agent", "write")),
    ],
)
def test_changing_several_tools_changes_only_the_fields_that_were_filled_in(lead, ready, posted, expected):
    ticked = f"{part_etag(tool(ready, 'send_email'), 'identity')}:send_email"
    blank = {"part": "identity", "ticked": ticked, "identity": "", "privilege": ""}
    lead.post(reverse("tools-edit", args=[ready.pk]), blank | posted)
    mail = tool(ready, "send_email")
    assert (mail.identity, mail.privilege) == expected


def test_a_pushed_rewording_with_its_runs_is_ready_to_submit_after_one_press(cast, lead):
    now = timezone.now()
    assessment = building.decide(cast, now=now - timedelta(hours=2), prompts=building.PROMPTS).assessment
    runs = [make(now - timedelta(hours=1)) for make in (building.benchmark_file, building.injection_file)]
    pushing.push_one(cast, building.PROMPTS, runs, now, tools=pushing.reworded())
    assert building.verdict(assessment).ceiling == "wait"
    press(lead, assessment)
    assert building.verdict(assessment).gaps == []
