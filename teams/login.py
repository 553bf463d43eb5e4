"""How django-allauth signs people in here."""

from typing import Any, NoReturn

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.auth_backends import AuthenticationBackend
from allauth.core import ratelimit
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from teams.models import Member, User


class Backend(AuthenticationBackend):  # type: ignore[misc]
    def get_user(self, user_id: int) -> User | None:
        """Load the person, their membership, team and unread count in one query, as every page needs all four."""
        member = Member.acting(user_id)
        if member is None:
            return User.objects.filter(pk=user_id, is_active=True).first()
        member.user.member = member
        return member.user


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "email_password_mismatch": "That email address and password do not match.",
        "too_many_login_attempts": "Too many wrong passwords for this account. Wait a few minutes and try again.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def respond_user_inactive(self, request: HttpRequest, user: User) -> NoReturn:
        raise PermissionDenied("This account is closed.")

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        # Counted by account and address together: by account alone a stranger could lock its owner out, and by
        # address alone they could lock out everyone behind the same proxy.
        limit = {"action": "login_failed_here", "key": f"{credentials['email'].lower()} {self.get_client_ip(request)}"}
        if not ratelimit.consume(request, **limit):
            raise self.validation_error("too_many_login_attempts")
        user: User | None = super().authenticate(request, **credentials)
        if user:
            ratelimit.clear(request, **limit)
        return user
