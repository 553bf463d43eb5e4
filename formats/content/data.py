"""JSON: what the readers of feeds share, and the reading of any other document."""

import json
from collections.abc import Iterator
from typing import Any

from formats.content.reading import Content, Form

Record = dict[str, Any]


def records(document: Any) -> list[Record] | None:
    """The objects of a listing: a list, bare or under `data` or `models`. None if the document is no listing."""
    listing = document.get("data", document.get("models")) if isinstance(document, dict) else document
    if isinstance(listing, list) and all(isinstance(record, dict) for record in listing):
        return listing
    return None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each string, number and boolean in `value`, with its dotted path. Null is the same as absent."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, f"{path}.{key}" if path else str(key))
    elif value is not None:
        yield path, value


def read_whole(document: Any) -> Content:
    text = json.dumps(_ordered(document), indent=0, ensure_ascii=False)
    return Content(Form.JSON, text, doubt=trouble(document))


def trouble(document: Any) -> str:
    if not document or records(document) == []:
        return "The JSON document is empty."
    if isinstance(document, dict) and (
        document.get("error") or document.get("errors") or document.keys() <= {"message", "detail", "status", "code"}
    ):
        return "The JSON document is an error message."
    return ""


def _ordered(value: Any) -> Any:
    """Keys and lists of objects in one order. Other lists keep theirs, as they may be the cells of a row."""
    if isinstance(value, dict):
        return {key: _ordered(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        items = [_ordered(item) for item in value]
        return sorted(items, key=repr) if all(isinstance(item, dict) for item in items) else items
    return int(value) if isinstance(value, float) and value.is_integer() else value
