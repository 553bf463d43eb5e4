"""Print the tools in the agent's first request, with its handoffs and hosted tools. The request is never sent."""

import json
from contextlib import suppress

import httpx2
from agent import agent
from agents import OpenAIResponsesModel, RunConfig, Runner
from openai import AsyncOpenAI, BadRequestError


def intercept(request):
    print(json.dumps(json.loads(request.content).get("tools", [])))
    return httpx2.Response(400)


client = AsyncOpenAI(api_key="unused", http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(intercept)))
config = RunConfig(model=OpenAIResponsesModel(agent.model, client), tracing_disabled=True)
with suppress(BadRequestError):
    Runner.run_sync(agent.clone(input_guardrails=[]), "Hello", run_config=config)
