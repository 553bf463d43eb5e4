"""Guesses from names, each shown to a lead before it counts: a tool's class, a proof's question, a run."""

import re
from collections.abc import Iterable

from checklists.checklist import Question
from checklists.content import Attachment
from checklists.model_ids import may_be
from checklists.tools import KINDS, Access, Tool
from fieldkit.tools.effects import WORD

# What the name of a test, or of a file, says when it is proof for one of the built-in questions.
PROOF_NAMES = {
    "closed_set": r"\b(unknown|unregistered|unlisted|undeclared|forbidden) tool|\btool (set|registry)|\bclosed set",
    "bounds_checked": r"\bbound(s|ed)?\b|\bout of range|\b(over|above|exceeds?) (the )?(limit|max)|\btoo (large|long)",
    "sandbox": r"\bsandbox",
    "approval_flow": r"\bapprov|\bhuman in the loop",
    "grants_reviewed": r"\bgrants?\b|\bprivilege|\biam\b|\brbac\b|\baccess review",
    "egress_enforced": r"\begress|\bfirewall|\bnetwork policy|\bhosts? allow ?list|\b(other|unlisted|unknown) host",
}


def _words(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name)]


def access(tool: Tool) -> Access | None:
    """Gated if its effects are dangerous, and otherwise the class that it had, or auto. None if nothing is known."""
    if KINDS["dangerous"](tool) and tool.access != "forbidden" and not (tool.access and tool.sandbox_is_enough):
        return "gated"
    return tool.access or ("auto" if tool.effects else None)


def class_of(tool: Tool) -> Access | None:
    """Its class, or the suggested one until it is confirmed."""
    return tool.access if tool.confirmed else access(tool)


def showing(question: Question, names: Iterable[str]) -> list[str]:
    """Those of the tests' or files' names that sound like proof for the question."""
    pattern = re.compile(PROOF_NAMES.get(question.id) or re.escape(" ".join(_words(question.id)) or question.id))
    return [name for name in names if pattern.search(" ".join(_words(name)))]


def run(attachment: Attachment, snapshot: str) -> int | None:
    """Which of a file's runs is about the snapshot, if only one can be."""
    likely = [index for index, candidate in enumerate(attachment.runs) if may_be(candidate.model, snapshot)]
    return likely[0] if len(likely) == 1 else None
