"""A stored answer as a person reads it."""

from decimal import Decimal

from checklists.checklist import Question
from fieldkit.wording import figure

YES_NO = {"yes": "Yes", "no": "No"}


def options(question: Question) -> dict[str, str]:
    return YES_NO if question.type == "yes_no" else question.options


def in_words(question: Question, value: str) -> str:
    """Choices by their labels, and numbers with their units. Nothing is rounded."""
    if labels := options(question):
        return ", ".join(labels.get(part, part) for part in value.split(","))
    if not value or question.type not in ("count", "money", "percent"):
        return value
    number = figure(Decimal(value))
    if question.type == "money":
        whole, _, fraction = number.partition(".")
        return f"${whole}.{fraction.ljust(2, '0')}"
    return f"{number}%" if question.type == "percent" else number
