"""The OpenAPI document laid out for a page, which then needs no script and nothing from another host."""

import json
from dataclasses import dataclass
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

Node = dict[str, Any]
LIMITS = {"maxLength": "up to {:,} characters", "maxItems": "up to {:,}", "maximum": "at most {:,}"}


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    shape: str  # the named shape that its type refers to, if any
    required: bool
    description: SafeString


def outline(document: Node) -> Node:
    shapes = document["components"]["schemas"]
    operations = [
        _operation(method, path, operation, shapes)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    wanted = ["Error", *(shape for one in operations for _, shape, _ in one["responses"])]
    returned: dict[str, list[Field]] = {}
    for name in wanted:  # which grows, as one shape refers to another
        if name and name not in returned:
            returned[name] = _fields(shapes[name], shapes)
            wanted += [field.shape for field in returned[name]]
    return {
        "about": _prose(document["info"]["description"]),
        "operations": operations,
        "shapes": sorted(returned.items()),
    }


def _operation(method: str, path: str, operation: Node, shapes: Node) -> Node:
    fields = [
        _field(one["name"], one["schema"], one["required"], shapes)
        for one in operation["parameters"]
        if one["in"] == "query"
    ]
    media_type, body = _content(operation.get("requestBody", {}))
    responses = []
    for status, response in sorted(operation["responses"].items()):
        kind, schema = _content(response)
        if _named(schema) != "Error":
            responses.append((status, _named(schema), kind))
    return {
        "id": operation["operationId"],
        "group": operation["tags"][0],
        "summary": operation["summary"],
        "method": method.upper(),
        "path": path,
        "scopes": operation["x-scopes"],
        "description": _prose(operation["description"]),
        "query": fields,
        "media_type": media_type,
        "body": _fields(shapes.get(_named(body), body), shapes),
        "responses": responses,
    }


def _content(message: Node) -> tuple[str, Node]:
    return next(((kind, one.get("schema", {})) for kind, one in message.get("content", {}).items()), ("", {}))


def _named(schema: Node) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _fields(schema: Node, shapes: Node) -> list[Field]:
    required = schema.get("required", [])
    return [_field(name, one, name in required, shapes) for name, one in schema.get("properties", {}).items()]


def _field(name: str, schema: Node, required: bool, shapes: Node) -> Field:
    words, shape = _type(schema, shapes)
    default = f"; default {json.dumps(schema['default'])}" if schema.get("default") else ""
    return Field(name, words + default, shape, required, _prose(schema.get("description", "")))


def _type(schema: Node, shapes: Node) -> tuple[str, str]:
    """The type in words, and the shape that ends them, if one does."""
    if name := _named(schema):
        return _type(shapes[name], shapes) if "enum" in shapes[name] else ("", name)
    if "anyOf" in schema:
        return " or ".join(_type(one, shapes)[0] for one in schema["anyOf"]), ""
    if "enum" in schema or "const" in schema:
        return ", ".join(map(json.dumps, schema.get("enum") or [schema["const"]])), ""
    limits = "".join(f", {words.format(schema[limit])}" for limit, words in LIMITS.items() if limit in schema)
    if schema.get("type") == "array":
        words, shape = _type(schema["items"], shapes)
        return f"list of {words}{limits}", shape
    kind = schema.get("format") or schema.get("type", "any JSON")
    return f"{kind}{limits}", ""


def _prose(text: str) -> SafeString:
    """Text with its `quoted` parts as code."""
    parts = text.split("`")
    return mark_safe("".join(format_html("<code>{}</code>", p) if n % 2 else escape(p) for n, p in enumerate(parts)))
