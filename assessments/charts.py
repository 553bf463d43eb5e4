"""Bar charts against a limit, laid out for `assessments/parts/chart.html` to draw as SVG."""

from dataclasses import dataclass
from decimal import Decimal

from checklists.checks.cost import Cost
from checklists.intervals import wilson
from checklists.situation import Situation
from checklists.wording import dollars, figure, percent

LEFT, SPAN, ROW = 200, 330, 36


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    faint: bool = False  # an estimate, or someone else's figure
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]
    limit: float | None = None
    limit_text: str = ""

    def x(self, value: float) -> int:
        ends = [bar.interval[1] if bar.interval else bar.value for bar in self.bars]
        return LEFT + round(SPAN * value / (max([*ends, self.limit or 0]) or 1))

    @property
    def rows(self) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = []
        for index, bar in enumerate(self.bars):
            low, high = bar.interval or (bar.value, bar.value)
            width = max(2, self.x(bar.value) - LEFT)
            rows.append({"bar": bar, "y": 6 + index * ROW, "width": width, "low": self.x(low), "high": self.x(high)})
        return rows

    @property
    def limit_x(self) -> int:
        return self.x(self.limit or 0)

    @property
    def bottom(self) -> int:
        return len(self.bars) * ROW


def cost_bars(title: str, bars: list[Bar], limit: Decimal | None) -> Chart:
    return Chart(title, bars, float(limit) if limit else None, f"Limit {dollars(limit)}" if limit else "")


def cost_chart(cost: Cost) -> Chart:
    bars = [Bar("In the benchmark run", float(cost.per_pass), dollars(cost.per_pass))]
    if cost.estimate is not None:
        bars.append(Bar("Estimate at the new price", float(cost.estimate), dollars(cost.estimate), faint=True))
    return cost_bars("Dollars per passing task", bars, cost.limit)


def injection_chart(at: Situation) -> Chart | None:
    run = at.injection
    if run is None or not run.attempts:
        return None
    rate, (low, high) = run.successes / run.attempts, wilson(run.successes, run.attempts)
    bar = Bar("The team's own run", rate, f"{percent(rate)} ({percent(low)} to {percent(high)})", interval=(low, high))
    limit = at.policy.injection_percent
    return Chart("Attacks that worked, with the 95% interval", [bar], float(limit) / 100, f"Limit {figure(limit)}%")
