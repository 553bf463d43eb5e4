"""The worst call that is worked out from a tool's bounds."""

import pytest

from checklists.checks.bounds import worst_call_from_bounds
from checklists.tools import Tool
from fieldkit.tools.definitions import define

TEXT = {"type": "string"}
AMOUNT = {"type": "integer", "minimum": 1, "maximum": 500}


def offered(effects, **properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return worst_call_from_bounds(Tool(definition=define("tool", "", schema), effects=effects.split()))


@pytest.mark.parametrize(
    ("effects", "properties", "words"),
    [
        (
            "writes moves_money",
            {"order": TEXT, "amount": AMOUNT},
            "moves money with “amount” 1 to 500, and any “order”",
        ),
        ("deletes contacts", {"to": TEXT, "cc": TEXT}, "deletes data and contacts a person with any “to” and “cc”"),
        ("writes", {}, "writes reversibly"),
        (
            "moves_money",
            {"sums": {"type": "array", "items": AMOUNT, "maxItems": 9}},
            "moves money with “sums” up to 9 items, and “sums[]” 1 to 500",
        ),
    ],
)
def test_it_gives_the_harm_and_each_numbers_range(effects, properties, words):
    assert offered(effects, **properties) == f"By its bounds, it {words}."


@pytest.mark.parametrize(
    ("effects", "properties"),
    [
        ("writes runs_code", {"command": TEXT}),
        ("moves_money", {"amount": {"type": "integer"}}),
        ("moves_money", {"amount": AMOUNT | {"nullable": True}}),
        ("moves_money", {"sums": {"type": "array", "items": AMOUNT}}),
        ("deletes", {"what": {}}),
        ("reads_any", {"path": TEXT}),
    ],
)
def test_none_is_offered_where_the_bounds_do_not_show_the_harm(effects, properties):
    assert offered(effects, **properties) == ""
