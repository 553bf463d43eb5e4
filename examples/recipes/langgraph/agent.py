"""A stand-in for your own agent."""

from pathlib import Path
from typing import Annotated

from langchain.chat_models import init_chat_model
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import Field

PROMPT = Path(__file__).with_name("prompt.md").read_text()


@tool
def issue_refund(cents: Annotated[int, Field(ge=1, le=5000)]) -> str:
    """Refund the customer's order."""
    return f"Refunded {cents} cents."


def call_model(state: MessagesState):
    model = init_chat_model("openai:example-large-2026-09-03").bind_tools([issue_refund])
    return {"messages": [model.invoke([("system", PROMPT), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", call_model)
builder.add_node("tools", ToolNode([issue_refund]))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
worker = builder.compile()

router = StateGraph(MessagesState)
router.add_sequence([("first_line", worker), ("second_line", worker)])
router.add_edge(START, "first_line")
graph = router.compile()
