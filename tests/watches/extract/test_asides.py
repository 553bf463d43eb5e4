"""What stands around a model's prices on a page: what is noise there, and the near cases that must count."""

import pytest

from tests.watches.extract.test_rows import HEADER, MODEL, html, markdown, read, row
from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, has_rows

NAME, ID = "Example Large 2", "example-large-2"


@pytest.fixture(params=[markdown, html])
def page(request):
    return request.param


def changed(before, after):
    return differs(read(after), read(before))


def described(text, title="Best for"):
    return [[*HEADER, title], [*row(), text]]


@pytest.mark.parametrize("title", ["Best for", "Description", "Notes", "Efforts"])
def test_a_description_is_noise_and_so_is_its_column(page, title):
    pinned = page(described("our best, for long-running agents", title))
    assert not changed(pinned, page(described("an older flagship", title)))
    assert not changed(pinned, page([HEADER, row()]))


@pytest.mark.parametrize(
    "text", ["Half price in May", "Until May", "Deprecated", "Prompts over 200K", "Plus $1", "Agents†", "限时优惠"]
)
def test_a_description_that_may_bear_on_the_price_counts(page, text):
    assert changed(page(described("Agents")), page(described(text)))


def test_descriptions_count_where_they_tell_two_rates_apart(page):
    before, after = (
        page([*described(cheap), [*row(output="90"), dear]]) for cheap, dear in (("Text", "Speech"), ("Speech", "Text"))
    )
    assert changed(before, after)


def test_the_titles_above_the_models_one_table_are_noise(page):
    assert not changed(page("## Text", "Top up now", [HEADER, row()]), page("## Legacy models", [HEADER, row()]))


@pytest.mark.parametrize("title", ["Batch", "From 1 May", "Per thousand", "In CAD", "Enterprise plan", "Models†"])
def test_a_title_that_may_qualify_the_price_counts(page, title):
    assert changed(page("## Text", [HEADER, row()]), page(f"## {title}", [HEADER, row()]))


def test_titles_count_where_they_tell_two_tables_apart(page):
    before, after = (
        page(f"## {cheap}", [HEADER, row()], f"## {dear}", [HEADER, row(output="90")])
        for cheap, dear in (("Ireland", "Japan"), ("Japan", "Ireland"))
    )
    assert changed(before, after)


def by_id(label, price, own="$10"):
    return [["Id", "Name", "Price"], [ID, NAME, own], [label, f"{NAME} Swift", f"${price}"]]


def test_a_siblings_row_is_noise_though_its_title_holds_the_name(page):
    assert not changed(*(page(by_id(f"{ID}-swift", price)) for price in (1, 2)))


@pytest.mark.parametrize(("label", "own"), [(f"{ID}-long-context", "$10"), ("web-search", "$10"), (f"{ID}-b", "Below")])
def test_a_row_with_another_id_counts_if_it_may_price_the_model(page, label, own):
    assert changed(*(page(by_id(label, price, own)) for price in (1, 2)))


def test_other_ids_in_the_models_cell_are_noise_unless_each_has_its_own_amount(page):
    def listed(ids, price):
        return page([["Model", "Price"], [ids, price]])

    assert not changed(listed(f"• {ID} • voice-b", "$1"), listed(ID, "$1"))
    assert changed(listed(f"{ID} • voice-b", "$1 • $2"), listed(f"voice-b • {ID}", "$1 • $2"))


def test_a_markdown_table_with_a_blank_header_is_read_by_its_first_row():
    def sideways(own, other):
        return markdown([["", "", ""], ["Model", "Example Small", NAME], ["Output", f"${other}", f"${own}"]])

    assert changed(sideways(50, 5), sideways(55, 5))
    assert not changed(sideways(50, 5), sideways(50, 6))


def test_a_free_model_has_rows_and_its_first_price_is_a_change(page):
    free = [NAME, "Free", "-", "Free"]
    pinned = page([HEADER, free, row("Example Small")])
    assert has_rows(pinned.encode(), SourceScope("pricing", MODEL))
    assert not changed(pinned, page([HEADER, free, row("Example Small", "7")]))
    assert changed(pinned, page([HEADER, row(), row("Example Small")]))


def test_a_plan_called_free_is_no_price(page):
    assert not has_rows(page([["Model", "Plan"], [NAME, "Free"]]).encode(), SourceScope("pricing", MODEL))


def test_the_end_of_a_name_may_be_in_brackets_but_a_footnote_is_no_version(page):
    assert read(page([HEADER, row(), row(f"{NAME} (0731)", "70")]), f"{ID}-0731").facts.prices["output"] == 70
    assert read(page([HEADER, row(f"{NAME} (1)")]), f"{ID}-1").doubt


def with_note(page, *note):
    return page([HEADER, row(), row("Example Small 1")], "## Notes", *note)


