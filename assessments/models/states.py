"""The states of a revision."""

from django.db import models


class State(models.TextChoices):
    DRAFT = "draft"
    IN_REVIEW = "in_review", "In review"
    IN_FORCE = "in_force", "In force"
    REOPENED = "reopened", "Re-opened"
    SUPERSEDED = "superseded"
    REVOKED = "revoked"


WORKING = (State.DRAFT, State.IN_REVIEW)


STANDING = (State.IN_FORCE, State.REOPENED)
