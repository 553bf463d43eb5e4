"""The comparison that is shown before tools are imported again."""

from typing import Any

from assessments.services import tools
from checklists.content import Content
from evidence.models import Evidence


def reimport_context(content: Content, files: list[Evidence]) -> dict[str, Any]:
    """What importing the files would change in a draft's tools."""
    comparison = tools.compare(content, files)
    incoming = tools.definitions(files)
    current = {tool.name: tool for tool in content.tools}
    # A file that repeats some of an earlier file's tools is its new version, so the tools that it lacks are gone.
    # That does not follow for one page of a longer list.
    replaced = set()
    if any(getattr(file.reading, "complete", False) for file in files):
        replaced = {current[name].origin for name in comparison.changed + comparison.same} - {None}
    return {
        "files": files,
        "comparison": comparison,
        "changed": [(current[name].definition, incoming[name][0]) for name in comparison.changed],
        "gone": [name for name in comparison.absent if current[name].origin in replaced],
        "elsewhere": [name for name in comparison.absent if current[name].origin not in replaced],
    }
