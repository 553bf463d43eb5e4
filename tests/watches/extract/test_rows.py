"""Pricing pages, scoped to one model."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watches.extract import opt_ins
from watches.extract.extraction import SourceScope, UnreadableError
from watches.extract.extractors import differs, extract, has_rows

MODEL = "example-large-2-20260903"
HEADER = ["Model", "Input", "Cached input", "Output"]


def markdown(*parts):
    """Each part is a heading (`## Rates`), a paragraph or a table's rows."""

    def table(header, *rows):
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))

    return "\n\n".join(part if isinstance(part, str) else table(*part) for part in parts)


def html(*parts):
    def write(part):
        if not isinstance(part, str):
            return f"<table>{''.join('<tr><td>' + '<td>'.join(row) for row in part)}</table>"
        tag = f"h{part.count('#')}" if part.startswith("#") else "p"
        return f"<{tag}>{part.lstrip('# ')}</{tag}>"

    return f"<html><main>{''.join(f'<div>{write(part)}</div>' for part in parts)}</main></html>"


@pytest.fixture(params=[markdown, html])
def page(request):
    return request.param


def read(document, model=MODEL, ticked=opt_ins.LABELS):
    return extract(document.encode(), SourceScope("pricing", model, rows=True, opt_ins=opt_ins.join(ticked)))


def row(name="Example Large 2", output="50"):
    return [name, "$10 / MTok", "$1 / MTok", f"${output} / MTok"]


@pytest.mark.parametrize(
    "other", ["Example Large 2.5", "Example Large 25", "Example Large 2 mini", "example-large-2-x"]
)
def test_another_models_row_is_noise(page, other):
    pinned = read(page("Some words.", [HEADER, row()]))
    assert pinned.facts.prices == {"input": 10, "output": 50}
    assert not differs(read(page("Other words.", [HEADER, row(other, "7"), row(), row(other)])), pinned)


@pytest.mark.parametrize(
    "parts",
    [
        lambda n: [[["Model", "Batch"], ["Example Large 2", f"${n}"]]],
        lambda n: [[["Model", f"Above {n}00k"], ["Example Large 2", "$9"]]],
        lambda n: [[["Model", "Rate"], ["Example Large 3 / 2.5 / 2", f"${n}"]]],
        lambda n: [[["Model", "Rate"], ["Large 2", "In: $9"], ["", f"Out: ${n}"]]],
        lambda n: [[["Model", "Rate"], ["Example Large 2", ""], ["Searches", f"${n}"]]],
        lambda n: [[["Rate", "Example Small", "Example Large 2"], ["Searches", "$1", f"${n}"]]],
        lambda n: ["## Fast mode", "It is for Example Large 2.", [["Input", "Output"], ["$30", f"${n}"]]],
        lambda n: ["## Example Large 2", "### Batch", [["Input", "Output"], ["$30", f"${n}"]]],
        lambda n: ["## Example Large 2", f"Searches cost ${n}."],
        lambda n: [f"From March, Example Large 2 costs ${n} more."],
    ],
)
def test_whatever_prices_the_model_counts(page, parts):
    before, after = (read(page([HEADER, row()], "## More", *parts(n))) for n in (1, 2))
    assert differs(after, before)
    assert after.facts.prices == {"input": 10, "output": 50}


@pytest.mark.parametrize(
    "parts",
    [
        lambda n: [[["Model", "Rate"], ["Example Small", "In: $9"], ["", f"Out: ${n}"]]],
        lambda n: [[["Rate", "Example Small", "Example Large 2"], ["Searches", f"${n}", "$1"]]],
        lambda n: ["Example Large 2 has no discount.", [["Model", "Rate"], ["Example Small", f"${n}"]]],
        lambda n: ["## Example Large 2", "## Example Small", [["Input", "Output"], ["$30", f"${n}"]]],
    ],
)
def test_what_prices_another_model_does_not(page, parts):
    assert not differs(*(read(page([HEADER, row()], "## More", *parts(n))) for n in (1, 2)))