@pytest.mark.parametrize(
    "note",
    [
        "We plan to raise our prices.",
        "New rates take effect on 1 May 2031.",
        "Billing starts on 1 May 2031 for cached input.",
        "A $0.002 fee is added at settlement.",
        "The minimum is $0.01 a call.",
        "Prices exclude sales tax.",
        "The service is free during its beta.",
        "Use between 1 and 14 May will not be invoiced.",
        "A discount applies until spring.",
        "Night calls cost 10% more. Example Small 1 is exempt.",
        "All models except Example Small 1 cost 10% more at night.",
    ],
)
def test_a_term_for_every_model_counts(page, note):
    assert changed(with_note(page), with_note(page, note))


@pytest.mark.parametrize(
    "note",
    [
        "Prices were last updated on 1 May 2031.",
        "Feel free to write to us during office hours.",
        "Example Small 1 is new. It costs 10% more at night.",
        "Rate limits will increase soon.",
        "The price of Example Small 1 will change soon.",
        "The minimum top-up is $5.",
        "Peak hours are 09:00 to 17:00.",
    ],
)
def test_a_note_that_alters_no_price_of_this_model_is_noise(page, note):
    assert not changed(with_note(page), with_note(page, note))


def test_the_peak_hours_count_for_a_model_with_a_peak_rate(page):
    rates = [HEADER, row(), row("Peak", "90")]
    assert changed(*(page(rates, f"Peak hours are 09:00 to {end}:00.") for end in (17, 21)))


@pytest.mark.parametrize(
    ("alert", "counts"),
    [
        ("Tous les tarifs augmentent de 20 % le 1er mars.", True),
        ("Example Large 2 coûtera plus cher dès mars.", True),
        ("Example Small 1 coûtera plus cher dès mars.", False),
    ],
)
def test_an_alert_around_the_page_counts_unless_it_is_another_models(alert, counts):
    pinned = html([HEADER, row(), row("Example Small 1")])
    assert changed(pinned, pinned.replace("<main>", f"<div role='alert'>{alert}</div><main>")) == counts


@pytest.mark.parametrize("title", ["Speed (tokens/s)", "Rate limits", "Max file size"])
def test_a_speed_or_limit_is_noise_in_a_column_or_a_row(page, title):
    assert not changed(page(described("400", title)), page(described("500", title)))
    assert not changed(*(page([["Model", NAME], [title, value], ["Output", "$5"]]) for value in ("400", "500")))


def test_a_column_that_is_blank_for_the_model_is_noise_until_it_has_an_amount(page):
    pinned = page([HEADER, row()])
    assert not changed(pinned, page(described("-", "Cache write")))
    assert not changed(pinned, page(described(ID, "API id")))
    assert changed(pinned, page(described("$1", "Cache write")))
    assert changed(*(page(described("-", f"Fee (default ${n})")) for n in (1, 2)))


@pytest.mark.parametrize(
    ("sentence", "counts"),
    [
        ("Our most cost-effective model, built for scale.", False),
        ("A model for coding", False),
        ("Our cheapest model until March.", True),
        ("A model with thinking included.", True),
        ("Web search is sold separately.", True),
    ],
)
def test_only_a_tagline_is_noise_under_the_models_heading(page, sentence, counts):
    rates = [HEADER[1:], row()[1:]]
    assert changed(page(f"## {NAME}", rates), page(f"## {NAME}", sentence, rates)) is counts


@pytest.mark.parametrize(
    ("heading", "below", "counts"),
    [(f"{NAME} Voice", f"{ID}-voice", False), (f"{NAME} (new)", f"{ID}-instruct", True), (f"{NAME} Voice", ID, True)],
)
def test_a_section_with_an_id_of_its_own_is_another_models(page, heading, below, counts):
    own = f"## {NAME}", [HEADER[1:], row()[1:]]
    assert changed(*(page(*own, f"## {heading}", below, [HEADER[1:], row(output=n)[1:]]) for n in (1, 2))) is counts


def test_a_siblings_id_may_follow_its_title_in_another_table(page):
    own = [HEADER, row(f"{NAME} {ID}")]
    assert not changed(*(page(own, "## More", [HEADER, row(f"Safe {NAME} example-safe-2", n)]) for n in (1, 2)))


def test_the_rates_of_a_model_that_this_one_is_billed_as_count(page):
    def priced(note, rate):
        return page([HEADER, row(), row("Example Small 1", rate)], note)

    assert changed(*(priced(f"From May, {NAME} is billed as Example Small 1.", rate) for rate in (1, 2)))
    assert not changed(*(priced(f"{NAME} is larger than Example Small 1.", rate) for rate in (1, 2)))


def test_a_model_that_is_billed_as_very_many_is_unreadable(page):
    others = [f"Rival {n}" for n in range(11)]
    notes = (f"{NAME} is billed as {other}." for other in others)
    assert "more than 10 other models" in read(page([HEADER, row(), *map(row, others)], *notes)).doubt
