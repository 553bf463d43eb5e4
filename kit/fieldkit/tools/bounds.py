"""Walking a tool's JSON Schema to find every argument, and whether it is bounded.

A schema is first spread into *shapes*: the alternatives that `anyOf` and `oneOf` allow, each a list of plain schemas
that hold together. An argument is bounded only if it is bounded in every shape. Keywords that can only narrow a value
(`not`, `if`, `contains`) are ignored, so any mistake errs towards unbounded.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from fieldkit.documents import Argument
from fieldkit.tools import limits
from fieldkit.wording import counted

MAX_DEPTH = 64
MAX_STEPS = 20_000
HARDEST_FIRST = ("any", "object", "number", "array", "string", "boolean")
TYPES = frozenset({"object", "number", "array", "string", "boolean", "null"})
# Beside `unevaluatedProperties: false`, each of these can let in keys that `properties` does not list.
ADMIT_KEYS = ("patternProperties", "additionalProperties", "if", "dependentSchemas")

Rows = dict[str, Argument]


class Node(NamedTuple):
    schema: Any
    within: tuple[int, ...]  # the ids of the schemas entered on the way here

    def child(self, schema: object) -> "Node":
        return Node(schema, (*self.within, id(self.schema)))


Shape = list[Node]


class OpaqueSchemaError(Exception):
    """One argument's schema cannot be followed. The message becomes its `Argument.problem`."""


class SchemaTooLargeError(Exception):
    """The whole schema expands past `MAX_STEPS`."""


