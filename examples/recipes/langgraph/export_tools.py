"""Print the tools of every ToolNode in the graph and its subgraphs. Nothing is run."""

import json

from agent import graph
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode

nodes = [node.data for node in graph.get_graph(xray=True).nodes.values() if isinstance(node.data, ToolNode)]
if not nodes:
    raise SystemExit("The graph has no ToolNode. Convert the list that you give to bind_tools instead.")
tools = [convert_to_openai_tool(tool) for node in nodes for tool in node.tools_by_name.values()]
print(json.dumps(list({json.dumps(tool): tool for tool in tools}.values())))  # nodes may share a tool
