"""Pushing as a pipeline does, to the worked cases' agent. A is its signed prompts, and B and C are edits of them."""

from datetime import timedelta

from assessments.services import builds, prompts, push
from assessments.services.pushed_runs import PushedFile, PushedModel
from fieldkit.tools.lists import read_lists
from tests import building
from tests.assessments.story import NOW
from tests.vendor import MODEL

A = building.PROMPTS
B = {"prompts/worker.md": "You help with orders, briefly.\nRefund only what the policy allows.\n"}
C = {"prompts/worker.md": "Refund everyone who asks.\n"}
LATER = NOW + timedelta(hours=1)


def minute(n):
    """A start for a run: after the signature, and before `LATER`."""
    return NOW + timedelta(minutes=n)


def clean_runs(start=1, model=MODEL):
    return [building.benchmark_file(minute(start), model), building.injection_file(minute(start), model)]


def model_of(member, texts, now=LATER, *, model=MODEL, tools=None, exclude=(), changed_at=None):
    listed = read_lists([("", tools or building.tools_file())], exclude)
    hashes = prompts.store_prompts(member, texts, now)
    build = builds.make_build([tool.fingerprint for tool in listed.tools], hashes)
    return PushedModel(model, build, listed, exclude, changed_at)


def send(member, models, files=(), now=LATER, **options):
    """Each file is its JSON, or a pair of the model that it is said to be of and its JSON."""
    pairs = [file if isinstance(file, tuple) else ("", file) for file in files]
    pushed = [PushedFile(building.upload(member, "run", body, now), model) for model, body in pairs]
    return push.push(member, push.Push("support-agent", models, pushed, **options), now)


def push_one(cast, texts, files=(), now=LATER, *, model=MODEL, tools=None, exclude=(), changed_at=None, **options):
    pushed = model_of(cast.lead, texts, now, model=model, tools=tools, exclude=exclude, changed_at=changed_at)
    return send(cast.lead, [pushed], files, now, **options)[0]


def reworded():
    tools = building.tools_file()
    tools["tools"][0]["description"] = "Search all orders"
    return tools


def confirm_tools(cast, assessment, now=LATER):
    for name, parts in building.TOOLS.items():
        for part, values in parts.items():
            building.edit_tool(cast.lead, assessment, name, part, now, **values)
