from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    ADMIN = "admin"
    LEAD = "lead"
    REVIEWER = "reviewer"
    AUDITOR = "auditor"


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=120)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "email"
    objects: ClassVar[BaseUserManager["User"]] = BaseUserManager()

    def __str__(self) -> str:
        return self.name


class Team(models.Model):
    name = models.CharField(max_length=120)
    quorum = models.PositiveSmallIntegerField(default=1)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(quorum__gte=1), name="quorum_is_someone")]


class Member(models.Model):
    """A person in a team. Everything that a person does, they do as a member."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    is_admin = models.BooleanField(default=False)
    is_lead = models.BooleanField(default=False)
    is_reviewer = models.BooleanField(default=False)
    is_auditor = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    @property
    def name(self) -> str:
        return self.user.name

    @property
    def signed_as(self) -> str:
        """How the ledger and signatures name this person."""
        return f"{self.user.name} <{self.user.email}>"

    def holds(self, *roles: Role) -> bool:
        return any(getattr(self, f"is_{role}") for role in roles)


class Notice(models.Model):
    member = models.ForeignKey(Member, models.CASCADE, related_name="notices")
    text = models.TextField()
    path = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    read_at = models.DateTimeField(null=True)
