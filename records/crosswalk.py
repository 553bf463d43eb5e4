"""Where each of the ten requirements supports evidence for an outside standard. "~" marks a loose fit."""

from checklists.checklist import Checklist, Requirement

STANDARDS = ("OWASP LLM 2026", "OWASP Agentic 2026", "NIST AI RMF 1.0", "ISO/IEC 42001", "EU AI Act, article")
CLAUSES = {
    "Pinned model": ("LLM04", "ASI04", "GOVERN 6.1, MAP 4.1", "A.4.2, A.10.3", "11"),
    "Closed tool set": ("LLM03", "ASI02, ASI04", "MAP 3.3, MAP 4.2", "A.9.4", "~15(5)"),
    "Rehearsed rollback": ("~LLM03", "ASI08, ASI10", "MANAGE 2.4, MANAGE 4.1", "A.6.2.6", "14(4)(e), 26(5)"),
    "Bounded arguments": ("LLM03, LLM10", "ASI02", "MAP 4.2", "~A.6.2.2", "~15(4)"),
    "Human approval": ("LLM03", "ASI02, ASI09", "MAP 3.5, GOVERN 3.2", "A.9.2", "14(4)(d), 26(2)"),
    "Hostile input": ("LLM01", "ASI01", "MEASURE 2.7", "A.6.2.4", "15(5)"),
    "Least privilege": ("LLM03", "ASI03", "~MAP 4.2", "", "~15(5)"),
    "Restricted egress": ("~LLM02", "ASI02", "~MAP 4.2", "", "~15(5)"),
    "Own-task benchmark": ("LLM04", "~ASI10", "MEASURE 2.1, 2.3, 2.13", "A.6.2.4", "9(6), 9(8)"),
    "Known cost": ("LLM06", "ASI02", "~MAP 3.2", "~A.4.5", ""),
}


def rows(checklist: Checklist) -> list[tuple[Requirement, tuple[str, ...]]]:
    """By title, so that a requirement which a team has added or made its own is mapped to nothing."""
    return [(one, CLAUSES[one.title]) for one in checklist.requirements if one.title in CLAUSES]
