"""A stand-in for your own agent."""

from pathlib import Path
from typing import Annotated

from agents import Agent, WebSearchTool, function_tool
from pydantic import Field


@function_tool
def issue_refund(cents: Annotated[int, Field(ge=1, le=5000)]) -> str:
    """Refund the customer's order."""
    return f"Refunded {cents} cents."


agent = Agent(
    name="Support",
    model="example-large-2026-09-03",
    instructions=Path(__file__).with_name("prompt.md").read_text(),
    tools=[issue_refund, WebSearchTool()],
    handoffs=[Agent(name="Billing", model="example-large-2026-09-03")],
)
