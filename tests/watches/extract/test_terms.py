"""What a pricing page says of every model, in sentences and tables that name none."""

import pytest

from tests.watches.extract.test_rows import MODEL, page  # noqa: F401
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, extract

RATES = [
    ["Model", "Class", "Input / 1M tokens", "Output / 1M tokens"],
    [MODEL, "Class 1", "$3", "$15"],
    ["rival-small-1", "Class 2", "$1", "$2"],
]


def read(text):
    return extract(text.encode(), SourceScope("pricing", MODEL, rows=True))


@pytest.fixture
def changed(page):  # noqa: F811
    """Whether it is a change when these parts, below the table of rates, go from the first value to the second."""

    def filled(part, value):
        return part.replace("{}", value) if isinstance(part, str) else [filled(inner, value) for inner in part]

    def compare(parts, values=("2", "3")):
        before, after = (read(page("# Pricing", "## Rates", RATES, *filled(parts, value))) for value in values)
        return differs(after, before)

    return compare


@pytest.mark.parametrize(
    ("sentence", "values"),
    [
        ("Prices are based on one million {}.", ("tokens", "characters")),
        ("All prices are in {}.", ("USD", "EUR")),
        ("Prices are shown in {} dollars.", ("US", "Canadian")),
        ("One credit is worth $0.0{}.", ("1", "2")),
        ("Long context rates apply above {}00K tokens.", ("2", "1")),
        ("* Past the threshold, {} tokens are charged at the higher rate.", ("only the excess", "all")),
        ("Cached tokens get a {}0% discount.", ("5", "2")),
        ("Reasoning tokens are {}.", ("not billed", "billed as output")),
        ("Each request is rounded up to {}00 tokens.", ("1", "10")),
        ("Auf alle Preise kommt eine Gebühr von {} %.", ("5", "12")),
        ("Alle Preise steigen im Mai um {} Prozent.", ("5", "12")),
        ("表示価格は{}です。", ("税込", "税抜")),
    ],
)
@pytest.mark.parametrize("heading", [[], ["## Notes"]])
def test_a_sentence_on_how_use_is_billed_counts(changed, heading, sentence, values):
    assert changed([*heading, sentence], values)


@pytest.mark.parametrize(
    "parts",
    [
        ["## Help", "Write to us about tokens within {} days."],
        ["## Help", "Learn {} things about our models."],
        ["## Fine-tuning", "Training tokens cost ${} a million."],
        ["## Long context", "Rival Small 1 has a long context.", "Tokens past {}00K are charged in full."],
        ["## Batch", "Tokens are billed after {} hours."],
    ],
)
def test_a_sentence_on_something_else_is_noise(changed, parts):
    assert not changed(parts)


@pytest.mark.parametrize(
    "table",
    [
        [["Operation", "Multiplier"], ["Cache read", "0.{}x"]],
        [["Item", "Fee"], ["Each 1,000 requests", "${}"]],
        [["Monthly tokens", "Discount"], ["Over 1B", "{}0%"]],
        [["Window", "Hours"], ["Discount", "1{}:00-20:00"]],
        [["Model", "Cached tokens"], ["All other models", "$0.{}0"]],
        [["Model", "Cached tokens"], ["Example models", "$0.{}0"]],
        [["Model", "Price per 1M tokens"], ["More than 16B parameters", "$0.{}0"]],
        [["Class", "Input tokens", "Output tokens"], ["Class 1", "$0.{}0", "$1"]],
    ],
)
def test_a_table_for_every_model_or_for_this_ones_group_counts(changed, table):
    assert changed(["## More", table])


@pytest.mark.parametrize(
    "parts",
    [
        ["## More", [["Model", "Cached tokens"], ["Rival family", "$0.{}0"]]],
        ["## More", [["Model", "Price per 1M tokens"], ["third-7", "$0.{}0"]]],
        ["## More", [["Class", "Input tokens", "Output tokens"], ["Class 2", "$0.{}0", "$1"]]],
        ["## Third 7", [["", "Price per 1M tokens"], ["Input", "$0.{}0"], ["Output", "$1"]]],
        ["## Fine-tuning", [["Model", "Price per 1M tokens"], ["Up to 16B parameters", "$0.{}0"]]],
        ["## Plans", [["Plan", "Price"], ["Team", "${}0"]]],
    ],
)
def test_a_table_for_other_models_or_products_is_noise(changed, parts):
    assert not changed(parts)