def test_merged_cells_fill_every_place_that_they_cover():
    def merged(price):
        return read(
            "<table><tr><th rowspan=2>Model<th colspan=2>Per 1M tokens<tr><th>Input<th>Output"
            f"<tr><td>Example Small<td rowspan=2>${price}<td>$2<tr><td>Example Large 2<td>$50</table>"
        )

    assert merged(10).facts.prices == {"input": 10, "output": 50}
    assert differs(merged(11), merged(10))


def test_a_markdown_rows_dress_and_link_targets_are_noise():
    dressed = ["**[Example Large 2](/new)**", *(f"\\{cell}  " for cell in row()[1:])]
    assert not differs(read(markdown([HEADER, dressed])), read(markdown([HEADER, row()])))


def test_a_snapshot_with_a_row_of_its_own_is_priced_by_that(page):
    assert read(page([HEADER, row(), row(MODEL, "70")])).facts.prices["output"] == 70


@pytest.mark.parametrize(
    "parts",
    [
        ["Prices are per 1M tokens.", [["Model", "Input", "Output"], [MODEL, "$2.50", "$10"]]],
        [[["Model", "Prompt per 1K tokens", "Completion per 1K tokens"], [MODEL, "$0.0025", "$0.01"]]],
        [
            f"## {MODEL}",
            [["", "Free", "Paid, per million tokens"], ["Input", "Free", "$2.5"], ["Output", "Free", "$10"]],
        ],
    ],
)
def test_the_unit_is_taken_from_the_nearest_place_that_gives_one(page, parts):
    assert read(page(*parts)).facts.prices == {"input": Decimal("2.5"), "output": 10}


@pytest.mark.parametrize(
    "parts",
    [
        [[["Model", "Input", "Output"], [MODEL, "$2", "$10"]]],
        ["Per 1M tokens", [["Model", "Input", "Output"], [MODEL, "€2", "€10"]]],
        ["In CAD per 1M tokens", [["Model", "Input", "Output"], [MODEL, "$2", "$10"]]],
        ["Per 1M tokens", [["Model", "Input", "Output"], [MODEL, "$2 or $4", "$10"]]],
        ["Per 1M tokens, or per 1K tokens", [["Model", "Input", "Output"], [MODEL, "$2", "$10"]]],
        [[HEADER, row("Example Large 2 until March"), row("Example Large 2 from March", "60")]],
        ["## Batch", [HEADER, row()]],
    ],
)
def test_prices_in_doubt_are_hashed_but_not_given(page, parts):
    content = read(page(*parts))
    assert (content.doubt, content.facts.prices) == ("", {})


def test_rows_are_chosen_only_where_a_table_prices_the_model(page):
    def found(*parts, kind="pricing"):
        return has_rows(page(*parts).encode(), SourceScope(kind, MODEL))

    assert found([HEADER, row()])
    assert not found([HEADER, row()], kind="system-card")
    assert not found("Example Large 2 costs $10.", [["Tool", "Rate"], ["Search", "$1"]])
    assert not found([["Model", "Context"], ["Example Large 2", "200k"]])


def test_rows_that_vanish_are_unreadable(page):
    with pytest.raises(UnreadableError, match="no table row or card that prices"):
        differs(read(page([HEADER, row("Example Small")])), read(page([HEADER, row()])))


CELLS = st.sampled_from(["", "Model", "Input", "Output", "$1", "$2 / MTok", MODEL, "Batch"])


@given(st.lists(st.lists(CELLS, max_size=4), min_size=1, max_size=4), st.text(max_size=5))
def test_any_table_and_name_give_rows_or_a_reason(rows, name):
    for page in (markdown, html):
        for model in (MODEL, name):
            content = read(page(rows), model)
            assert content.doubt or "$" in content.text


SMALL = row("Example Small", "2")


