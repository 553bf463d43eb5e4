from assessments.models.assessments import Assessment, Assignment, Comment, System
from assessments.models.checklists import Adoption, ChecklistVersion, get_checklist
from assessments.models.gate import GateAnswer, GateException
from assessments.models.results import Build, Result
from assessments.models.revisions import Cause, PinnedSource, Revision, Seal, Signature
from assessments.models.states import STANDING, WORKING, State

__all__ = [
    "STANDING",
    "WORKING",
    "Adoption",
    "Assessment",
    "Assignment",
    "Build",
    "Cause",
    "ChecklistVersion",
    "Comment",
    "GateAnswer",
    "GateException",
    "PinnedSource",
    "Result",
    "Revision",
    "Seal",
    "Signature",
    "State",
    "System",
    "get_checklist",
]
