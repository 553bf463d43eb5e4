"""Requirement 2: the tools are known."""

from checklists.checklist import Check
from checklists.findings import Finding, judged, missing
from checklists.situation import Situation
from fieldkit.wording import counted, listed


def declared(situation: Situation, check: Check) -> Finding:
    tools, files = situation.content.tools, situation.content.attached("tools")
    if not tools:
        return judged(True, "The agent has no tools.") if situation.tools_known else missing("No tools are declared.")
    paged = situation.holds("paged_inventory")
    if paged and situation.content.answer("all_pages") != "yes":
        reason = "An imported file is only one page of a longer list."
        return judged(False, reason, measured=True, evidence=files, remedy="Import the rest of the tool list")
    reason = f"{counted(len(tools), 'tool')}, each with its own name."
    if left_out := sorted({name for file in files for name in file.tool_names} - {tool.name for tool in tools}):
        reason += f" In an imported file, but left out: {listed(left_out, 20)}."
    measured = not paged and not left_out and all(tool.origin for tool in tools)
    return judged(True, reason, measured=measured, evidence=files)


def classified(situation: Situation, check: Check) -> Finding:
    if not situation.content.tools:
        return missing("No tools are declared.")
    if waiting := [tool.name for tool in situation.content.tools if not tool.confirmed]:
        return missing(f"Not confirmed: {listed(waiting)}.", f"Confirm the class and effects of {listed(waiting, 2)}")
    return judged(True, "Each tool is confirmed.")