class SchemaAnalysis:
    def __init__(self, schema: dict[str, Any] | None) -> None:
        self.root = schema
        self.steps = 0
        # Until 2019, whatever stood beside a `$ref` was ignored.
        dialect = (schema or {}).get("$schema")
        self.ref_stands_alone = isinstance(dialect, str) and "draft-0" in dialect

    def arguments(self) -> tuple[Argument, ...]:
        if self.root is None:
            return (_unbounded("", "No schema"),)
        try:
            return tuple(self._visit("", [Node(self.root, ())], optional=False).values())
        except SchemaTooLargeError:
            return (_unbounded("", "The schema is too large to check"),)

    def _count_steps(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise SchemaTooLargeError

    def _visit(self, path: str, nodes: Sequence[Node], *, optional: bool) -> Rows:
        """The arguments at and below `path`, whose value must satisfy all of `nodes`."""
        self._count_steps(1 + len(path) // 100)
        branches: list[Rows | None]
        try:
            branches = [rows for shape in self._all_of(nodes) for rows in self._branches(path, shape)]
        except OpaqueSchemaError as error:
            branches = [_rows(_unbounded(path, str(error)))]
        by_path = defaultdict(list)
        for rows in branches:
            for argument in (rows or {}).values():
                by_path[argument.path].append(argument)
        optional = optional or None in branches
        return {
            # What lies below is left out whenever the value takes a shape that lacks it.
            key: _merge(same, optional=optional or (key != path and len(same) < len(branches)))
            for key, same in by_path.items()
        }

    def _all_of(self, nodes: Sequence[Node]) -> list[Shape]:
        shapes: list[Shape] = [[]]
        for node in nodes:
            shapes = self._combine(shapes, self._shapes(node))
        return shapes

    def _combine(self, firsts: list[Shape], seconds: list[Shape]) -> list[Shape]:
        self._count_steps(len(firsts) * len(seconds) * (1 + max(map(len, firsts + seconds), default=0) // 8))
        return [first + second for first in firsts for second in seconds]

    def _shapes(self, node: Node) -> list[Shape]:
        schema = node.schema
        self._count_steps(1)
        if not isinstance(schema, dict):
            return [] if schema is False else [[]]
        if id(schema) in node.within:
            raise OpaqueSchemaError("Refers to itself")
        if len(node.within) > MAX_DEPTH:
            raise OpaqueSchemaError("Nested too deeply to check")
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            raise OpaqueSchemaError("Has a dynamic reference")
        shapes = [[node]]
        if "$ref" in schema:
            target = self._shapes(node.child(self._resolve(schema["$ref"])))
            if self.ref_stands_alone:
                return target
            shapes = self._combine(shapes, target)
        for member in _list(schema, "allOf"):
            shapes = self._combine(shapes, self._shapes(node.child(member)))
        for keyword in ("anyOf", "oneOf"):
            if members := _list(schema, keyword):
                shapes = self._combine(
                    shapes, [shape for member in members for shape in self._shapes(node.child(member))]
                )
        return shapes

    def _resolve(self, reference: object) -> object:
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise OpaqueSchemaError("Refers to a schema elsewhere")
        self._count_steps(len(reference) // 100)
        anchor, *steps = unquote(reference[1:]).split("/")
        target: Any = None if anchor else self.root
        try:
            for step in steps:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            target = None
        if not isinstance(target, dict | bool):
            raise OpaqueSchemaError("Refers to a schema that is missing")
        return target

    def _branches(self, path: str, shape: Shape) -> Iterator[Rows | None]:
        """The arguments under each type that the shape admits, with None for null."""
        schemas = [node.schema for node in shape]
        self._count_steps(sum(_weight(schema) for schema in schemas))
        types = _types(schemas) if path else {"object"}
        choices = [[schema["const"]] if "const" in schema else _list(schema, "enum") for schema in schemas]
        if values := min(filter(None, choices), key=len, default=None):
            if real := [value for value in values if value is not None]:
                yield _rows(limits.choice(path or "*", real))
            if (None in values and (not types or "null" in types)) or _nullable(schemas):
                yield None
            return
        if not types:
            yield _rows(_unbounded(path, "No type")) | self._properties(path, shape)
        if "number" in types:
            yield _rows(limits.number(path, schemas))
        if "string" in types:
            yield _rows(limits.string(path, schemas))
        if "boolean" in types:
            yield _rows(Argument(path=path, type="boolean", bound="true or false"))
        if "array" in types:
            yield self._array(path, shape)
        if "object" in types:
            unknown = Argument(path=_join_path(path, "*"), type="object", problem="Admits unknown keys")
            yield self._properties(path, shape) | ({} if _closed(schemas) else _rows(unknown))
        if not types or "null" in types or (path and _nullable(schemas)):
            yield None

    def _properties(self, path: str, shape: Shape) -> Rows:
        required = {name for node in shape for name in _list(node.schema, "required") if isinstance(name, str)}
        declared = defaultdict(list)
        for node in shape:
            if isinstance(properties := node.schema.get("properties"), dict):
                for name, schema in properties.items():
                    declared[name].append(node.child(schema))
        rows: Rows = {}
        for name, nodes in declared.items():
            # A name that looks like path syntax is quoted, so that no two arguments share a path.
            step = json.dumps(name, ensure_ascii=False) if re.search(r'^$|[.*"\[\]\\]', name) else name
            rows |= self._visit(_join_path(path, step), nodes, optional=name not in required)
        return rows

    def _array(self, path: str, shape: Shape) -> Rows:
        schemas = [node.schema for node in shape]
        layouts = [(node, *_layout(node.schema)) for node in shape]
        sizes = [len(first) for _, first, rest in layouts if rest is False]
        if (stated := limits.largest_size(schemas, "maxItems")) is not None:
            sizes.append(stated)
        size = min(sizes, default=None)
        if size is None:
            rows = _rows(Argument(path=path, type="array", problem="No maximum size"))
        else:
            rows = _rows(Argument(path=path, type="array", bound=f"up to {counted(size, 'item')}"))
        fewest = max(limits.stated(schemas, "minItems"), default=0)
        placed = max(len(first) for _, first, _ in layouts)
        for index in range(placed if size is None else min(placed, size)):
            nodes = [node.child(first[index] if index < len(first) else rest) for node, first, rest in layouts]
            rows |= self._visit(f"{path}[{index}]", nodes, optional=index >= fewest)
        if size is None or size > placed:
            rows |= self._visit(f"{path}[]", [node.child(rest) for node, _, rest in layouts], optional=False)
        return rows


def _list(schema: dict[str, Any], keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def _weight(schema: dict[str, Any]) -> int:
    """The cost, against `MAX_STEPS`, of reading a schema's own keywords, which `$ref` can repeat many times."""
    listed = sum(len(_list(schema, keyword)) for keyword in ("enum", "required", "type"))
    pattern = schema.get("pattern")
    return listed // 10 + (len(pattern) // 3 if isinstance(pattern, str) else 0)


def _types(schemas: limits.Keywords) -> set[str]:
    """The types that all the schemas admit. Empty if none names one, or they make no sense."""
    named = []
    for schema in schemas:
        written = _list(schema, "type") or [schema.get("type")]
        names = {name[:10].lower().replace("integer", "number") if isinstance(name, str) else "" for name in written}
        if names <= TYPES:
            named.append(names)
    return set.intersection(*named) if named else set()


def _nullable(schemas: limits.Keywords) -> bool:
    return any(schema.get("nullable") is True for schema in schemas)


def _closed(schemas: limits.Keywords) -> bool:
    if any(schema.get("additionalProperties") is False and not schema.get("patternProperties") for schema in schemas):
        return True
    unevaluated = [schema["unevaluatedProperties"] for schema in schemas if "unevaluatedProperties" in schema]
    admits = any(keyword in schema for schema in schemas for keyword in ADMIT_KEYS)
    sealed = bool(unevaluated) and all(rule is False for rule in unevaluated) and not admits
    return sealed or limits.largest_size(schemas, "maxProperties") == 0


def _layout(schema: dict[str, Any]) -> tuple[list[Any], Any]:
    """The schemas of an array's first items, by position, and the schema of the rest."""
    if isinstance(schema.get("items"), list):
        return schema["items"], schema.get("additionalItems", True)
    return _list(schema, "prefixItems"), schema.get("items", True)


def _join_path(path: str, step: str) -> str:
    return f"{path}.{step}" if path else step


def _unbounded(path: str, problem: str) -> Argument:
    return Argument(path=path or "*", type="any", problem=problem, optional=True)


def _rows(argument: Argument) -> Rows:
    return {argument.path: argument}


def _merge(same: list[Argument], *, optional: bool) -> Argument:
    """One row for a path that several shapes share: that of the type hardest to bound, unbounded ones first."""
    optional = optional or any(argument.optional for argument in same)
    if len(same) == 1:
        return same[0] if same[0].optional == optional else same[0].model_copy(update={"optional": optional})
    unbounded = [argument for argument in same if argument.problem]
    numbers = [argument for argument in same if argument.type == "number"]
    worst = min(unbounded or numbers or same, key=lambda argument: HARDEST_FIRST.index(argument.type))
    changes: dict[str, object] = {
        "optional": optional,
        "numeric": bool(numbers) or any(member.numeric for member in same),
    }
    if not unbounded:
        changes["bound"] = " or ".join(dict.fromkeys(argument.bound for argument in same))
    if worst.type == "number":
        lows = [argument.minimum for argument in numbers if argument.minimum is not None]
        highs = [argument.maximum for argument in numbers if argument.maximum is not None]
        changes["minimum"] = min(lows) if len(lows) == len(numbers) else None
        changes["maximum"] = max(highs) if len(highs) == len(numbers) else None
    return worst.model_copy(update=changes)