@pytest.mark.parametrize(
    "parts",
    [
        lambda n: [[HEADER, row(), SMALL], f"Example Large 2 is billed at {n}x past 200K tokens."],
        lambda n: [[HEADER, row(), SMALL], f"Example Large 2 is repriced in March. It will {'rise' * n}."],
        lambda n: [[HEADER, row(), SMALL], f"From March the price of Example Large 2\nwill rise by {n}0%."],
        lambda n: [[HEADER, row(), SMALL], "Example Large 2 has surcharges:", "- Searches, 2x", f"- Regions, {n}x"],
        lambda n: [[HEADER, row(), SMALL], *["From March, Example Large 2 will double."] * (n - 1)],
        lambda n: ["## Example Large 2", f"Long prompts are billed at {n}x.", [HEADER[1:], row()[1:]]],
        lambda n: [[HEADER, row("Example Large 2*"), SMALL, [f"* Until {n} March", "", "", ""]]],
        lambda n: [[HEADER, row(), SMALL, [f"Example Large 2 is on offer until {n} March", "", "", ""]]],
        lambda n: [[HEADER, row(), row("> 200K tokens", n), SMALL]],
        lambda n: [[HEADER, row(), row("Batch", 1), row("Long context", n), SMALL]],
        lambda n: [f"## {['Standard', 'Priority'][n - 1]}", "### Text", [HEADER, row(), row(output=7)]],
        lambda n: [["Standard", "Batch only"][n - 1], [HEADER, row()]],
        lambda n: [f"Prices are per 1{'MK'[n - 1]} tokens.", [["Model", "Rate"], [MODEL, "$2"]]],
        lambda n: [[HEADER, row(output=["1", "1.000"][n - 1]), row(output=7)]],
        lambda n: [[HEADER, *(row(f"Example Large 2{' new' * (n == at)}", at) for at in (1, 2))]],
    ],
)
def test_whatever_qualifies_the_models_price_counts(page, parts):
    assert differs(*(read(page(*parts(n))) for n in (1, 2)))


@pytest.mark.parametrize(
    ("mark", "start"),
    [
        ("<sup>1</sup>", "<sup>1</sup> "),
        ("<sup>3, 1</sup>", "¹"),
        ("*", "* "),
        ("**", "** "),
        ("†", "†"),
        ("[^long]", "[^long]: "),
        (" [1]", "1. "),
        ("<sup>1</sup>", ""),
    ],
)
@pytest.mark.parametrize("on_header", [False, True])
def test_a_footnote_counts_if_the_models_row_or_header_points_to_it(page, mark, start, on_header):
    def noted(own, other):
        table = [[*HEADER[:3], "Output" + mark * on_header], row("Example Large 2" + mark * (not on_header))]
        notes = [f"{start}Long prompts are billed at {own}x.", f"‡ Searches cost ${other}."]
        return read(page([*table, row("Example Small‡", other)], "## Notes", *notes))

    assert differs(noted(2, 1), noted(4, 1))
    assert not differs(noted(2, 1), noted(2, 3))


@pytest.mark.parametrize(
    "parts",
    [
        lambda n: [[HEADER, row(), SMALL, row("> 200K tokens", n)]],
        lambda n: [[HEADER, row(), row("Example Small (batch)", n), row("text-embedding-3", n)]],
        lambda n: [[HEADER, row(), SMALL], f"Example Large 2 is unchanged. Example Small falls by {n}0%."],
        lambda n: [[HEADER, row("Example Large 2†")], "† Until May.", "## Old", [HEADER, SMALL], f"† Until {n} May."],
        lambda n: [[HEADER, row(output=["50", "50.00"][n - 1])]],
        lambda n: [[HEADER, row(output=["2.5", "2.50"][n - 1])]],
        lambda n: [[HEADER, row("Example Large 2" + " New" * (n - 1))]],
        lambda n: ["# Example Large 2", f"Last updated: December {n}, 2026", [HEADER, row()]],
    ],
)
def test_other_models_terms_and_the_look_of_a_row_are_noise(page, parts):
    assert not differs(*(read(page(*parts(n))) for n in (1, 2)))


def test_a_tables_caption_counts():
    table = f"<table><caption>{{}}</caption><tr><th>Model<th>Rate<tr><td>{MODEL}<td>$2</table>"
    assert differs(read(table.format("Standard rates.")), read(table.format("Batch rates.")))


def test_a_table_whose_rule_has_one_dash_in_each_cell_is_narrowed():
    text = markdown("## Rates", [HEADER, [MODEL, "$3", "$1", "$15"]]).replace("---", "-")
    assert has_rows(text.encode(), SourceScope("pricing", MODEL))
