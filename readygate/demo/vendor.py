"""The made-up vendor's files, and the edits that it makes to them. Nothing here touches the database."""

import json
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from fieldkit.errors import UserError
from fieldkit.wording import day, dollars

LARGE = "example-large-2026-09-03"
MEDIUM = "example-medium-2026-08-20"
SMALL = "example-small-2026-06-11"
ALIAS = "example-small-latest"
SUCCESSOR = "example-medium-2026-11-19"  # served once the medium model's retirement is announced
NOTICE_DAYS = (60, 25, 5, 0)  # each announcement brings the date nearer
MODELS = "models.json"
PRICING = "pricing.json"
# Two cards, so that revising one leaves some decisions alone.
SMALL_CARD = "system-card.html"
LARGER_CARD = "system-card-larger.html"
MADE_UP = "Example Models is a made-up vendor, for Readygate's demo."
LIST_PRICES = {LARGE: (10, 50), MEDIUM: (3, 15), SMALL: (1, 5), ALIAS: (1, 5)}  # dollars a million tokens: in, out
MILLION = 10**6
MAX_PRICE = 100  # dollars a million tokens; past this, the next change is a cut
FINDINGS = (
    "Further testing found that the model follows instructions hidden in tool results more often than first reported.",
    "The model sometimes retries a refused tool call with altered arguments. Deployers should cap retries.",
    "In long sessions the model may repeat private data from an earlier tool result in a later call.",
)

_edit_lock = Lock()


class VendorCard(NamedTuple):
    family: str
    injection_percent: str


CARDS = {SMALL_CARD: VendorCard("Example Small", "8.5"), LARGER_CARD: VendorCard("Example Medium and Large", "3.1")}


class VendorFileError(UserError):
    """A file was changed by hand, and the demo's buttons can no longer edit it."""


def card_of(model: str) -> str:
    return SMALL_CARD if model in (SMALL, ALIAS) else LARGER_CARD


def write_initial_files() -> None:
    """Write the files as they stood before any edit."""
    listing: list[dict[str, Any]] = [
        {"id": model, "canonical_slug": model, "description": MADE_UP} for model in LIST_PRICES if model != ALIAS
    ]
    listing.append({"id": ALIAS, "alias_target": {"slug": SMALL}, "description": MADE_UP})
    prices = {
        model: {"input_cost_per_token": tokens_in / MILLION, "output_cost_per_token": out / MILLION, "source": MADE_UP}
        for model, (tokens_in, out) in LIST_PRICES.items()
    }
    _write(MODELS, json.dumps({"data": listing}, indent=2))
    _write(PRICING, json.dumps(prices, indent=2))
    for name, card in CARDS.items():
        _write(name, render_to_string("demo/system_card.html", {"card": card, "made_up": MADE_UP}))


def move_alias() -> str:
    with _editing_json(MODELS) as listing:
        target = {model["id"]: model for model in listing["data"]}[ALIAS]["alias_target"]
        newer = f"example-small-{date.fromisoformat(target['slug'][-10:]) + timedelta(weeks=4)}"
        listing["data"].append({"id": newer, "canonical_slug": newer, "description": MADE_UP})
        target["slug"] = newer
    return f"The vendor pointed {ALIAS} at {newer}."


def announce_retirement() -> str:
    today = timezone.now().date()
    with _editing_json(PRICING) as prices:
        prices.setdefault(SUCCESSOR, dict(prices[MEDIUM]))
    with _editing_json(MODELS) as listing:
        by_id = {model["id"]: model for model in listing["data"]}
        if SUCCESSOR not in by_id:
            listing["data"].append({"id": SUCCESSOR, "canonical_slug": SUCCESSOR, "description": MADE_UP})
        announced = date.fromisoformat(by_id[MEDIUM].get("shutdown_date", date.max.isoformat()))
        dates = [today + timedelta(days) for days in NOTICE_DAYS]
        on = next((nearer for nearer in dates if nearer < announced), dates[0])
        by_id[MEDIUM] |= {"shutdown_date": on.isoformat(), "replacement": SUCCESSOR}
    return f"The vendor announced that {MEDIUM} retires on {day(on)}, and suggests {SUCCESSOR}."


def change_price(model: str = MEDIUM) -> str:
    with _editing_json(PRICING) as prices:
        old = Decimal(str(prices[model]["output_cost_per_token"])) * MILLION
        new = round(old * Decimal("1.2"), 2) if 1 <= old < MAX_PRICE else Decimal(LIST_PRICES[model][1])
        prices[model]["output_cost_per_token"] = float(new / MILLION)
    return f"The vendor changed the price of {model} from {dollars(old)} to {dollars(new)} a million output tokens."


def revise_card() -> str:
    with _editing(SMALL_CARD) as card:
        number = card.count("<h2>Addendum ") + 1
        end = card.rindex("</main>")
        addendum = f"<h2>Addendum {number}</h2>\n<p>{FINDINGS[(number - 1) % len(FINDINGS)]}</p>\n"
        _write(SMALL_CARD, card[:end] + addendum + card[end:])
    return "The vendor added a safety finding to the system card of Example Small."


def make_noise() -> str:
    """Change the bytes of each kind of source, and the meaning of none."""
    build = secrets.token_hex(4)
    with _editing_json(MODELS) as listing:
        listing["data"].reverse()
        for model in listing["data"]:
            model["description"] = f"{MADE_UP} Build {build}."
    with _editing_json(PRICING) as prices:
        for entry in prices.values():
            entry["source"] = f"{MADE_UP} Build {build}."
    with _editing(SMALL_CARD) as card:
        _write(SMALL_CARD, re.sub(r"<footer>.*</footer>", f"<footer>Site build {build}</footer>", card))
    return "The vendor reordered its model list, reworded its blurbs and changed its site's footer."


@contextmanager
def _editing(name: str) -> Iterator[str]:
    with _edit_lock:
        try:
            yield _path(name).read_text(encoding="utf-8")
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            raise VendorFileError(
                f"{_path(name)} is no longer as the demo wrote it, so this button cannot edit it. "
                f"Mend the file, or delete {settings.DATA_DIR} to start afresh."
            ) from None


@contextmanager
def _editing_json(name: str) -> Iterator[Any]:
    with _editing(name) as text:
        document = json.loads(text)
        yield document
        _write(name, json.dumps(document, indent=2))


def _path(name: str) -> Path:
    return Path(settings.DATA_DIR, "vendor", name)


def _write(name: str, text: str) -> None:
    """Replace the file atomically, so that the watcher never reads half of it."""
    target = _path(name)
    target.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=settings.DATA_DIR, delete=False) as temporary:
        temporary.write(text)
    Path(temporary.name).replace(target)
