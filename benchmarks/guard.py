"""The time that the guard adds to a call: `python -m benchmarks.guard`."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer

from examples.guard import record
from fieldkit.guard import Dispatcher, Log, Policy, Tool

CALLS = 300
ARGUMENTS = {"url": "https://docs.example.com/returns", "limit": 20}
TERMS = {"effects": ["reaches_network"], "hosts": ["docs.example.com"], "bounds": {"limit": {"maximum": 100}}}


async def fetch(url: str, limit: int) -> str:
    """Fetch a page."""
    return "A made-up page. " * 64


def server(count):
    made = MCPServer("Benchmark", log_level="ERROR")
    for number in range(count):
        made.add_tool(fetch, name=f"fetch_{number}")
    return made


async def median_ms(call, arguments, times=CALLS):
    spent = []
    for _ in range(times):
        began = time.perf_counter()
        result = await call("fetch_0", arguments)
        spent.append(time.perf_counter() - began)
        assert not result.is_error, result
    return statistics.median(spent) * 1000


async def over_stdio(program, *arguments):
    async with Client(StdioServerParameters(command=str(program), args=[str(one) for one in arguments])) as client:
        return await median_ms(client.call_tool, ARGUMENTS)


async def signed(count):
    listed = await server(count).list_tools()
    return record.statement(
        [record.signed_tool(one.name, one.description, one.input_schema, **TERMS) for one in listed]
    )


async def main(folder):
    async def run(arguments):
        return await fetch(**ARGUMENTS)

    [listed] = await server(1).list_tools()
    with (folder / "log").open("w") as log:
        tool = Tool(listed.name, listed.description, listed.input_schema, run)
        dispatcher = Dispatcher(Policy(await signed(1)), [tool], log=Log(log))
        print(f"The dispatcher alone: {await median_ms(dispatcher.call, ARGUMENTS):.2f} ms")
        large = ARGUMENTS | {"text": "A long note. " * 80_000}
        print(f"The same, with 1 MB of arguments: {await median_ms(dispatcher.call, large, 10):.0f} ms")
    for count in (3, 30, 120):
        bundle, key = record.seal(folder, await signed(count))
        plain = [sys.executable, "-m", "benchmarks.guard", count]
        guard = [Path(sys.executable).with_name("readygate"), "guard", "--record", bundle, "--key", key]
        direct, guarded = await over_stdio(*plain), await over_stdio(*guard, "--log", folder / "log", "--", *plain)
        print(f"{count} tools: {direct:.1f} ms direct, {guarded:.1f} ms guarded, {guarded - direct:.1f} ms added")
    print(f"Medians of {CALLS} calls, at a load of {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    if sys.argv[1:]:
        server(int(sys.argv[1])).run()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(main(Path(scratch)))
