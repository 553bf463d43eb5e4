"""What a table's cell means, as people type it. Each function raises `ValueError` with the advice to give."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from fieldkit.files.fields import MAX_AMOUNT, MAX_COUNT, MAX_NAME, plausible, rounded

YES = {"true", "yes", "y", "1", "1.0", "pass", "passed", "ok", "success", "✓", "✔", "✅", "wahr", "vrai", "verdadero"}
NO = {"false", "no", "n", "0", "0.0", "fail", "failed", "failure", "✗", "✘", "❌", "falsch", "faux", "falso"}
BLANK = {"", "-", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none", "unknown"}
ERRORED = {"error", "errored", "timeout", "timed out"}
DOLLARS = re.compile(r"us\$|\$|usd|\s")
ORDINARY = re.compile(r"\d{1,6}\.\d{1,12}", re.ASCII)
POINT = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|[1-9]\d{0,2}(,\d{3})+\.\d+", re.ASCII)
COMMA = re.compile(r"\d+,\d+(e[+-]?\d{1,3})?|[1-9]\d{0,2}(\.\d{3})+,\d+", re.ASCII)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([,. ']\d{3})+", re.ASCII)
NUMERIC_DATE = re.compile(r"(\d{1,4})[/.-](\d{1,2})[/.-](\d{1,4})(?:[ t,].*)?")
WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")


def plain(cell: str) -> str:
    """The cell in lower case, without surrounding space, full-width forms or emoji variation selectors."""
    return unicodedata.normalize("NFKC", cell).replace("\ufe0f", "").strip().lower()


def name(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).strip()
    if not text:
        raise ValueError("Fill it in, or delete the row if it is not an attempt")
    if len(text) > MAX_NAME:
        raise ValueError(f"Shorten it to {MAX_NAME} characters")
    return text


def verdict(cell: str) -> bool | None:
    """None for an attempt that errored or has no verdict."""
    word = plain(cell)
    if word in YES or word in NO:
        return word in YES
    if word in BLANK or word in ERRORED:
        return None
    raise ValueError("Write true, false or error")


def is_blank(cell: str) -> bool:
    return plain(cell) in BLANK


def error(cell: str) -> bool:
    """Whether the attempt errored. The cell may hold a yes, or the error's message."""
    word = plain(cell)
    return word not in BLANK and word not in NO


class Amounts:
    """Reads one column of dollars, which must keep to one decimal mark."""

    def __init__(self) -> None:
        self._mark = ""

    def __call__(self, cell: str) -> Decimal | None:
        if self._mark == "." and ORDINARY.fullmatch(cell):  # nearly every cell of a long table
            return Decimal(cell)
        text = DOLLARS.sub("", plain(cell))
        if text in BLANK:
            return None
        if POINT.fullmatch(text):
            mark, digits = ".", text.replace(",", "")
        elif THOUSANDS.fullmatch(text) and self._mark != ",":
            raise ValueError("The comma could mark decimals or thousands. Write it with a decimal point")
        elif COMMA.fullmatch(text):
            mark, digits = ",", text.replace(".", "").replace(",", ".")
        else:
            raise ValueError("Write an amount of US dollars, such as 0.50, or leave it empty")
        if mark in text:
            if self._mark not in ("", mark):
                raise ValueError("The column mixes decimal points and commas. Use one of them")
            self._mark = mark
        if (amount := Decimal(digits)) > MAX_AMOUNT:
            raise ValueError(f"The most that is read is {MAX_AMOUNT:,}")
        return rounded(amount)


def count(cell: str) -> int | None:
    text = plain(cell)
    if text in BLANK:
        return None
    if THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if POINT.fullmatch(text) and (number := Decimal(text.replace(",", ""))) <= MAX_COUNT and number == int(number):
        return int(number)
    raise ValueError("Write a whole number, or leave it empty")


def timestamp(cell: str) -> datetime | None:
    """An ISO time, or a date whose day and month cannot be mistaken for each other."""
    text = plain(cell)
    if text in BLANK:
        return None
    with suppress(ValueError):
        return plausible(datetime.fromisoformat(text.upper().replace(" UTC", "Z")))
    layouts: tuple[str, ...] = WORDED_DATES
    if parts := NUMERIC_DATE.fullmatch(text):
        text, layouts = " ".join(parts.groups()), ("%Y %m %d", "%d %m %Y", "%m %d %Y")
    meanings = set()
    for layout in layouts:
        with suppress(ValueError):
            meanings.add(plausible(datetime.strptime(text, layout)))  # noqa: DTZ007 (the cell names no zone)
    if len(meanings) != 1:
        doubt = "The day and month could be either way round. " if meanings else ""
        raise ValueError(f"{doubt}Write the date as 2026-09-30")
    return meanings.pop()
