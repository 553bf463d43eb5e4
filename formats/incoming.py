"""A file on its way to being recognised, as every reader sees it."""

import json
import os
import re
from functools import cached_property
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from formats.documents import Refused, storable

MB = 1024 * 1024
HEAD_BYTES = 64 * 1024
UNMARKED_JSON_BYTES = 16 * MB
JSON_BYTES = 64 * MB
FAULTS_SHOWN = 5
OPENS_AS_JSON = re.compile(r'(\[\s*)?\{\s*"')
PLAINER = {"model_type": "Input should be an object", "extra_forbidden": "The format has no such field"}

Model = TypeVar("Model", bound=BaseModel)


class Incoming:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.name = name
        file.seek(0, os.SEEK_END)
        self.size = file.tell()
        start = self.rewound().read(HEAD_BYTES)
        self.head = start.decode(json.detect_encoding(start), "replace").lstrip()

    def rewound(self) -> BinaryIO:
        self._file.seek(0)
        return self._file

    def json(self, mark: str) -> Any:
        """The file as JSON, parsed once for all readers, or None if it is something else.

        `mark` is text that the caller's format has near its start. It tells a large or damaged file of that format,
        which is read or refused, from an unknown one, which is left alone.
        """
        named = self.name.lower().endswith(".json")
        opens = bool(OPENS_AS_JSON.match(self.head))
        marked = opens and mark in self.head
        if not (named or opens) or (self.size > UNMARKED_JSON_BYTES and not marked):
            return None
        if self.size > JSON_BYTES:
            raise Refused(f"It is over {JSON_BYTES // MB} MB, the most JSON that is read. Zip it to keep it unread.")
        document, fault = self._parsed
        several_documents = isinstance(fault, json.JSONDecodeError) and fault.msg == "Extra data"
        if fault and (named or (marked and not several_documents)):
            raise Refused(_describe(fault))
        return document

    @cached_property
    def _parsed(self) -> tuple[Any, Exception | None]:
        try:
            return json.loads(self.rewound().read()), None
        except (ValueError, RecursionError) as fault:
            return None, fault


def _describe(fault: Exception) -> str:
    match fault:
        case json.JSONDecodeError():
            cut_short = not fault.doc[fault.pos :].strip() or fault.msg.startswith("Unterminated")
            cause = "it seems to be cut short" if cut_short else fault.msg.removesuffix(" at")
            return f"The JSON breaks at line {fault.lineno}, column {fault.colno}: {cause}."
        case UnicodeDecodeError():
            return f"The JSON is not UTF-8 at byte {fault.start:,}. Save it as UTF-8."
        case RecursionError():
            return "The JSON is nested too deeply to read."
    return "The JSON holds a number too long to read."


def validated(model: type[Model], data: object) -> Model:
    """`data` as `model`, or a refusal that names the fields at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = []
        for fault in error.errors(include_url=False, include_input=False)[:FAULTS_SHOWN]:
            field = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in fault["loc"])
            cause = PLAINER.get(fault["type"], fault["msg"])
            faults.append(f"{field.lstrip('.') or 'The file'}: {cause.removeprefix('Value error, ')}.")
        if error.error_count() > FAULTS_SHOWN:
            faults.append(f"And {error.error_count() - FAULTS_SHOWN:,} more.")
        raise Refused(storable(" ".join(faults))) from None
