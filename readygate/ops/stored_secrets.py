"""Whether this process's encryption key is the one under which the database's secrets were stored."""

from collections.abc import Iterator
from contextlib import suppress

from boundary import vault
from outbox import channels
from teams import two_step
from watches import keys

WRONG_KEY = (
    "The encryption key opens none of the stored API keys, channels and second factors. "
    "Check READYGATE_ENCRYPTION_KEY, or the file encryption-key."
)


def _encrypted_secrets() -> Iterator[tuple[str, str]]:
    for module in (two_step, channels, keys):
        yield from module.encrypted_secrets()


def key_is_wrong() -> bool:
    """True if there are secrets and none decrypts. One is enough: after a key is lost, they are re-entered singly."""
    wrong = False
    for encrypted, purpose in _encrypted_secrets():
        with suppress(vault.DecryptionError):
            vault.decrypt(encrypted, purpose)
            return False
        wrong = True
    return wrong
