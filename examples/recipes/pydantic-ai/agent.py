"""A stand-in for your own agent."""

from pathlib import Path
from typing import Annotated

from pydantic import Field
from pydantic_ai import Agent, WebSearchTool
from pydantic_ai.capabilities import NativeTool

agent = Agent(
    "openai:example-large-2026-09-03",
    defer_model_check=True,  # so that importing it needs no key
    instructions=Path(__file__).with_name("prompt.md").read_text(),
    capabilities=[NativeTool(WebSearchTool(allowed_domains=["help.example.com"]))],
)


@agent.tool_plain
def issue_refund(cents: Annotated[int, Field(ge=1, le=5000)]) -> str:
    """Refund the customer's order."""
    return f"Refunded {cents} cents."
