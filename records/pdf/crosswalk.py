"""Where each of the ten requirements supports evidence for an outside standard. "~" marks a loose fit."""

from checklists.checklist import Checklist, Requirement

STANDARDS = ("OWASP LLM 2026", "OWASP Agentic 2026", "NIST AI RMF 1.0", "ISO/IEC 42001", "EU AI Act, article")
CLAUSES = {
    1: ("LLM04", "ASI04", "GOVERN 6.1, MAP 4.1", "A.4.2, A.10.3", "11"),
    2: ("LLM03", "ASI02, ASI04", "MAP 3.3, MAP 4.2", "A.9.4", "~15(5)"),
    3: ("~LLM03", "ASI08, ASI10", "MANAGE 2.4, MANAGE 4.1", "A.6.2.6", "14(4)(e), 26(5)"),
    4: ("LLM03, LLM10", "ASI02", "MAP 4.2", "~A.6.2.2", "~15(4)"),
    5: ("LLM03", "ASI02, ASI09", "MAP 3.5, GOVERN 3.2", "A.9.2", "14(4)(d), 26(2)"),
    6: ("LLM01", "ASI01", "MEASURE 2.7", "A.6.2.4", "15(5)"),
    7: ("LLM03", "ASI03", "~MAP 4.2", "", "~15(5)"),
    8: ("~LLM02", "ASI02", "~MAP 4.2", "", "~15(5)"),
    9: ("LLM04", "~ASI10", "MEASURE 2.1, 2.3, 2.13", "A.6.2.4", "9(6), 9(8)"),
    10: ("LLM06", "ASI02", "~MAP 3.2", "~A.4.5", ""),
}


def rows(checklist: Checklist) -> list[tuple[Requirement, tuple[str, ...]]]:
    return [(requirement, CLAUSES[requirement.number]) for requirement in checklist.requirements]
