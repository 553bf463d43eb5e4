"""Pricing tables whose currency stands in a title, above or beside bare numbers."""

import pytest

from tests.watches.extract.test_rows import MODEL, page  # noqa: F401
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, extract, has_rows


def table(unit, own="3.00", other="1"):
    return [["Model", f"Input {unit}", f"Output {unit}"], [MODEL, own, "15"], ["example-small-1", other, "2"]]


def transposed(rows):
    return [list(cells) for cells in zip(*rows, strict=True)]


def read(text):
    return extract(text.encode(), SourceScope("pricing", MODEL, rows=True))


@pytest.mark.parametrize("layout", [list, transposed])
@pytest.mark.parametrize("unit", ["($/1M tokens)", "(USD)", "in €", "(CNY / 1K tokens)", "（元/百万tokens）", "(US$)"])
def test_only_the_models_own_number_is_a_change(page, layout, unit):  # noqa: F811
    before = page(layout(table(unit)))
    assert has_rows(before.encode(), SourceScope("pricing", MODEL))
    assert differs(read(page(layout(table(unit, own="3.50")))), read(before))
    assert not differs(read(page(layout(table(unit, other="1.50")))), read(before))


@pytest.mark.parametrize("layout", [list, transposed])
def test_a_change_of_currency_is_a_change(page, layout):  # noqa: F811
    assert differs(read(page(layout(table("($)")))), read(page(layout(table("(€)")))))


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("($/1M tokens)", {"input": 3, "output": 15}),
        ("(USD per million tokens)", {"input": 3, "output": 15}),
        ("($ per 1K tokens)", {"input": 3000, "output": 15000}),
        ("($)", {}),
        ("(€/1M tokens)", {}),
        ("(HK$/1M tokens)", {}),
        ("(CAD $/1M tokens)", {}),
        ("(USD cents per 1M tokens)", {}),
        ("(micro-USD per 1M tokens)", {}),
        ("(credits at $0.01, per 1M tokens)", {}),
        ("calls per $ (per 1M tokens)", {}),
    ],
)
def test_only_plain_dollars_with_a_unit_give_a_cost_estimate(page, unit, expected):  # noqa: F811
    assert read(page(table(unit))).facts.prices == expected


def test_the_currency_may_be_in_the_line_that_gives_the_unit(page):  # noqa: F811
    assert read(page("Prices are in USD per million tokens.", table(""))).facts.prices == {"input": 3, "output": 15}
    in_credits = read(page("Prices are in credits per million tokens.", "We accept USD.", table("")))
    assert ("| 15 credits |" in in_credits.text, in_credits.facts.prices) == (True, {})


def test_the_currency_may_be_in_a_last_column_of_units(page):  # noqa: F811
    def rates(own, other):
        rows = [MODEL, own, "$/M tokens"], ["example-small-1", other, "$/M tokens"]
        return read(page([["Model", "Rate", "Unit"], *rows]))

    assert differs(rates("3", "1"), rates("4", "1"))
    assert not differs(rates("3", "1"), rates("3", "2"))