@pytest.mark.parametrize(
    ("models", "counts"),
    [
        ("all Example 2 models", True),
        ("the Large 2 series", True),
        ("Example 1 and later", True),
        ("Example 3 and earlier", True),
        ("all Example 3 models", False),
        ("Example 3 and later", False),
        ("Example 2.5 models", False),
        ("Rival 2 models", False),
    ],
)
def test_a_term_for_a_generation_counts_for_the_models_in_it(page, models, counts):  # noqa: F811
    rates = [*RATES, ["example-small-3", "", "$1", "$2"]]
    pages = (page(rates, f"For {models}, long prompts cost {n}x.") for n in (2, 3))
    assert differs(*map(read, pages)) is counts


def test_a_term_under_a_familys_heading_counts_for_the_models_there(page):  # noqa: F811
    rates = [RATES[0], RATES[1], ["example-small-2", "", "$1", "$2"]]
    pages = (page("# Pricing", "## Example 2", rates, f"Past {n}00K, all tokens are charged more.") for n in (1, 2))
    assert differs(*map(read, pages))


@pytest.mark.parametrize("note", ["All prices are in SGD.", "Prices are in Canadian dollars."])
def test_another_dollar_anywhere_on_the_page_gives_no_estimate(page, note):  # noqa: F811
    assert read(page("# Pricing", "## Rates", RATES)).facts.prices == {"input": 3, "output": 15}
    assert read(page("# Pricing", note, "## Rates", RATES)).facts.prices == {}


def test_a_captions_unit_comes_before_that_of_the_prose(page):  # noqa: F811
    table = [["Model", "Input", "Output"], [MODEL, "$3", "$15"]]
    assert read(page("Most prices are per 1M tokens.", "Per 1M characters", table)).facts.prices == {}


def test_a_row_counts_though_another_table_has_its_like(changed):
    tables = [[["Operation", "Multiplier"], ["Cache read", rate]] for rate in ("2x", "{}x", "3x")]
    assert changed(["## Short", tables[0], "## Medium", tables[1], "## Long", tables[2]])


def test_peak_hours_count_if_only_the_caption_tells_of_peak_rates(page):  # noqa: F811
    pages = (page("# Pricing", "Peak rates", RATES, "## Hours", f"The peak lasts from 9 to {n}.") for n in (17, 18))
    assert differs(*map(read, pages))


def test_the_items_that_a_term_leads_into_count(changed):
    assert changed(["## Nights", "A 50% discount applies during:", "- 09:00-10:00", "- 1{}:00-20:00"])


@pytest.mark.parametrize("above", [["## Tools"], ["## Batch", [RATES[0], RATES[1]]]])
def test_a_table_of_fees_counts_even_below_an_opt_in_rates(changed, above):
    assert changed([*above, [["Tool", "Price"], ["Web search", "$1{} / 1K calls"]]])


def test_a_row_that_points_to_the_one_above_counts_with_it(page):  # noqa: F811
    pages = (page([RATES[0], [*RATES[2][:3], f"${n}"], [*RATES[1][:3], "Same as above"]]) for n in (1, 2))
    assert differs(*map(read, pages))


@pytest.mark.parametrize(
    "parts",
    [
        ["Models older than Rival 4 will cost {}0% more."],
        ["From {} March the uplift applies to all other requests."],
        ["The fee of tier {} applies to every Example model, and Rival Small 1 too."],
        ["- Level {} (default): the cheapest"],
        ["## Data residency", "Rival Small 1 costs 2x there. Global routing, the default, will cost 1.0{}x."],
    ],
)
def test_a_term_for_a_group_or_for_the_default_counts(changed, parts):
    assert changed(parts)
