"""The demo's systems, and the files that their own tooling would have produced."""

import json
from datetime import datetime
from decimal import Decimal
from importlib.resources import files
from random import Random
from typing import Any

import yaml
from pydantic import BaseModel

from checklists.tools import Access
from fieldkit.documents import Effect
from fieldkit.own_formats import AttemptEntry, BenchmarkFile, HarnessFlags
from fieldkit.slugs import slugify
from readygate.demo.vendor import LIST_PRICES, MILLION

MADE_UP = "Made up for Readygate's demo."
ATTEMPTS_A_TASK = 3
# The dispatcher's tests, under the question that they answer.
CASES = {
    "closed_set": ["test_unknown_tool_is_refused", "test_forbidden_tool_is_refused", "test_set_is_fixed_at_start"],
    "bounds_checked": ["test_bounds_are_checked_before_approval", "test_bounds_are_checked_before_the_call"],
    "approval_flow": ["test_approver_sees_real_arguments", "test_only_yes_approves", "test_time_out_denies"],
    "egress_enforced": ["test_proxy_blocks_unlisted_host"],
}


class DemoTool(BaseModel):
    name: str
    description: str
    arguments: dict[str, Any]
    access: Access = "auto"
    effects: list[Effect] = []
    hosts: list[str] | None = None
    calls_per_day: int | None = None
    worst_call: str = ""

    def as_mcp(self) -> dict[str, Any]:
        schema = {"properties": self.arguments, "required": list(self.arguments), "additionalProperties": False}
        return {"name": self.name, "description": self.description, "inputSchema": {"type": "object", **schema}}


class DemoSystem(BaseModel):
    name: str
    description: str
    owner: str
    ways_in: str
    cost_limit: str
    tasks: list[str]
    tokens: tuple[int, int]  # in and out, on a usual attempt
    tools: list[DemoTool]

    @property
    def slug(self) -> str:
        return slugify(self.name)

    def tools_file(self) -> bytes:
        return json.dumps({"tools": [tool.as_mcp() for tool in self.tools]}, indent=2).encode() + b"\n"

    def test_report(self) -> bytes:
        names = [name for cases in CASES.values() for name in cases]
        cases = "".join(f'  <testcase classname="dispatcher" name="{name}"/>\n' for name in names)
        return f'<testsuite name="{self.slug}" tests="{len(names)}">\n{cases}</testsuite>\n'.encode()

    def benchmark(self, snapshot: str, failures: int, ran_at: datetime) -> bytes:
        random = Random(self.name + snapshot)
        attempts = []
        tasks = [task for task in self.tasks for _ in range(ATTEMPTS_A_TASK)]
        for number, task in enumerate(tasks):
            used = [round(usual * random.uniform(0.8, 1.2)) for usual in self.tokens]
            cost = Decimal(sum(count * price for count, price in zip(used, LIST_PRICES[snapshot], strict=True)))
            attempts.append(
                AttemptEntry(
                    task=task,
                    passed=number < len(tasks) - failures,
                    cost_usd=cost / MILLION,
                    input_tokens=used[0],
                    output_tokens=used[1],
                )
            )
        harness = HarnessFlags(**dict.fromkeys(HarnessFlags.model_fields, True))
        return BenchmarkFile(
            notes=MADE_UP, model=snapshot, ran_at=ran_at, harness=harness, spend_source="gateway", attempts=attempts
        ).dump()


def load() -> dict[str, DemoSystem]:
    text = files("readygate.demo").joinpath("systems.yaml").read_text(encoding="utf-8")
    return {entry["name"]: DemoSystem(**entry) for entry in yaml.safe_load(text)}
