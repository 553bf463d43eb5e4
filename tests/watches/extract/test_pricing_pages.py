"""Pricing pages: opt-in rates, other models' names, ragged tables, and pages that do not price the model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.watches.extract.test_rows import HEADER, MODEL, SMALL, html, markdown, read, row
from watches.extract.extraction import SourceScope, UnreadableError
from watches.extract.extractors import differs, extract


@pytest.fixture(params=[markdown, html])
def page(request):
    return request.param


def whole(document, **scope):
    return extract(document.encode(), SourceScope("pricing", MODEL, **scope))


@pytest.mark.parametrize(
    ("opt_in", "parts"),
    [
        ("batch", lambda n: [[HEADER, row()], "## Batch processing", [HEADER, row(output=n)]]),
        ("batch", lambda n: ["## Batch", [HEADER, row(output=n)], "## Standard", [HEADER, row()]]),
        ("batch", lambda n: [[[*HEADER, "Batch output"], [*row(), f"${n}"]]]),
        ("flex", lambda n: ["Standard", [HEADER, row()], "Flex", [HEADER, row(output=n)]]),
        ("priority", lambda n: [[HEADER, row(), row("Priority", n), SMALL]]),
        ("priority", lambda n: [[HEADER, row()], "## Provisioned throughput", [HEADER, row(output=n)]]),
        ("priority", lambda n: [[HEADER, row()], "## Fast mode", f"Example Large 2 costs {n}x."]),
        ("regions", lambda n: [[HEADER, row("Example Large 2 Global"), row("Example Large 2 Data Zone", n)]]),
        ("compliance", lambda n: [[HEADER, row(), ["FedRAMP", "", "", ""], row(output=n)]]),
    ],
)
def test_an_opt_in_rate_counts_only_if_it_is_ticked(page, opt_in, parts):
    assert not differs(*(read(page(*parts(n)), ticked=[]) for n in (1, 2)))
    assert differs(*(read(page(*parts(n)), ticked=[opt_in]) for n in (1, 2)))


def test_a_new_table_of_opt_in_rates_is_noise(page):
    after = page([HEADER, row()], "## Data zone", [HEADER, row(output=55)])
    assert not differs(read(after, ticked=[]), read(page([HEADER, row()]), ticked=[]))


@pytest.mark.parametrize(
    "parts",
    [
        lambda n: ["## Batch", [HEADER, row(output=n)]],
        lambda n: [[HEADER, row("Example Large 2 Regional", n)]],
        lambda n: [
            "## Regional",
            [HEADER, row(output=n)],
            "## Tools",
            [["Model", "Search"], ["Example Large 2", "$1"]],
        ],
        lambda n: [[HEADER, row()], "## Images", "Batch API price", [HEADER, row(output=n)]],
        lambda n: [[HEADER, row()], "## Online and batch", [HEADER, row(output=n)]],
        lambda n: [[HEADER, row(), [*row("Long context", n), "Batch only"]]],
    ],
)
def test_a_rate_that_may_be_the_standard_one_counts_unticked(page, parts):
    assert differs(*(read(page(*parts(n)), ticked=[]) for n in (1, 2)))


def test_a_word_of_the_models_name_is_no_opt_in(page):
    def priced(n):
        parts = [HEADER, row("Example Flex 2")], "## Tools", [["Model", "Search"], ["Example Flex 2", f"${n}"]]
        return read(page(*parts), "example-flex-2", ticked=[])

    assert differs(priced(1), priced(2))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("claude-3-5-haiku-20241022", "Claude Haiku 3.5"),
        ("claude-3-5-haiku-20241022", "Haiku 3.5"),
        ("3-5-haiku", "Haiku 3.5"),
        ("claude-sonnet-4", "Claude 4 Sonnet"),
    ],
)
def test_a_version_is_found_on_either_side_of_the_familys_name(page, model, name):
    others = row("Claude Haiku 3", 1), row("Claude Haiku 4.5", 2), row("Claude 4.5 Sonnet", 3)
    assert read(page([HEADER, *others, row(name)]), model).facts.prices["output"] == 50


@pytest.mark.parametrize(("model", "name"), [("gpt-4o", "o4"), (MODEL, "Rival Large 2"), ("example-2-pro", "Pro 2")])
def test_a_like_name_is_not_the_model(page, model, name):
    assert "no table row" in read(page([HEADER, row(name)]), model).doubt


def with_sentence(page, sentence):
    return read(page([HEADER, row(), SMALL, row("Example Large 3.1", 9)], "## Notes", sentence))


@pytest.mark.parametrize(
    "sentence",
    [
        "Example Large 2 and Example Large 3 are billed at 2x.",
        "Example Large 4, Large 2, and Example Small 1 (deprecated) are all billed at 2x.",
        "Both Example Small and Example Large 2 are billed at 2x.",
        "Example Large 2 and 3.1 are billed at 2x.",
        "Rival Nova 3 Turbo, Example Large 2 and Other-K2 are billed at 2x.",
        "Example Nova Preview, Example Large 2, and `rival-nova-3` are billed at 2x.",
        "`example-large-2` or `example-large-2-mini` is billed at 2x.",
    ],
)
def test_a_sentence_that_only_gains_other_models_is_noise(page, sentence):
    sentence = sentence if page is markdown else sentence.replace("`", "")
    assert not differs(with_sentence(page, sentence), with_sentence(page, "Example Large 2 is billed at 2x."))


def test_a_list_that_ends_in_other_words_may_gain_a_model(page):
    names = "Example Large 2", "Example Large 2, Example Large 3"
    assert not differs(*(with_sentence(page, f"For {listed}, and later models, add 10%.") for listed in names))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Example Large 2 costs 2x.", "Example Large 2 and Example Large 3 cost 3x."),
        ("Example Large 2 and Example Large 3 cost 2x.", "Example Large 3 costs 2x."),
        ("Example Large 2 is billed as Example Large 3.", "Example Large 2 is billed as Example Large 4."),
        ("It costs 2x for Example Large 2 and Tier 3.", "It costs 2x for Example Large 2 and Tier 4."),
        ("Example Large 2, March 1: new rates.", "Example Large 2, March 2: new rates."),
        ("Large 2 and Large 3 cost $1 and $2.", "Large 3 and Large 2 cost $1 and $2."),
        ("Example Large 2 is free.", "Example Large 2 and Example Large 3 are not free."),
        ("For Example Large 2, 3.1 times the rate.", "For Example Large 2, 4.1 times the rate."),
        ("For Example Large 2, Large 3 is the fallback.", "For Example Large 2, Large 4 is the fallback."),
        ("Large 2 and Large 3 cost $1 and $2 respectively.", "Large 3 and Large 2 cost $1 and $2 respectively."),
    ],
)
def test_any_other_edit_to_such_a_sentence_counts(page, before, after):
    assert differs(with_sentence(page, after), with_sentence(page, before))


@pytest.mark.parametrize(
    "label", ["Example Large 3 / Example Large 2", "Example Large 2 / 1", "Example Large 2, Large 3"]
)
def test_a_row_that_another_model_comes_to_share_is_the_same(page, label):
    assert not differs(read(page([HEADER, row(label)])), read(page([HEADER, row()])))


BY_ROW = [[*HEADER, "Batch"], [*row(), "$5"], [*SMALL, "$1"]]
BY_COLUMN = [["Rate", "Example Small", "Example Large 2", "Example Huge"], ["Input", "$1", "$2", "$3"]]


@settings(derandomize=True, max_examples=150)
@given(st.sampled_from([markdown, html]), st.sampled_from([BY_ROW, BY_COLUMN]), st.integers(0, 1), st.data())
def test_a_table_that_turns_ragged_is_a_change(page, table, number, data):
    ragged = [list(cells) for cells in table]
    place = data.draw(st.integers(1, len(table[0]) - 1))
    if data.draw(st.booleans()) and table[number][place] != "Example Large 2":
        del ragged[number][place]
    else:
        ragged[number].insert(place, data.draw(st.sampled_from(["", "$2", "$7"] if number else ["", "Other"])))
    assert differs(read(page(*[ragged]), ticked=[]), read(page(*[table]), ticked=[]))


@pytest.mark.parametrize(
    "parts",
    [
        ["Prices are per million tokens.", [HEADER, SMALL]],
        ["Example Large 2 is still offered.", [HEADER, row("Example Large 3")]],
        [[["Model", "Context"], ["Example Large 2", "200k"]]],
    ],
)
def test_a_page_that_never_prices_the_model_meets_with_an_objection_but_no_doubt(page, parts):
    content = whole(page(*parts))
    assert (f"never prices {MODEL}" in content.objection, content.doubt) == (True, "")


@pytest.mark.parametrize(
    "text",
    [
        "Example Large 2 costs $3 a million tokens.",
        "You pay €3 a million tokens for Large 2.",
        "## Example Large 2\n\nOur best model.\n\nInput\n\n$3",
        f"model,input,output\n{MODEL},3,15",
        f"{MODEL}:\n  input: 3\n  output: 15",
        "Example Large 2: 30 credits a million tokens",
    ],
)
def test_a_price_in_prose_or_a_rate_card_meets_with_none(text):
    assert not whole(text).objection


def test_the_lead_can_give_the_name_that_the_page_uses(page):
    document = page([HEADER, row("Flagship"), SMALL])
    assert not whole(document, priced_as="Flagship").objection
    assert whole(document, priced_as="Flagship", rows=True).facts.prices["output"] == 50
    assert whole(document, priced_as="Other").objection


def test_a_part_that_the_lead_selects_need_not_name_the_model():
    document = "<html><body><p id=ours>$3 a million</p><p id=other>Contact us</p></body></html>"
    assert (whole(document, selector="#ours").objection, bool(whole(document, selector="#other").objection)) == (
        "",
        True,
    )


def test_a_whole_page_that_stops_pricing_the_model_is_unreadable():
    with pytest.raises(UnreadableError, match="never prices"):
        differs(whole("Example Large 3 costs $3 a million."), whole("Example Large 2 costs $3 a million."))


@pytest.mark.parametrize(
    ("heading", "terms", "counts"),
    [
        ("Caching", ["Cache writes cost {} times the input price."], True),
        ("Billing", ["From March all prices rise by {}0%."], True),
        ("Billing", ["Our prices will rise on {} March."], True),
        ("Billing", ["Each request also has a fee of $0.0{}."], True),
        ("Billing", ["Invoices are sent within {} days."], False),
        ("Billing", ["Example Small has terms of its own:", "- Long prompts cost {}x."], False),
        ("Billing", ["Example 3 and later models cost {}x."], False),
        ("Billing", ["Batch requests cost {}0% less."], False),
        ("Batch", ["Prices are {}0% lower."], False),
        ("Example Small", ["Long prompts cost {}x."], False),
    ],
)
def test_a_term_that_alters_any_models_price_counts(page, heading, terms, counts):
    pages = (page([HEADER, row(), SMALL], f"## {heading}", *(term.format(n) for term in terms)) for n in (2, 3))
    assert differs(*(read(one, ticked=[]) for one in pages)) is counts


def test_a_unit_holds_for_the_sections_under_it_but_not_for_those_beside_it(page):
    table = ["## Text", [["Model", "Input", "Output"], [MODEL, "$1", "$2"]]]
    million, thousand = (read(page("# Prices", f"Prices are per 1{unit} tokens.", *table)) for unit in "MK")
    assert (million.facts.prices["output"], thousand.facts.prices["output"]) == (2, 2000)
    assert differs(thousand, million)
    assert not read(page("## Audio", "Prices are per 1K tokens.", *table)).facts.prices


def test_a_size_in_a_name_may_be_in_brackets(page):
    rates = [HEADER, row("Example 3 (14B)", 9), row("Example 3 (8B)")]
    assert read(page(rates), "example-3-8b").facts.prices["output"] == 50


def test_a_list_of_ids_with_their_makers_may_gain_one(page):
    def listed(ids):
        return read(page([HEADER, row("@hub/maker/large-2")], f"A fee applies to {ids}."), "@hub/maker/large-2")

    pinned = listed("@hub/maker/large-2")
    assert not differs(listed("@hub/rival/nova-3.1, @hub/maker/large-2, and @hub/maker/large-2-flash"), pinned)
    assert differs(listed("@hub/other/large-2"), pinned)


def test_a_sentence_that_names_only_other_models_without_their_maker_is_noise(page):
    assert not differs(*(with_sentence(page, f"Large 3.1 costs {n}x.") for n in (2, 3)))


@pytest.mark.parametrize(
    ("sentence", "counts"),
    [
        ("Batch jobs are billed at {}0% for input and output.", False),
        ("Batch jobs cost {}0% less, and prices double in May.", True),
        ("Batch prices stay, while standard prices rise {}0% or more.", True),
        ("Batch and cached tokens cost {}0% less.", True),
    ],
)
def test_a_sentence_on_an_opt_in_rate_counts_unticked_only_if_it_may_say_more(page, sentence, counts):
    assert differs(*(read(page([HEADER, row()], sentence.format(n)), ticked=[]) for n in (2, 3))) is counts


def test_an_opt_in_rate_that_becomes_the_default_is_a_change(page):
    parts = "## Global", [HEADER, row()], "## Regional", [HEADER, row(output=55)]
    pages = (page(*parts, f"Requests use the {kind} endpoint by default.") for kind in ("global", "regional"))
    assert differs(*(read(one, ticked=[]) for one in pages))
