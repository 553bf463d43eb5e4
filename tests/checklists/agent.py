"""The agent of the worked cases as plain content, with no database. As made, everything passes."""

import hashlib
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from checklists.checklist import default_text, parse
from checklists.content import Answer, Attachment, Content, Pin, Waiver
from checklists.rule import evaluate
from checklists.situation import Situation
from checklists.tools import Tool
from fieldkit import own_formats
from fieldkit.documents import Benchmark, Drill, Injection, TestCounts
from fieldkit.source_facts import SourceFacts
from fieldkit.tools.definitions import define
from tests.building import ANSWERS, PROVEN, TOOLS, benchmark_file, drill_file, injection_file, tools_file
from tests.vendor import MODEL

CHECKLIST = parse(default_text())
NOW = datetime(2026, 10, 15, 12, tzinfo=UTC)
TODAY = NOW.date()
YESTERDAY = NOW - timedelta(1)
PRICES = {"input": Decimal(10), "output": Decimal(50)}
LEAD = 1


def reading(body):
    kind = body["format"].removeprefix("readygate-").removesuffix("/1")
    return own_formats.FILES[kind].model_validate(body).reading()


def attachment(slot, body=None, **fields):
    """`body` is a file in one of Readygate's own formats, or None for one that is not read."""
    match body and reading(body):
        case Drill() as drill:
            fields["drill"] = drill
        case Benchmark(runs=runs):
            fields["benchmarks"] = runs
        case Injection(runs=runs):
            fields["injections"] = runs
    sha256 = hashlib.sha256(repr([slot, body, fields]).encode()).hexdigest()
    return Attachment(**{"evidence": 1, "name": slot, "sha256": sha256, "slot": slot, "by": [LEAD]} | fields)


def counts(passes, failures=0):
    return TestCounts(passes=passes, failures=failures)


class Agent:
    def __init__(self, model=MODEL):
        self.content = Content(model=model)
        for number, (kind, requirements) in enumerate(CHECKLIST.stale_when.items()):
            self.content.pins[kind] = Pin(
                **dict.fromkeys(["source", "version"], number),
                **dict.fromkeys(["name", "content_sha256", "raw_sha256"], kind),
                number=1,
                url="https://vendor.example/",
                requirements=requirements,
                by=LEAD,
            )
        self.facts("pricing", prices=PRICES)
        for definition in reading(tools_file()).tools:
            said = {name: value for part in TOOLS[definition.name].values() for name, value in part.items()}
            self.content.tools.append(Tool(definition=definition, origin=1, **said))
        self.answer(**ANSWERS)
        self.content.attachments = [attachment(slot) for slot in ("tools", *PROVEN)]
        self.drill().benchmark().injection()

    def answer(self, **answers):
        for question, value in answers.items():
            self.content.answers.pop(question, None)
            if value:
                self.content.answers[question] = Answer(value=value, by=LEAD)
        return self

    def facts(self, kind, **facts):
        self.content.pins[kind].facts = SourceFacts(**facts)
        return self

    def tool(self, name, **fields):
        for field, value in fields.items():
            setattr(self.content.tool(name), field, value)
        return self

    def refund_takes(self, schema, required=True):
        """Give `issue_refund` one argument, `amount`."""
        whole = {"type": "object", "properties": {"amount": schema}, "additionalProperties": False}
        definition = define("issue_refund", "", whole | {"required": ["amount"] if required else []})
        return self.tool("issue_refund", definition=definition)

    def without(self, *slots):
        self.content.attachments = [held for held in self.content.attachments if held.slot not in slots]
        return self

    def add(self, slot, body=None, **fields):
        self.content.attachments.append(attachment(slot, body, **fields))
        return self

    def replace(self, slot, body=None, **fields):
        return self.without(slot).add(slot, body, **fields)

    def drill(self, ran_at=YESTERDAY, **file):
        return self.replace("drill", drill_file(ran_at, **file))

    def benchmark(self, ran_at=YESTERDAY, **file):
        return self.replace("benchmark", benchmark_file(ran_at, **file), prices=PRICES)

    def injection(self, ran_at=YESTERDAY, **file):
        return self.replace("injection", injection_file(ran_at, **file))

    def run_says(self, slot, **fields):
        """Change the reading, as a file in another format might have it."""
        runs = self.content.attached(slot)[-1].runs
        runs[0] = runs[0].model_copy(update=fields)
        return self

    def waive(self, result_id, expires=TODAY + timedelta(30)):
        requirement = self.result(result_id).requirement
        self.content.waivers[result_id] = Waiver(requirement=requirement, reason="Planned", expires=expires, by=LEAD)
        return self

    def at(self, now=NOW, **world):
        return Situation(CHECKLIST, self.content, now, **world)

    def verdict(self, now=NOW, **world):
        return evaluate(self.at(now, **world))

    def result(self, result_id, now=NOW, **world):
        return self.verdict(now, **world).result(result_id)

    def status(self, result_id, now=NOW, **world):
        return self.result(result_id, now, **world).status
