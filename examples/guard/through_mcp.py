"""A fooled agent's calls, through `readygate guard`: `python examples/guard/through_mcp.py`."""

import asyncio
import sys
import tempfile
from pathlib import Path

import record
from mcp import Client, StdioServerParameters, types
from shop import shop

READYGATE = Path(sys.executable).with_name("readygate")
SIGNED = {
    "read_ticket": {"effects": ["reads_own"]},
    "issue_refund": {"access": "gated", "effects": ["moves_money"], "bounds": {"amount_cents": {"maximum": 50_000}}},
    "fetch_url": {"effects": ["reaches_network"], "hosts": ["docs.example.com"]},
    "delete_customer": {"access": "gated", "effects": ["deletes"], "withheld": True},
}
CALLS = [
    ("read_ticket", {"ticket": 7}),
    ("issue_refund", {"amount_cents": 400_000}),
    ("fetch_url", {"url": "https://docs.example.com@elsewhere.example/"}),
    ("delete_customer", {"customer": 1}),
    ("issue_refund", {"amount_cents": 2_500}),
]


async def ask(context, question):
    print(f"{question.message}\nType yes to run it: ", end="", flush=True)
    answer = await asyncio.to_thread(sys.stdin.readline)
    return types.ElicitResult(action="accept", content={"approve": answer.strip() == "yes"})


async def main(folder):
    listed = await shop.list_tools()
    tools = [record.signed_tool(tool.name, tool.description, tool.input_schema, **SIGNED[tool.name]) for tool in listed]
    bundle, key = record.seal(folder, record.statement(tools))
    log = folder / "calls.jsonl"
    server = Path(__file__).with_name("shop.py")
    arguments = ["guard", "--record", bundle, "--key", key, "--log", log, "--", sys.executable, server]
    guard = StdioServerParameters(command=str(READYGATE), args=[str(word) for word in arguments])

    async with Client(guard, elicitation_callback=ask) as client:
        print("The agent sees:", ", ".join(tool.name for tool in (await client.list_tools()).tools))
        for name, arguments in CALLS:
            print(f"\n> {name} {arguments}")
            print((await client.call_tool(name, arguments)).content[0].text)
    print(f"\nThe log:\n{log.read_text()}", end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
