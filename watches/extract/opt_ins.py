"""Rates that a team must opt into, which count only if the lead ticks them. Any other rate is standard."""

import re
from collections.abc import Collection

LABELS = {
    "batch": "Batch",
    "flex": "Flex",
    "priority": "Priority, fast modes and provisioned throughput",
    "regions": "Regions and data residency",
    "compliance": "Compliance tiers, such as FedRAMP",
}
# How a page's headings and labels name each.
PHRASES = {
    "batch": "batch(?:es)?",
    "flex": "flex",
    "priority": "priority|fast mode|ultrafast|provisioned",
    "regions": "regional|residency|data zone",
    "compliance": "fedramp|govcloud|hipaa|compliance",
}
# A feed's fields have these words too, which on a page may mean anything.
FIELD_WORDS = {"flex": "balanced", "priority": "fast", "regions": "regions?|eu"}
IN_LABEL = {name: re.compile(rf"\b(?:{phrase})\b", re.IGNORECASE) for name, phrase in PHRASES.items()}
IN_FIELD = {name: re.compile(rf"\b(?:{phrase}|{FIELD_WORDS.get(name, phrase)})\b") for name, phrase in PHRASES.items()}
STANDARD = re.compile(r"\b(?:standard|on.demand|default|global|real.?time)\b", re.IGNORECASE)
# A label with one of these may cover the standard rate too: "Online and batch", "Non-batch", "Batch available".
MIXED = re.compile(r"&|\b(?:and|or|vs|non?|not|without|except|[ie][nx]cl\w*|available|support\w*)\b", re.IGNORECASE)
SECOND_SUBJECT = re.compile(r"[;|]|, and|\b(?:but|while|whereas|than|all|every|other|too|also)\b", re.IGNORECASE)
QUOTED_NAME = re.compile("“[^“”]*”")
FIELD_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


def join(ticked: Collection[str]) -> str:
    """The value for `SourceScope.opt_ins`, which is the same in whatever order they were ticked."""
    return ",".join(name for name in LABELS if name in ticked)


def split(opt_ins: str) -> set[str]:
    return LABELS.keys() & opt_ins.split(",")


def field_words(path: str) -> str:
    """`pricing.inputCost` as "pricing input cost"."""
    return " ".join(FIELD_WORD.findall(path)).lower()


def of_field(path: str) -> set[str]:
    """What a team must opt into to pay the rate in a feed's field, such as `input_cost_per_token_flex`."""
    words = field_words(QUOTED_NAME.sub("", path))
    return set() if "non " in words else {name for name, pattern in IN_FIELD.items() if pattern.search(words)}


def of_label(label: str) -> set[str]:
    """What a team must opt into to pay the rates under a page's heading or label."""
    if STANDARD.search(label) or MIXED.search(label):
        return set()
    return {name for name, pattern in IN_LABEL.items() if pattern.search(label)}


def of_sentence(sentence: str) -> set[str]:
    """The opt-ins that a sentence is about. Unlike a label, it may have an "and": "Batch halves input and output"."""
    first, *rest = sentence.split()[:3] or [""]
    is_its_subject = of_label(first) and not (STANDARD.search(sentence) or SECOND_SUBJECT.search(sentence))
    return of_label(" ".join([first, *rest]) if is_its_subject else sentence)
