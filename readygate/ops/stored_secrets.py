"""Whether this process's encryption key is the one under which the database's secrets were stored."""

from contextlib import suppress

from boundary import vault
from outbox import channels
from teams import two_step
from watches import keys

WRONG_KEY = (
    "The encryption key opens none of the stored API keys, channels and second factors. "
    "Check READYGATE_ENCRYPTION_KEY, or the file encryption-key."
)


def key_is_wrong() -> bool:
    """True if there are secrets and none decrypts. One is enough: after a key is lost, they are re-entered singly."""
    stored = [*two_step.encrypted_secrets(), *channels.encrypted_secrets(), *keys.encrypted_secrets()]
    for encrypted, purpose in stored:
        with suppress(vault.DecryptionError):
            vault.decrypt(encrypted, purpose)
            return False
    return bool(stored)
