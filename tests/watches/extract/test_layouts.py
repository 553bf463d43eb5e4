"""Pricing pages that are not laid out as plain tables: grids, cards, tabs and parts that fold away."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.watches.extract.test_rows import HEADER, MODEL, html, markdown, read, row
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, has_rows

NAME = "Example Large 2"
TITLES = ["Model", "Input / 1M tokens", "Output / 1M tokens"]


def body(*parts):
    return f"<html><main><h1>Pricing</h1>{''.join(parts)}</main></html>"


def line(cells, role=""):
    return f"<div{role}>{''.join(f'<div><span>{cell}</span></div>' for cell in cells)}</div>"


def cells(name, sent, received):
    return [name, f"${sent}", f"${received}"]


def table(rates):
    return html([TITLES, *(cells(*rate) for rate in rates)]).removeprefix("<html><main>").removesuffix("</main></html>")


def grid(rates, *more):
    return f"<div>{line(TITLES)}{''.join(line(cells(*rate)) for rate in rates)}{''.join(more)}</div>"


def grouped_grid(rates):
    rows = "".join(line(cells(*rate), " role=row") for rate in rates)
    return f"<div role=table><div role=rowgroup>{line(TITLES)}</div><div role=rowgroup>{rows}</div></div>"


def cards(rates, title="h3"):
    card = f"<div><{title}>{{}}</{title}><p>Input</p><p>${{}} / MTok</p><p>Output</p><p>${{}} / MTok</p></div>"
    return f"<div>{''.join(card.format(*rate) for rate in rates)}</div>"


def folds(rates):
    fold = "<details><summary>{}</summary><table><tr><td>Input<td>${}<tr><td>Output<td>${}</table></details>"
    return "".join(fold.format(*rate) for rate in rates)


def bullets(rates):
    return "".join("## {}\n\n- Input: ${} / 1M tokens\n- Output: ${} / 1M tokens\n\n".format(*rate) for rate in rates)


def accordions(rates):
    fold = '<Accordion title="{}" icon="tag">\n| Input | Output |\n|--|--|\n| ${} | ${} |\n</Accordion>\n'
    return "".join(fold.format(*rate) for rate in rates)


LAYOUTS = {
    "grid": lambda rates, note="": body(grid(rates), f"<p>{note}</p>"),
    "grouped grid": lambda rates, note="": body(grouped_grid(rates), f"<p>{note}</p>"),
    "cards": lambda rates, note="": body(cards(rates), f"<p>{note}</p>"),
    "cards with no heading": lambda rates, note="": body(cards(rates, "div"), f"<p>{note}</p>"),
    "folds": lambda rates, note="": body(folds(rates), f"<p>{note}</p>"),
    "bullets": lambda rates, note="": bullets(rates) + note,
    "accordions": lambda rates, note="": f"# Pricing\n{accordions(rates)}{note}",
}
OTHERS = ["Example Large 2.5", "Example Large 2 mini", "Example Small 1", "Rival Nova 3", "Example Large 3"]
AMOUNTS = st.tuples(st.integers(1, 9), st.integers(10, 90))
PAGES = st.lists(st.sampled_from(OTHERS), min_size=1, unique=True).flatmap(
    lambda others: st.permutations([NAME, *others]).flatmap(
        lambda names: st.tuples(*(AMOUNTS.map(lambda pair, name=name: (name, *pair)) for name in names))
    )
)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(st.sampled_from(list(LAYOUTS)), PAGES, PAGES)
def test_two_pages_differ_just_when_the_models_rates_do(layout, before, after):
    (own,) = (rate for rate in before if rate[0] == NAME)
    pinned = LAYOUTS[layout](before)
    assert has_rows(pinned.encode(), SourceScope("pricing", MODEL))
    for rate, moved in ((own, False), ((NAME, own[1] + 1, own[2]), True), ((NAME, own[1], own[2] + 1), True)):
        fetched = LAYOUTS[layout]([rate if other[0] == NAME else other for other in after])
        assert differs(read(fetched), read(pinned)) is moved


RATES = [(NAME, 2, 6), ("Example Small 1", 1, 3)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "note",
    [
        "Web search is ${} per 1,000 searches.",
        "Cached input is {}0% off.",
        "All rates go up on {} March.",
        "From {} March, Large will be priced like Example Small 1.",
        "The launch discount ends on {} March.",
        "On 1 March every model except Example Small 1 goes up by {}0%.",
        "Example Large 2 moves to another plan in {} weeks.",
    ],
)
def test_a_note_after_the_last_model_counts(layout, note):
    assert differs(*(read(LAYOUTS[layout](RATES, note.format(n))) for n in (1, 2)))


@pytest.mark.parametrize("layout", [grid, grouped_grid])
def test_a_grid_gives_an_estimate(layout):
    assert read(body(layout(RATES))).facts.prices == {"input": 2, "output": 6}


@pytest.mark.parametrize(
    "more",
    [
        ["Web search (per 1K calls)", "${}", "-"],
        ["Cached input (all models)", "${}", "-"],
        ["Prices rise by {}0% on 1 March"],
    ],
)
def test_a_fee_or_notice_among_the_rows_counts(more):
    assert differs(*(read(body(grid(RATES, line(cell.format(n) for cell in more)))) for n in (1, 2)))
    assert differs(*(read(html([HEADER[:3], row()[:3], [cell.format(n) for cell in more]])) for n in (1, 2)))


def test_two_blocks_side_by_side_are_no_header():
    blurbs = line(["Legacy models", "Explore detailed pricing"])
    assert "Legacy" not in read(body(blurbs, cards(RATES))).text


def tabs_by_id(panels):
    strip = "".join(f"<button role=tab id=t{n}>{label}</button>" for n, label in enumerate(panels))
    shown = [f"<div role=tabpanel aria-labelledby=t{n}>{table(rates)}</div>" for n, rates in enumerate(panels.values())]
    return body(strip, *reversed(shown))


def tabs_in_order(panels):
    strip = "".join(f"<li role=tab>{label}</li>" for label in panels)
    return body(f"<ul>{strip}</ul>", *(f"<div role=tabpanel>{table(rates)}</div>" for rates in panels.values()))


def mdx_tabs(panels):
    tables = {label: markdown([TITLES, *(cells(*rate) for rate in rates)]) for label, rates in panels.items()}
    return (
        "# Pricing\n<Tabs>\n"
        + "".join(f'<Tab title="{label}">\n{text}\n</Tab>\n' for label, text in tables.items())
        + "</Tabs>"
    )


TABS = pytest.mark.parametrize("tabs", [tabs_by_id, tabs_in_order, mdx_tabs])


@TABS
def test_an_opt_in_rates_tab_counts_only_if_it_is_ticked(tabs):
    def changed(before, after, ticked):
        pages = (tabs({"Batch": [(NAME, 1, batch)], "Standard": [(NAME, 2, own)]}) for batch, own in (before, after))
        return differs(*(read(page, ticked=ticked) for page in pages))

    assert not changed((3, 6), (4, 6), [])
    assert changed((3, 6), (4, 6), ["batch"])
    assert changed((3, 6), (3, 7), [])


@TABS
@pytest.mark.parametrize(
    ("panels", "prices"),
    [
        ({"Batch": [(NAME, 1, 3)], "Standard": RATES}, {"input": 2, "output": 6}),
        ({"Text & image": RATES, "Scale": [(NAME, 4, 9)]}, {}),
        ({"CAD": RATES}, {}),
        ({"Standard": RATES, "Priority (default)": [(NAME, 4, 9)]}, {}),
        ({"Flexible (pay as you go)": RATES, "Committed": [(NAME, 1, 3)]}, {}),
    ],
)
def test_a_tabs_label_decides_the_estimate(tabs, panels, prices):
    assert read(tabs(panels)).facts.prices == prices


def test_tabs_that_cannot_be_told_apart_all_count():
    def page(batch):
        panels = (f"<div role=tabpanel>{table([(NAME, 1, rate)])}</div>" for rate in (6, batch))
        return read(body("<b role=tab>Batch</b><p>Rates</p>", *panels), ticked=[])

    assert differs(page(3), page(4))


def test_a_unit_in_the_heading_comes_before_the_pages():
    rates = [["Model", "Input", "Output"], [NAME, "$0.002", "$0.006"]]
    page = markdown("# Prices", "Prices are per 1M tokens.", "## Legacy (per 1K tokens)", rates)
    assert read(page).facts.prices == {"input": Decimal(2), "output": Decimal(6)}


def test_a_table_beside_the_models_card_gives_no_estimate():
    assert not read(body(cards(RATES), "<h2>Prompts over 200K</h2>", table([(NAME, 4, 9)]))).facts.prices


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Example Large 2 price increase on {} March", "See our blog."),
        ("Prices are changing on {} March 2031", "See our blog."),
        ("Does the batch discount stack with caching?", "Cache reads cost {}0% of the input price."),
        ("Is caching cheaper on Example Small 1?", "Cache reads always cost {}0% of the input price."),
        ("Are reasoning tokens billed?", "Only the first {}."),
        ("Does long context cost more?", "Only past {}00K."),
        ("{} March", "Example Large 2 will cost $9."),
    ],
)
@pytest.mark.parametrize("fold", ["<details><summary>{}</summary><p>{}</p></details>", '<Note title="{}">\n{}</Note>'])
def test_a_notice_or_question_that_folds_away_counts(fold, label, text):
    rates = table(RATES) if fold.startswith("<details") else markdown([TITLES, *(cells(*rate) for rate in RATES)])
    page = body(rates, fold) if fold.startswith("<details") else f"{rates}\n\n{fold}"
    assert differs(*(read(page.format(label.format(n), text.format(n)), ticked=[]) for n in (1, 2)))


def test_what_follows_an_opt_in_panel_is_no_part_of_it():
    page = markdown(
        [HEADER, row()], '<Tab title="Batch">\nHalf price.</Tab> </Tabs>', "Cache reads cost {}0% of the input price."
    )
    assert differs(*(read(page.format(n), ticked=[]) for n in (1, 2)))


def test_a_rate_in_a_components_attribute_counts():
    pages = (f"# Pricing\n{accordions(RATES)}".replace('icon="tag"', f'badge="{n}0% off"') for n in (1, 2))
    assert differs(*map(read, pages))


def test_a_ticked_opt_ins_share_counts_beside_cards():
    def changed(ticked):
        return differs(*(read(body(f"<p>Save {n}0% with batch.</p>", cards(RATES)), ticked=ticked) for n in (1, 2)))

    assert (changed(["batch"]), changed([])) == (True, False)


def test_the_currency_above_the_cards_counts():
    assert differs(*(read(body(f"<p>Currency: {code}</p>", cards(RATES))) for code in ("USD", "CAD")))


def test_an_amount_in_a_tooltip_counts():
    def page(title):
        return read(html([HEADER, [*row()[:3], f"$50 <i title='{title}'></i>"]]))

    assert differs(page("$60 above 128K"), page("$70 above 128K"))
    assert differs(page("Doubles above 100K"), page("Doubles above 200K"))
    assert not differs(page("More"), page("Details"))


@pytest.mark.parametrize(
    "page",
    [
        html([HEADER, row(f"<a href=/m>{NAME}</a><span>50% off</span>")]),
        markdown([HEADER, row(f"[![Maker](/logo.png)Our flagship](/m){MODEL}")]),
    ],
)
def test_a_name_is_found_beside_a_link(page):
    assert read(page).facts.prices["output"] == 50
