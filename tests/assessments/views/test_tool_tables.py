"""Working through a long inventory: filters, suggestions, and edits to many tools at once."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests import building
from tests.building import fresh

NUMBER, TEXT = {"type": "integer"}, {"type": "string"}
LINES = {"type": "array", "items": {"type": "object", "properties": {"limit": NUMBER | {"minimum": 5}}}}


def tool(name, **properties):
    return {"type": "function", "name": name, "parameters": {"type": "object", "properties": properties}}


@pytest.fixture
def draft(cast):
    assessment = building.start(cast.lead)
    listed = [tool("get_order"), tool("add_note", text=TEXT, lines=LINES), tool("issue_refund", amount=NUMBER)]
    building.import_tools(cast.lead, assessment, [*listed, tool("frobnicate")])
    building.edit_tool(cast.lead, assessment, "frobnicate", "class", effects=[])
    return assessment


@pytest.fixture
def table(cast, client_of, draft):
    client, base = client_of(cast.lead), draft.get_absolute_url()

    def ticks(number, query=""):
        page = LexborHTMLParser(client.get(f"{base}requirements/{number}/?{query}").text)
        return [box.attributes["value"] for box in page.css("[name=ticked]")]

    ticks.post = lambda path, **posted: client.post(f"{base}tools/{path}/", posted, follow=True)
    return ticks


def classes(draft):
    return {tool.name: tool.access for tool in fresh(draft).working.content.tools if tool.confirmed}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("class=gated", ["issue_refund"]),
        ("effect=writes&class=auto", ["add_note"]),
        ("effect=none", ["frobnicate"]),
        ("q=LIMIT", ["add_note"]),
        ("show=done", []),
        ("file=none", []),
    ],
)
def test_filters_combine(table, query, names):
    assert [tick.partition(":")[2] for tick in table(2, query)] == names


def test_suggestions_are_accepted_together_but_not_for_a_tool_that_nothing_is_known_of(draft, table):
    assert classes(draft) == {}
    page = table.post("accept", ticked=table(2), filters="show=open")
    assert classes(draft) == {"get_order": "auto", "add_note": "auto", "issue_refund": "gated"}
    assert "Nothing is known of frobnicate" in page.text
    assert page.redirect_chain[-1][0].endswith("/2/?show=open")


def test_accepting_never_confirms_effects_that_were_not_shown(cast, draft, table):
    ticked = table(2)
    building.edit_tool(cast.lead, draft, "issue_refund", "class", effects=["reads_own"])
    assert "Nothing was changed" in table.post("accept", ticked=ticked).text
    assert classes(draft) == {}


def test_bounds_in_the_code_fill_only_what_is_open(cast, draft, table):
    def bounds(name):
        held = fresh(draft).working.content.tool(name).bounds
        return {path: bound.model_dump(exclude_defaults=True) for path, bound in held.items()}

    building.edit_tool(cast.lead, draft, "add_note", "bound:text", size=80)
    table.post("bound-many", ticked=table(4), closed="on", characters="4,000", items="20", required="on")
    assert "Name the argument" in table.post("bound-many", ticked=table(4), minimum="0", maximum="9").text
    table.post("bound-many", ticked=table(4), named="limit", minimum="0", maximum="9")
    closed = {"closed": True}
    assert bounds("issue_refund") == {"*": closed, "amount": {"required": True}}
    assert bounds("add_note") == {
        **{"*": closed, "lines[].*": closed},
        **{"text": {"size": 80}, "lines": {"size": 20}, "lines[].limit": {"maximum": 9}},
    }
    found = next(result for result in building.verdict(draft).results if result.id == "bounded:add_note")
    assert (found.status, found.basis) == ("pass", "attested")
