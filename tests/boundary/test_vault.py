import pytest

from boundary.vault import DecryptionError, decrypt, encrypt


def test_a_secret_comes_back_and_never_encrypts_the_same_twice():
    first, second = encrypt("a secret", "ours"), encrypt("a secret", "ours")
    assert first != second
    assert decrypt(first, "ours") == decrypt(second, "ours") == "a secret"


def test_another_purpose_another_key_or_damage_decrypts_nothing(settings):
    encrypted = encrypt("a secret", "ours")
    for text, purpose in ((encrypted, "theirs"), (encrypted[4:], "ours"), ("", "ours"), ("é", "ours")):
        with pytest.raises(DecryptionError):
            decrypt(text, purpose)
    settings.ENCRYPTION_KEY = "another key, as long as the first one was"
    with pytest.raises(DecryptionError):
        decrypt(encrypted, "ours")
