"""The one comparison of two frozen revisions."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from assessments.models import ChecklistVersion
from assessments.models.frozen import Frozen
from assessments.services.differences import COMPARED, IGNORED, compare
from checklists.content import Answer, Attachment, Claim, Confirmation, Content, Exhibit, Waiver
from checklists.proposal import Expiry, Proposal
from checklists.rule import Outcome
from checklists.tools import Tool, TypedBound
from fieldkit.documents import SmallCalls, ToolDefinition
from tests import building

DAY = date(2040, 1, 1)


@pytest.fixture
def frozen(cast):
    return building.submit(cast.lead, building.build(cast.lead)).frozen


def changed(frozen, model, **values):
    """With other values in itself, its proposal, its content, its first tool or its first attachment."""
    content = frozen.content
    if model is Proposal:
        return changed(frozen, Frozen, proposal=frozen.proposal.model_copy(update=values))
    if model is Content:
        return changed(frozen, Frozen, content=content.model_copy(update=values))
    if model is Frozen:
        return frozen.model_copy(update=values)
    field = "tools" if model is Tool else "attachments"
    first, *rest = getattr(content, field)
    return changed(frozen, Content, **{field: [first.model_copy(update=values), *rest]})


@pytest.mark.parametrize("model", [Frozen, Proposal, Content, Tool, Attachment])
def test_every_field_is_either_compared_or_ignored_for_a_reason(model):
    ignored = [field for fields in IGNORED[model].values() for field in fields]
    assert sorted([*COMPARED[model], *ignored]) == sorted(model.model_fields)


def test_a_change_to_any_compared_field_is_a_difference(frozen):
    text = ChecklistVersion.objects.get(pk=frozen.checklist_sha256).text
    others = {
        Frozen: {
            "withheld": ["issue_refund"],
            "proposal": frozen.proposal.model_copy(update={"rationale": "Other"}),
            "content": frozen.content.model_copy(update={"tools": []}),
            "expiries": [Expiry(DAY, "drill", 3)],
            "routine_runs": ["benchmark"],
            "ceiling": Outcome.WAIT,
            "results": [replace(frozen.results[0], status="fail"), *frozen.results[1:]],
            "checklist_sha256": ChecklistVersion.objects.create(sha256="0" * 64, text=text).pk,
            "departures": ["A higher limit"],
            "quorum": 2,
        },
        Proposal: {"outcome": Outcome.CONTAIN, "until": DAY, "terms": {"budget": "$1"}, "gap_owners": {4: "Us"}},
        Content: {
            "pins": {},
            "prompts": {"a.md": "a" * 64},
            "tools": [],
            "answers": frozen.content.answers | {"cost_limit": Answer(value="50", by=1)},
            "waivers": {"delimited": Waiver(requirement=6, reason="Soon.", expires=DAY, by=1)},
            "attachments": [],
            "claims": [Claim(kind="score", text="90%", measured_by="vendor", measured_on="A test", by=1)],
            "confirmed": {1: Confirmation(causes=["pricing changed"], reason="Harmless.", by=1)},
        },
        Tool: {
            "definition": ToolDefinition(name=frozen.content.tools[0].name),
            "access": "forbidden",
            "effects": ["deletes"],
            "sandboxed": True,
            "confirmed": False,
            "privilege": "admin",
            "hosts": [],
            "calls_per_day": 0,
            "bounds": {"query": TypedBound(size=5)},
            "small_calls": SmallCalls(argument="amount", maximum=1, count=1, total=1),
        },
        Attachment: {
            "entered": True,
            "proof": Exhibit(evidence=1, name="Log"),
            "cases": ["test_a"],
            "chosen": 0,
            "ran_on": DAY,
        },
    }
    unseen = [
        (model.__name__, field)
        for model, fields in COMPARED.items()
        for field in fields
        if not compare(frozen, changed(frozen, model, **{field: others[model].get(field, "Other")}))
    ]
    assert (compare(frozen, frozen), unseen) == ([], [])


def test_a_typed_bound_is_marked_by_what_it_lets_through(frozen):
    def verdict(was, now):
        sides = (changed(frozen, Tool, bounds={"query": TypedBound(**bound)}) for bound in (was, now))
        return compare(*sides)[0].verdict

    cases = [
        ({"maximum": Decimal(5)}, {"maximum": Decimal(6)}, "Wider"),
        ({"minimum": Decimal(0)}, {"minimum": Decimal(-1)}, "Wider"),
        ({"minimum": Decimal(0), "maximum": Decimal(5)}, {"minimum": Decimal(2), "maximum": Decimal(6)}, "Wider"),
        ({"size": 5}, {}, "Wider"),
        ({"required": True}, {}, "Wider"),
        ({"closed": True}, {}, "Wider"),
        ({"rule": "An id"}, {}, "Wider"),
        ({"rule": "An id"}, {"rule": "A name"}, "May be wider"),
        ({"size": 5}, {"size": 4}, "Narrower"),
        ({}, {"maximum": Decimal(0)}, "Narrower"),
    ]
    assert [(was, now, verdict(was, now)) for was, now, _ in cases] == cases


def test_tools_that_differ_alike_are_one_difference(frozen):
    tools = [tool.model_copy(update={"sandboxed": True}) for tool in frozen.content.tools]
    [difference] = compare(frozen, changed(frozen, Content, tools=tools))
    assert difference.what == "search_orders, issue_refund and fetch_url: in a sandbox"


def test_a_new_tool_comes_with_all_that_is_said_of_it(frozen):
    differences = compare(changed(frozen, Content, tools=frozen.content.tools[:2]), frozen)
    assert {item.what: item.now for item in differences} == {
        "Tools added": "fetch_url",
        "fetch_url: class": "gated",
        "fetch_url: effects": "reaches the network",
        "fetch_url: identity": "fetcher",
        "fetch_url: rights": "Read only",
        "fetch_url: allowed hosts": "docs.example.com",
        "fetch_url: calls a day": "10",
    }
