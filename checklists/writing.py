"""Writing a checklist as a file that reads back as that checklist."""

from contextlib import suppress

import yaml

from checklists.checklist import Checklist, parse
from checklists.yaml_positions import Place, node_at


def as_text(checklist: Checklist) -> str:
    fields = checklist.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=10**6)


def as_edit_of(text: str, checklist: Checklist) -> str:
    """The file `text`, with its comments and layout, if only its name, version and thresholds need to change.

    Otherwise, or if the edited file would read back as anything else, the checklist is written afresh.
    """
    before = parse(text)
    values: dict[Place, object] = {("name",): checklist.name, ("version",): checklist.version}
    values |= {("policy", name): value for name, value in checklist.policy if value != getattr(before.policy, name)}
    with suppress(yaml.YAMLError, ValueError):
        if parse(edited := with_values(text, values)) == checklist:
            return edited
    return as_text(checklist)


def with_values(text: str, values: dict[Place, object]) -> str:
    """The file with these single values replaced."""
    root = yaml.compose(text, yaml.SafeLoader)
    assert root
    nodes = [(node_at(root, place), value) for place, value in values.items()]
    for node, value in sorted(nodes, key=lambda pair: -pair[0].start_mark.index):
        start = node.start_mark.index
        end = start + len(text[start : node.end_mark.index].rstrip())  # a block scalar includes its last line break
        if isinstance(value, str):
            value = yaml.safe_dump(value, default_style='"', allow_unicode=True, width=10**6).strip()
        text = f"{text[:start]}{value}{text[end:]}"
    return text
