"""What a team has already said in its other assessments, so that it is not asked again."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from assessments.models import Assessment
from assessments.services.pins import lock_current_pins
from checklists.checklist import Checklist
from checklists.content import Content

MAX_ASSESSMENTS_READ = 5  # the most recently changed; each started from those before it


@dataclass(frozen=True)
class Suggestion:
    """A value for a form to start with. It is an answer only once a lead saves it."""

    value: str
    origin: str


def _latest_contents(assessments: QuerySet[Assessment]) -> list[tuple[str, Content]]:
    """Each one's system's name and latest content, newest first, in one query."""
    rows = assessments.order_by("-updated_at", "-pk").values_list(
        "system__name", Coalesce("working__content_json", "decision__content_json")
    )
    return [(system, Content.model_validate_json(text)) for system, text in rows[:MAX_ASSESSMENTS_READ]]


def take_from_same_model(team_id: int, content: Content, checklist: Checklist) -> list[str]:
    """Add the pins, outside claims and answers about the vendor that the team has for this model.

    Each part keeps its author, who therefore cannot approve. Returns the names of the systems that gave any.
    """
    others = _latest_contents(Assessment.objects.filter(team=team_id, model=content.model))
    current = lock_current_pins([pin for _, other in others for pin in other.pins.values()])
    givers = []
    for system, other in others:
        before = len(content.pins), len(content.answers), len(content.claims)
        for key, pin in other.pins.items():
            if key not in content.pins and pin.source in current:
                requirements = list(checklist.stale_when.get(key, pin.requirements))
                content.pins[key] = current[pin.source].model_copy(update={"requirements": requirements, "by": pin.by})
        # What was said of a source that has changed since must be said, or confirmed, again.
        is_current = all(
            pin.source in current and current[pin.source].version == pin.version for pin in other.pins.values()
        )
        if is_current and 1 not in other.stale and other.snapshot == content.snapshot:
            content.claims = content.claims or other.claims
            for question in checklist.questions.values():
                if question.about_vendor and question.id in other.answers:
                    content.answers.setdefault(question.id, other.answers[question.id])
        if before != (len(content.pins), len(content.answers), len(content.claims)):
            givers.append(system)
    return givers


def last_answers(assessment: Assessment, checklist: Checklist) -> dict[str, Suggestion]:
    """By question, the team's latest answer for another assessment, where the checklist offers it again."""
    offered = [question.id for question in checklist.questions.values() if question.offer_last]
    suggestions: dict[str, Suggestion] = {}
    for system, other in _latest_contents(Assessment.objects.filter(team=assessment.team_id).exclude(pk=assessment.pk)):
        for question in offered:
            if other.answer(question) not in ("", "none"):  # "None of these" switches checks off
                suggestions.setdefault(question, Suggestion(other.answer(question), f"As for {system}."))
    return suggestions
