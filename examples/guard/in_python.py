"""The dispatcher inside a Python agent, with no MCP: `python examples/guard/in_python.py`."""

import asyncio
import tempfile
from pathlib import Path

import record

from fieldkit.guard import Dispatcher, Policy, Tool
from fieldkit.guard.approvers import ask_on_terminal

SCHEMA = {
    "type": "object",
    "properties": {"amount_cents": {"type": "integer", "minimum": 1, "maximum": 50_000}},
    "required": ["amount_cents"],
    "additionalProperties": False,
}


def issue_refund(arguments):
    return {"refunded_cents": arguments["amount_cents"]}


async def main(bundle, key):
    tools = [Tool("issue_refund", "Refund the order.", SCHEMA, issue_refund)]
    dispatcher = Dispatcher(Policy.open(bundle, key), tools, approver=ask_on_terminal)
    for amount in (400_000, 2_500):
        result = await dispatcher.call("issue_refund", {"amount_cents": amount})
        print(result.text)


if __name__ == "__main__":
    signed = record.signed_tool("issue_refund", "Refund the order.", SCHEMA, access="gated", effects=["moves_money"])
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(*record.seal(Path(scratch), record.statement([signed]))))
