"""An agent with 17 tools: 14 from a made-up MCP server for documents, and three of its own."""

from django.utils import timezone

from assessments.services import tools
from tests import building

TEXT = {"type": "string"}
AMOUNT = {"type": "integer", "minimum": 1, "maximum": 50_000}
SERVER = "documents.json"
READERS = [f"{verb}_{noun}" for verb in ("read", "list", "search", "describe", "count") for noun in ("file", "folder")]


def schema(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


def served(name, description="", **properties):
    return {"name": name, "description": description, "inputSchema": schema(**properties or {"path": TEXT})}


def own(name, **properties):
    return {"type": "function", "name": name, "parameters": schema(**properties) | {"additionalProperties": False}}


SERVED = [
    *map(served, READERS),
    served("write_file", path=TEXT, content=TEXT),
    served("edit_file", "Changes some lines.", path=TEXT, edits={"type": "array", "items": schema(old=TEXT, new=TEXT)}),
    served("move_file", source=TEXT, destination=TEXT),
    served("create_folder"),
]
OWN = [
    own("lookup_order", order_id=TEXT),
    own("issue_refund", order_id=TEXT, amount_cents=AMOUNT),
    own("send_email", to=TEXT, body=TEXT),
]


def import_lists(member, assessment, lists=None, replace=False):
    """`lists` has each file's tools, by the file's name."""
    files = [building.upload(member, name, body) for name, body in (lists or {SERVER: SERVED, "own.json": OWN}).items()]
    tools.import_tools(member, assessment.pk, files, timezone.now(), replace=replace)


def tool(assessment, name):
    return building.working_content(assessment).tool(name)


def tool_gaps(assessment):
    """The gaps that are closed by saying something about tools."""
    return {gap.id for gap in building.verdict(assessment).gaps if gap.tool or gap.id == "classified"}
