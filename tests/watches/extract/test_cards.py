"""Pricing pages with a card for each model."""

import pytest

from watches.extract.extraction import SourceScope
from watches.extract.extractors import differs, extract, has_rows


def card(title, price=3, more=""):
    return f"<div><h3>{title}</h3><p>Input <b>${price}</b> per 1M tokens</p><p>Output $15 per 1M tokens</p>{more}</div>"


def changed(page, model="example-large-2"):
    before, after = (f"<html><body><h1>Pricing</h1><div>{page(n)}</div></body></html>".encode() for n in (3, 4.25))
    scope = SourceScope("pricing", model, rows=has_rows(before, SourceScope("pricing", model)))
    return differs(extract(after, scope), extract(before, scope))


OWN = card("Example Large 2")


@pytest.mark.parametrize("model", ["example-large-2", "example-large-2-20260101"])
@pytest.mark.parametrize("other", ["Example Small 2", "Example Large 3", "Example Large 2 mini"])
def test_another_cards_price_is_noise(other, model):
    assert not changed(lambda n: card(other, n) + OWN, model)


COUNTS = {
    "its own card": lambda n: card("Example Large 2", n) + card("Example Small 2"),
    "its second card": lambda n: OWN + card("Example Large 2 (long context)", n),
    "its family's card": lambda n: OWN + card("Example 2", n),
    "a card that is no model's": lambda n: OWN + card("Web search", n),
    "a card that names it": lambda n: OWN + card("Example Small 2", n, "<p>Also for Large 2.</p>"),
    "a fee on another card": lambda n: OWN + card("Example Small 2", more=f"<p>Every model: ${n} a call</p>"),
    "a fee under the cards": lambda n: OWN + card("Example Small 2") + f"<p>Input <b>${n}</b> per 1M tokens</p>",
    "a card that its own points to": lambda n: (
        card("Example Large 2", more="<p>Images as for Small.</p>") + card("Example Small 2", n)
    ),
    "a card that prose points to": lambda n: (
        OWN + card("Example Small 2", n) + "<p>From May, Example Large 2 is billed as Example Small 2.</p>"
    ),
    "a card for a time of day": lambda n: OWN + card("Peak hours", n),
    "a card for a date": lambda n: OWN + card("From 1 January", n),
    "a rate below an opt-in": lambda n: (
        card("Example Large 2", more=f"<p>Batch: 50% off</p><p>Cache ${n}</p>") + card("Example Small 2")
    ),
    "a sentence on its card that names another": lambda n: (
        card("Example Large 2", more=f"<p>Unlike Example Small 2, caching is ${n}.</p>") + card("Example Small 2")
    ),
    "a word on its card": lambda n: (
        card("Example Large 2", more=f"<p>Tools</p><p>{'Included' if n == 3 else 'Metered'}</p>") + card("Example 9")
    ),
    "an amount above its heading": lambda n: (
        card("Example Small 2") + OWN.replace("<h3>", f"<p>${n} a call</p><h3>") + card("Example Large 3")
    ),
    "prices that stand before their titles": lambda n: (
        f"<p>$1</p><h3>Example Small 2</h3><p>${n}</p><h3>Example Large 2</h3><p>$9</p><h3>Example Large 3</h3>"
    ),
}


@pytest.mark.parametrize("page", COUNTS.values(), ids=COUNTS)
def test_a_price_that_may_be_the_models_counts(page):
    assert changed(page)


def test_a_card_whose_title_is_the_start_of_the_models_is_another_models():
    assert not changed(lambda n: card("Example Large 2", n) + card("Example Large 2 mini"), "example-large-2-mini")


def test_a_badge_or_a_tagline_is_noise():
    more = {3: "<p>New</p><p>Our most cost-efficient model, built for scale.</p>", 4.25: "<p>A model for agents</p>"}
    assert not changed(lambda n: card("Example Large 2", more=more[n]) + card("Example Small 2"))
