"""Sending evidence or a result to an assessment, and waiting until it counts."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

from fieldkit.client.server import NoAnswerError, Reply, Server
from fieldkit.errors import UserError

BLOCK_BYTES = 2**18
POLL_SECONDS = 0.5
RESULTS = ("benchmark", "injection", "drill")  # recorded even if there is no draft


class NotAttachedError(UserError):
    """The server refused the file."""


@dataclass(frozen=True)
class AttachOutcome:
    summary: str
    ceiling: str
    to_do: str  # what a lead must still say of it
    removed_tools: int = 0
    grades: str = ""  # for a result: its grade, and whether the decision re-opened


def find_assessment(server: Server, system: str, model: str, question: str, *, revise: bool) -> int:
    """The assessment's id. With `revise`, one that is signed gets a new draft."""
    reply = server.call("GET", f"assessments?{urlencode({'system': system, 'model': model}, errors='replace')}")
    match reply.status, reply.body:
        case 200, {"items": []}:
            raise NotAttachedError(f"There is no assessment of {model} for a system with the slug {system}.")
        case 200, {"items": [{"id": int(pk), "working_state": None}]} if revise or question not in RESULTS:
            if not revise:
                raise NotAttachedError(
                    "The assessment has no draft. Add --revise to start one; its decision stays in force."
                )
            if (started := server.call("POST", f"assessments/{pk}/revisions")).status != 200:
                raise _refusal(started)
            return pk
        case 200, {"items": [{"id": int(pk)}]}:
            return pk
        case 403, {"detail": str(detail)} if "scope" in detail:  # this call would take `read` too; the upload will not
            raise NoAnswerError("Attaching needs a token with the write scope.")
    raise reply.unexpected()


def attach_file(server: Server, assessment: int, question: str, path: Path, *, replace: bool) -> AttachOutcome:
    """Stream the file up. A large one is read by the server's worker, which may take as long again as the time-out."""
    address = f"assessments/{assessment}/evidence/{quote(question, safe='', errors='replace')}"
    try:
        with path.open("rb") as file:
            form = _Form(file, path.name)
            reply = server.call("POST", f"{address}?replace={str(replace).lower()}", form.blocks(), form.headers)
    except OSError as error:
        raise NoAnswerError(f"{path}: {error.strerror or 'A pipe cannot be sent; save it to a file first'}.") from None
    match reply.status, reply.body:
        case 201, {"state": "attached", "summary": str(summary), "ceiling": str(ceiling)}:
            body = reply.body
            grades = _what_followed(body.get("results", []), body.get("decision_state"))
            return AttachOutcome(summary, ceiling, body.get("to_do", ""), body.get("removed", 0), grades)
        case 202, {"state": "reading", "id": int(arrival)}:
            return _once_read(server, assessment, arrival, (question, form.digest.hexdigest()))
    raise _refusal(reply)


def _what_followed(results: list[dict[str, Any]], decision_state: str | None) -> str:
    """Each result's grade, and whether the decision is re-opened."""
    said = [
        f"It is {result['grade']}. {result['note']}" if result["grade"] else f"{result['note']} It does not count here."
        for result in results
    ]
    said += [f"It stays set aside: {result['set_aside']}" for result in results if result["set_aside"]]
    if results and decision_state == "reopened":
        said.append("The decision is re-opened, and its gate says no.")
    return " ".join(sentence.strip() for sentence in dict.fromkeys(said))


class _Form:
    """One file as multipart form data, a block at a time."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        boundary, self.file, self.size, self.digest = secrets.token_hex(16), file, file.seek(0, 2), hashlib.sha256()
        named = f"filename*=UTF-8''{quote(name, errors='replace')}"
        self.head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; {named}\r\n\r\n'.encode()
        self.tail = f"\r\n--{boundary}--\r\n".encode()
        self.headers = {
            "Content-Type": f"multipart/form-data; boundary={boundary}",
            "Content-Length": str(len(self.head) + self.size + len(self.tail)),
        }

    def blocks(self) -> Iterator[bytes]:
        yield self.head
        self.file.seek(0)
        while block := self.file.read(BLOCK_BYTES):
            self.digest.update(block)
            yield block
        if self.file.tell() != self.size:
            raise OSError("the file changed while it was being sent")
        yield self.tail


def _once_read(server: Server, assessment: int, arrival: int, wanted: tuple[str, str]) -> AttachOutcome:
    deadline = time.monotonic() + server.timeout
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        reply = server.call("GET", f"assessments/{assessment}/evidence")
        try:
            if attached := _outcome(reply.body, arrival, wanted):
                return _with_grades(server, assessment, wanted[1], attached) if wanted[0] in RESULTS else attached
        except (KeyError, TypeError):
            raise reply.unexpected() from None
    raise NoAnswerError(
        f"After {server.timeout:g} s it is still being read. It will be attached once it has been, if it can."
    )


def _with_grades(server: Server, assessment: int, sha256: str, attached: AttachOutcome) -> AttachOutcome:
    recent = server.call("GET", f"assessments/{assessment}/results").body["items"]
    state = server.call("GET", f"assessments/{assessment}").body["decision_state"]
    return replace(attached, grades=_what_followed([found for found in recent if found["sha256"] == sha256], state))


def _outcome(listing: dict[str, Any], arrival: int, wanted: tuple[str, str]) -> AttachOutcome | None:
    for waiting in listing["waiting"]:
        if waiting["id"] == arrival:
            if waiting["state"] == "reading":
                return None
            raise NotAttachedError(waiting["detail"])
    for attached in listing["attached"]:
        if (attached["question"], attached["sha256"]) == wanted:
            return AttachOutcome(str(attached["summary"]), str(listing["ceiling"]), attached.get("to_do", ""))
    if wanted[0] in RESULTS:  # it was recorded, but no draft cites this file
        return AttachOutcome("recorded as a result", str(listing["ceiling"]), "")
    raise NotAttachedError("It was taken away before it could be attached.")


def _refusal(reply: Reply) -> Exception:
    match reply.body:
        case {"error": "refused" | "held_back" | "not_found", "detail": str(detail)}:
            return NotAttachedError(detail)
    return reply.unexpected()
