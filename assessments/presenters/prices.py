"""A model's prices over time, laid out for a page to draw as SVG."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from fieldkit.wording import day, dollars
from watches.models import Source

MAX_VERSIONS = 30
CHARTED = ("output", "input")


@dataclass(frozen=True)
class Prices:
    since: datetime
    by_name: dict[str, Decimal]


@dataclass(frozen=True)
class PriceHistory:
    source: Source
    steps: list[Prices]  # oldest first
    until: datetime

    @property
    def names(self) -> list[str]:
        """Of the prices that are drawn."""
        return [name for name in CHARTED if any(name in step.by_name for step in self.steps)]

    @property
    def highest(self) -> Decimal:
        return max(step.by_name.get(name, Decimal()) for step in self.steps for name in CHARTED)

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each price's name and its path, in a box of 100 by 100. The last tenth is kept for the present price."""
        first = self.steps[0].since
        span = self.until - first
        xs = [round(90 * ((step.since - first) / span), 1) if span else 0 for step in self.steps]
        lines = []
        for name in self.names:
            path, is_drawing = "", False
            for step, start, end in zip(self.steps, xs, [*xs[1:], 100], strict=True):
                if name in step.by_name:
                    y = 100 - 100 * step.by_name[name] / (self.highest or 1)
                    path += f"{'L' if is_drawing else 'M'}{start} {y:.1f}H{end}"
                is_drawing = name in step.by_name
            lines.append((name, path))
        return lines

    @property
    def rows(self) -> list[tuple[datetime, list[str]]]:
        """Newest first, with a cell for each of `names`."""
        return [
            (step.since, [dollars(step.by_name[name]) if name in step.by_name else "Not given" for name in self.names])
            for step in reversed(self.steps)
        ]

    @property
    def summary(self) -> str:
        since, cells = self.rows[0]
        prices = ", ".join(f"{name} {cell}" for name, cell in zip(self.names, cells, strict=True))
        return f"Per million tokens since {day(since)}: {prices}."


def price_history(source: Source, now: datetime) -> PriceHistory | None:
    """None if the source has never given an input or output price."""
    steps: list[Prices] = []
    for version in reversed(source.versions.order_by("-number")[:MAX_VERSIONS]):
        prices = {name: price for name, price in version.facts.prices.items() if name in CHARTED}
        if prices != (steps[-1].by_name if steps else {}):
            steps.append(Prices(version.seen_at, prices))
    return PriceHistory(source, steps, max(now, steps[-1].since)) if steps else None
