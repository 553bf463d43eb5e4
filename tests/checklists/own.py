"""Checklists that a team might write, and the ways in which YAML can spell them."""

import json

import yaml
from hypothesis import strategies as st

from checklists.checklist import built_in_text
from checklists.situation import CONDITIONS

TYPES = ("yes_no", "line", "text", "count", "money", "percent", "choice", "choices")
# Ids and keys that mean something to Django's forms and templates, to YAML, or to a later built-in version.
IDS = ("dpa", "errors", "items", "media", "questions", "prompts", "no", "null", "changes_files", "no_prompts")
KEYS = ("eu", "items", "none", "yes", "1", "a b", "é")
AWKWARD = (
    "yes",
    "1.0",
    "~",
    "a: b",
    "# c",
    "- d",
    "{tool}",
    "{0}",
    "<b>&",
    "'\"\\",
    " x ",
    "a\nb\n",
    "a\u2028b",
    "承認",
)

words = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), min_size=1)
plain_words = st.sampled_from(AWKWARD[:-2])  # no font needs to be found for these


def with_own(questions=(), checks=(), *, number=1, built_in=2, **top):
    """The built-in checklist as a dict, with these questions and checks under one requirement."""
    fields = yaml.load(built_in_text(built_in), yaml.CSafeLoader) | top
    fields["requirements"][number - 1]["questions"] += questions
    fields["requirements"][number - 1]["checks"] += checks
    return fields


def spelt(fields, style="json"):
    """As JSON, or as YAML with every value in one scalar style: `>` gives `name: >-`."""
    if style == "json":
        return json.dumps(fields, ensure_ascii=False).replace("\u2028", "\\u2028")
    root = yaml.representer.SafeRepresenter(sort_keys=False).represent_data(fields)
    mappings = [root, next(value for key, value in root.value if key.value == "policy")]
    for _, value in (pair for mapping in mappings for pair in mapping.value):
        if isinstance(value, yaml.ScalarNode):
            value.style = style
    return yaml.serialize(root, Dumper=yaml.CSafeDumper)


@st.composite
def own_checklists(draw, words=words, ids=IDS):
    built_in, number = draw(st.sampled_from([2, 1])), draw(st.integers(1, 10))
    free = [name for name in ids if f"id: {name}" not in built_in_text(built_in).replace(f"id: {name}_", "")]
    questions, checks = [], []
    for name in draw(st.lists(st.sampled_from(free), min_size=1, max_size=4, unique=True)):
        question = {"id": name, "type": draw(st.sampled_from(("yes_no", *TYPES))), "text": draw(words)}
        question["when"] = draw(st.just("") | st.sampled_from(list(CONDITIONS)))
        if question["type"].startswith("choice"):
            question["options"] = draw(st.dictionaries(st.sampled_from(KEYS), words, min_size=1, max_size=3))
        question["proof"] = question["type"] == "yes_no" and not draw(st.booleans())
        test = "proven" if question["proof"] else "yes" if question["type"] == "yes_no" else "stated"
        questions.append(question)
        check = {"id": name, "test": test, "questions": [name], "when": question["when"]}
        checks.append(check | {"title": draw(words), "remedy": draw(words)})
    fields = with_own(questions, checks, number=number, built_in=built_in, name=draw(words), version=1000)
    fields["policy"]["injection_percent"] = draw(st.sampled_from([10, 0.125, "1e1", 33.333333]))
    fields["not_assessed"] += draw(st.lists(words, max_size=1))
    return fields
