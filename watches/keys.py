"""API keys. A key is encrypted for one team, address and header, and decrypts for no other."""

from datetime import datetime

from django.db import transaction

from boundary import vault
from ledger import chain
from teams.models import Member
from watches.extract.extraction import UnreadableError
from watches.models import ApiKey, KeyStyle, Preview

ANTHROPIC_VERSION = "2026-10-21"


def new_key(member: Member, address: str, style: str, secret: str, now: datetime) -> ApiKey:
    """An encrypted key that is not saved yet."""
    key = ApiKey(team=member.team, address=address, style=style, given_at=now)
    key.encrypted = vault.encrypt(secret, _purpose(key))
    return key


def saved_key(member: Member, address: str) -> ApiKey | None:
    return member.team.api_keys.filter(address=address).first()


@transaction.atomic
def save_key(member: Member, key: ApiKey, now: datetime) -> ApiKey:
    """Save a new key, in place of the one that the team had for its address."""
    fields = {"style": key.style, "encrypted": key.encrypted, "given_at": now}
    saved, is_first = ApiKey.objects.update_or_create(team=key.team, address=key.address, defaults=fields)
    _log(member, saved, "given" if is_first else "replaced", now)
    return saved


def save_previewed_key(member: Member, preview: Preview, now: datetime) -> ApiKey | None:
    """The team's key for a preview, saved first if it was typed for the preview and none has been given since."""
    saved = saved_key(member, preview.key_address)
    if not preview.key_encrypted or (saved and saved.given_at >= preview.made_at):
        return saved
    typed = ApiKey(
        team=member.team, address=preview.key_address, style=preview.key_style, encrypted=preview.key_encrypted
    )
    return save_key(member, typed, now)


@transaction.atomic
def delete_key(member: Member, key: ApiKey, now: datetime) -> None:
    _log(member, key, "forgotten", now)
    key.delete()


def covers(address: str, url: str) -> bool:
    """Whether a key given for `address` may be sent to `url`."""
    return url == address or url.startswith(f"{address}/")


def secret_for(key: ApiKey, url: str) -> str:
    if not covers(key.address, url):
        raise UnreadableError("Its API key was given for another address.")
    try:
        return vault.decrypt(key.encrypted, _purpose(key))
    except vault.DecryptionError:
        raise UnreadableError(
            "Its API key cannot be decrypted: the encryption key has changed. Enter it again."
        ) from None


def headers(style: str, secret: str) -> dict[str, str]:
    if style == KeyStyle.ANTHROPIC:
        return {"x-api-key": secret, "anthropic-version": ANTHROPIC_VERSION}
    if style == KeyStyle.GOOGLE:
        return {"x-goog-api-key": secret}
    if style == KeyStyle.AZURE:
        return {"api-key": secret}
    return {"Authorization": f"Bearer {secret}"}


def encrypted_secrets() -> list[tuple[str, str]]:
    """Every stored key, encrypted, with the purpose that is needed to decrypt it."""
    return [(key.encrypted, _purpose(key)) for key in ApiKey.objects.all()]


def _purpose(key: ApiKey) -> str:
    return f"api key {key.team_id} {key.style} {key.address}"


def _log(member: Member, key: ApiKey, action: str, now: datetime) -> None:
    summary = f"API key for {key.address} {action}"
    chain.append_entry(key.team_id, member.signed_as, f"api_key.{action}", f"api_key:{key.pk}", summary, now)
