"""Secrets at rest: AES-256-GCM under a key that is not in the database."""

import hashlib
import os
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

NONCE_BYTES = 12


class DecryptionError(Exception):
    """The secret was encrypted under another key or for another purpose, or has been altered."""


def encrypt(secret: str, purpose: str) -> str:
    """`purpose` says whose the secret is and what it is for. A copy moved to any other purpose does not decrypt."""
    nonce = os.urandom(NONCE_BYTES)
    return b64encode(nonce + _cipher().encrypt(nonce, secret.encode(), purpose.encode())).decode()


def decrypt(encrypted: str, purpose: str) -> str:
    try:
        raw = b64decode(encrypted)
        return _cipher().decrypt(raw[:NONCE_BYTES], raw[NONCE_BYTES:], purpose.encode()).decode()
    except (InvalidTag, ValueError):
        raise DecryptionError from None


def _cipher() -> AESGCM:
    return AESGCM(hashlib.sha256(settings.ENCRYPTION_KEY.encode()).digest())
