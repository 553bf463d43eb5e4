"""YAML that a person wrote: refusing what is unsafe or ambiguous in it, and finding the line that a value is on."""

import re
from collections.abc import Iterable, Iterator

import yaml

from fieldkit.errors import UserError

MAX_DEPTH = 12
MAX_FAULTS = 30
NO_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")  # control codes and surrogates

Place = tuple[str | int, ...]


class InvalidChecklistError(UserError):
    def __init__(self, faults: Iterable[tuple[int, str]]) -> None:
        self.lines = [f"Line {line}: {fault}" for line, fault in sorted(set(faults))[:MAX_FAULTS]]
        super().__init__(" ".join(self.lines))


def not_yaml(error: Exception) -> InvalidChecklistError:
    mark = getattr(error, "problem_mark", None)
    return InvalidChecklistError(
        [(mark.line + 1 if mark else 1, f"This is not valid YAML: {getattr(error, 'problem', error)}.")]
    )


def composed(text: str) -> yaml.Node:
    depth = 0
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if isinstance(event, yaml.AliasEvent) or depth > MAX_DEPTH:
                raise InvalidChecklistError([(line, "Write it out in full: aliases and deep nesting are not read.")])
            if isinstance(event, yaml.ScalarEvent) and NO_CHARACTER.search(event.value):
                raise InvalidChecklistError([(line, "This holds an escape that is no character.")])
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise not_yaml(error) from None
    if root is None:
        raise InvalidChecklistError([(1, "The file is empty.")])
    if faults := list(_key_faults(root)):
        raise InvalidChecklistError(faults)
    return root


def _key_faults(node: yaml.Node) -> Iterator[tuple[int, str]]:
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                yield key.start_mark.line + 1, f"{key.value} is given twice."
            elif key.tag == "tag:yaml.org,2002:merge":
                yield key.start_mark.line + 1, "Write it out in full: merge keys are not read."
            seen.add(str(key.value))
            yield from _key_faults(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _key_faults(item)


def node_at(node: yaml.Node, place: Place) -> yaml.Node:
    """The node at a place, or the nearest around it."""
    for step in place:
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == step), node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
    return node
