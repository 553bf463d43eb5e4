"""Asking the gate. A reply counts only if it is well formed and repeats the system, model and stage asked about."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fieldkit.client.server import NoAnswerError, Server
from fieldkit.files import wrapping

NO_TOOLS = "[]"  # in place of a file
MAX_TOOL_FILE_BYTES = 10 * 2**20  # the most that the server reads


def ask_gate(server: Server, system: str, model: str, stage: str, tools: Sequence[Path], commit: str) -> dict[str, Any]:
    """The server's answer, in which `allowed` is true or else `reasons` says why not."""
    question = {"system": system, "model": model, "stage": stage}
    first, *more = map(_read_tool_file, tools)
    try:
        reply = server.post_json("gate", question | {"tools": first, "more_tools": more, "commit": commit})
    except RecursionError:
        raise NoAnswerError("A tool file is nested too deeply to send.") from None
    if question.items() <= reply.body.items():
        match reply.status, reply.body:
            case (200, {"allowed": True, "reasons": []}) | (409, {"allowed": False, "reasons": [str(), *_]}):
                return reply.body
    raise reply.unexpected()


def _read_tool_file(path: Path) -> Any:
    if str(path) == NO_TOOLS:
        return []
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_TOOL_FILE_BYTES + 1)
        if len(raw) > MAX_TOOL_FILE_BYTES:
            raise NoAnswerError(f"{path} is over {MAX_TOOL_FILE_BYTES // 2**20} MB, the most that the gate reads.")
        return json.loads(wrapping.unwrapped(raw.decode(json.detect_encoding(raw))))
    except OSError as error:
        raise NoAnswerError(f"{path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        cause = wrapping.advice(error.doc) if isinstance(error, json.JSONDecodeError) else ""
        raise NoAnswerError(f"{path} is not JSON that can be read: {cause or error}.") from None
