"""Print the tools that the agent offers its model, with its toolsets and native tools. No model is called."""

import json
from contextlib import suppress

from agent import agent
from pydantic_ai.models.function import FunctionModel


def intercept(messages, info):
    tools = [
        {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters_json_schema}
        for t in info.function_tools
    ]
    print(json.dumps(tools + [vars(t) | {"type": t.kind} for t in info.model_request_parameters.native_tools]))
    raise EOFError


with suppress(EOFError):
    agent.run_sync("Hello", model=FunctionModel(intercept))
