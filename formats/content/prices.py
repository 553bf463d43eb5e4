"""One model's prices in a feed of many."""

import re
from collections.abc import Mapping
from decimal import Context, Decimal, DecimalException
from typing import Any

from formats.content.data import Record, leaves, records
from formats.content.facts import SourceFacts
from formats.content.reading import Content, Form

PER_MILLION = "USD per million tokens"
# Feeds hold floating-point dust, such as 0.0000001300000002.
ROUNDING = Context(prec=8, Emin=-30, Emax=30)

LITELLM_NAMES = {
    "input_cost_per_token": "input",
    "output_cost_per_token": "output",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
}
LITELLM_PER_TOKEN = re.compile(r"(?<!dbu_)cost_per_(?:[a-z]+_)?token(?!s)|token_cost")
OPENROUTER_NAMES = {
    "prompt": "input",
    "completion": "output",
    "input_cache_read": "cache_read",
    "input_cache_write": "cache_write",
    "internal_reasoning": "reasoning",
}


def read_litellm(document: Any, model: str) -> Content | None:
    """`{model: {"input_cost_per_token": ...}}`"""
    if not isinstance(document, dict):
        return None
    entries = {name: entry for name, entry in document.items() if isinstance(entry, dict)}
    if not any(LITELLM_NAMES.keys() & entry.keys() for entry in entries.values()):
        return None
    if model not in entries:
        return unpriced(model)
    fields = dict(leaves({key: value for key, value in entries[model].items() if "cost" in key or "pric" in key}))
    return priced(model, fields, {path: path for path in fields if LITELLM_PER_TOKEN.search(path)} | LITELLM_NAMES)


def read_openrouter(document: Any, model: str) -> Content | None:
    """`{"data": [{"id": model, "pricing": {"prompt": ...}}]}`"""
    listing = [record for record in records(document) or [] if isinstance(record.get("pricing"), dict)]
    if not any("prompt" in record["pricing"] for record in listing):
        return None
    for record in listing:
        if record.get("id") == model:
            return priced(model, dict(leaves(record["pricing"])), OPENROUTER_NAMES)
    return unpriced(model)


def unpriced(model: str) -> Content:
    return Content(Form.PRICES, f"{model} is not in the price list", doubt=f"The price list has no model {model}.")


def priced(model: str, fields: Record, per_token: Mapping[str, str]) -> Content:
    """The content of a model's price fields. `per_token` gives our name for each that is in dollars per token."""
    prices, lines = {}, []
    for path, value in fields.items():
        amount = _amount(value)
        if amount is None:
            lines.append(f"{path}: {value}")
        elif amount > 0 and path in per_token:
            prices[per_token[path]] = Decimal(f"{amount.scaleb(6):f}")
        elif amount:  # zero is the same as absent
            lines.append(f"{path}: {amount:f}")
    lines += [f"{name}: {amount:f} {PER_MILLION}" for name, amount in prices.items()]
    return Content(Form.PRICES, "\n".join(sorted(lines)) or f"{model} has no charges", SourceFacts(prices=prices))


def _amount(value: object) -> Decimal | None:
    try:
        amount = ROUNDING.normalize(Decimal(str(value)))
    except DecimalException:
        return None
    return amount if amount.is_finite() else None
