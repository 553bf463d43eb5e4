"""API tokens. A token acts as its maker, limited by its scopes and by the roles that its maker has at that moment."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Max, QuerySet
from django.urls import reverse

from fieldkit.errors import UserError
from fieldkit.wording import day, listed
from ledger.chain import append_entry
from teams.access import require_role
from teams.links import RepeatError, hash_token, new_token
from teams.models import Member, Role, Scope, Token
from teams.notices import notify_members

PREFIX = "rg_"
MAX_DAYS = 365
MAX_TOKENS_PER_MEMBER = 100
USED_AT_PRECISION = timedelta(minutes=5)
ROLES_BY_SCOPE: dict[Scope, tuple[Role, ...]] = {
    Scope.GATE: (Role.LEAD, Role.REVIEWER, Role.ADMIN),  # each answer is logged, and an auditor writes nothing
    Scope.READ: tuple(Role),
    Scope.WRITE: (Role.LEAD,),
    Scope.SOURCES: (Role.LEAD, Role.ADMIN),
}


class InvalidTokenError(UserError):
    """The token is unknown, expired or revoked. The message says which."""


def scopes_open_to(member: Member) -> list[Scope]:
    return [scope for scope, roles in ROLES_BY_SCOPE.items() if member.holds(*roles)]


def active_tokens(tokens: QuerySet[Token], now: datetime) -> QuerySet[Token]:
    return tokens.filter(revoked_at=None, expires_at__gt=now)


def latest_token_id(maker: Member) -> int:
    return maker.tokens.aggregate(latest=Max("pk"))["latest"] or 0


def refuse_repeat(maker: Member, name: str, seen: int) -> None:
    """Refuse a form that has already made its token. `seen` is the `latest_token_id` when it was drawn."""
    if maker.tokens.filter(name=name, pk__gt=seen).exists():
        raise RepeatError(
            f"You have already made the token “{name}”, and its secret is shown only once. If you did not copy it, "
            "revoke it and make another."
        )


@transaction.atomic
def create_token(
    maker: Member, name: str, scopes: Collection[Scope], days: int, now: datetime, seen: int | None = None
) -> tuple[Token, str]:
    """Create a token. Also returns its secret, which is not stored."""
    # Lock the maker, so that a concurrent deactivation cannot miss this token.
    maker = Member.objects.select_for_update(no_key=True).get(pk=maker.pk)
    if seen is not None:
        refuse_repeat(maker, name, seen)
    for scope in scopes:
        require_role(maker, *ROLES_BY_SCOPE[scope])
    if not scopes or not 1 <= days <= MAX_DAYS:
        raise UserError(f"A token needs at least one scope, and lasts from 1 to {MAX_DAYS} days.")
    if active_tokens(maker.tokens.all(), now).count() >= MAX_TOKENS_PER_MEMBER:
        raise UserError(
            f"You have {MAX_TOKENS_PER_MEMBER} working tokens, the most that one person may. Revoke one first."
        )
    secret = PREFIX + new_token()
    token = maker.tokens.create(
        team_id=maker.team_id,
        name=name,
        scopes=[scope.value for scope in Scope if scope in scopes],
        secret_hash=hash_token(secret),
        ending=secret[-4:],
        expires_at=now + timedelta(days),
    )
    summary = f"Made the token “{name}” ({listed(token.scopes)}), until {day(token.expires_at)}"
    _record_change(token, maker, "token.made", summary, now)
    return token, secret


@transaction.atomic
def revoke(member: Member, token: Token, now: datetime) -> None:
    """Revoke a token, as its maker or an admin of its team. Notifies the maker if someone else did it."""
    if member.pk != token.maker_id and not (member.is_admin and member.team_id == token.team_id):
        raise PermissionDenied("Only a token's maker or an admin can revoke it.")
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=now):
        text = f"{member.name} revoked your token “{token.name}”."
        notify_members({token.maker_id} - {member.pk}, text, reverse("teams:tokens"))
        _record_change(token, member, "token.revoked", f"Revoked the token “{token.name}”", now)


def authenticate(secret: str, now: datetime) -> Token:
    """The token with this secret, or `InvalidTokenError`. Updates `used_at`, and makes `maker.signed_as` name it."""
    try:
        token = Token.objects.select_related("maker__user").get(secret_hash=hash_token(secret))
    except Token.DoesNotExist:
        raise InvalidTokenError("The token is not one that this server made. Check that it was copied whole.") from None
    if not (token.maker.is_active and token.maker.user.is_active):
        raise InvalidTokenError("The token's maker has been deactivated. Someone else must make a new one.")
    if token.revoked_at:
        raise InvalidTokenError(f"The token was revoked on {day(token.revoked_at)}.")
    if token.expires_at <= now:
        raise InvalidTokenError(f"The token expired on {day(token.expires_at)}. Make a new one.")
    if token.used_at is None or now - token.used_at >= USED_AT_PRECISION:
        token.used_at = now
        token.save(update_fields=["used_at"])
    token.maker.token_name = token.name
    return token


def require_scope(token: Token, *scopes: Scope) -> None:
    """The token must have one of `scopes`, and its maker must still hold a role that allows it."""
    granted = [scope for scope in scopes if scope in token.scopes]
    if not granted:
        raise PermissionDenied(f"This needs a token with the {' or '.join(scopes)} scope.")
    if not set(granted) & set(scopes_open_to(token.maker)):
        raise PermissionDenied(f"The token's maker no longer has the {' or '.join(ROLES_BY_SCOPE[granted[0]])} role.")


def _record_change(token: Token, actor: Member, action: str, summary: str, now: datetime) -> None:
    append_entry(
        token.team_id, actor.signed_as, action, f"token:{token.pk}", summary, now, scopes=" ".join(token.scopes)
    )
