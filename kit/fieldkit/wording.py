"""How figures and lists are written, in reasons, pages and records alike."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_UP, Decimal


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str], most: int = 6) -> str:
    shown = [*words[:most], f"{len(words) - most} more"] if len(words) > most else list(words)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def figure(number: Decimal) -> str:
    return f"{number.normalize():,f}"


def duration(seconds: Decimal) -> str:
    """Rounded up to a hundredth, so that a missed target never looks met."""
    return f"{figure(seconds.quantize(Decimal('0.01'), ROUND_UP))} s"


def dollars(amount: Decimal) -> str:
    """To the cent, or to three significant figures under a dollar, so that a small cost never shows as zero."""
    whole, _, fraction = f"{amount:,.{max(2, 2 - amount.adjusted())}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"
