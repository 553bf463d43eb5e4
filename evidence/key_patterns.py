"""What looks like an API key, and how to name one without repeating it."""

import re
from collections.abc import Iterator

from fieldkit.documents import storable

AWS_ID = re.compile(rb"A[KS]IA[A-Z2-7]{16}(?![A-Za-z0-9])")
# Each pattern opens with a literal, which `re` finds many times faster than it tries alternatives.
KEY_FORMATS = {
    re.compile(pattern): what
    for pattern, what in {
        rb"sk-[\w-]{20,250}": "an OpenAI, Anthropic or gateway key",
        rb"rg_[\w-]{43}(?![\w-])": "a Readygate token",
        rb"sk_(?:live|test)_[A-Za-z0-9]{20,250}": "a Stripe key",
        rb"rk_live_[A-Za-z0-9]{20,250}": "a Stripe key",
        rb"gsk_[A-Za-z0-9]{48,60}": "a Groq key",
        rb"xai-[A-Za-z0-9]{60,100}": "an xAI key",
        rb"AIza[\w-]{35}(?![\w-])": "a Google key",
        AWS_ID.pattern: "an AWS key",
        rb"hf_[A-Za-z0-9]{34,40}(?!\w)": "a Hugging Face token",
        rb"gh[pousr]_[A-Za-z0-9]{36,250}": "a GitHub token",
        rb"github_pat_\w{60,250}": "a GitHub token",
        rb"glpat-[\w-]{20,250}": "a GitLab token",
        rb"xox[abprs]-[0-9]{6,20}-[\w-]{12,200}": "a Slack token",
        rb"PRIVATE KEY-----(?:\s|\\[rn]){1,40}[A-Za-z0-9+/]{40,80}": "a private key",
    }.items()
}
# A match counts only at the start of a word: not in "task-", nor in a run of base64.
WORD_START = re.compile(rb"(?:^|[^A-Za-z0-9+]|\\[nrt]|%[0-9A-Fa-f]{2})\Z")
ASSIGNMENT = rb"""(?:[\\"' ]{0,8}[:=][\\"' ]{0,8}|" value=")"""
VALUE = rb"([\w+/.~-]{16,500})(?![\w+/.~(-])"
# Field names that mark their value as a key. They are matched against lower-cased text.
FIELDS = [
    re.compile(pattern)
    for pattern in (
        rb"key(?:(?<=apikey)|(?<=api[_ -]key)|(?<=secret[_-]key)|(?<=secretkey)|(?<=access[_-]key)|(?<=accesskey)"
        rb"|(?<=master[_-]key)|(?<=subscription-key))" + ASSIGNMENT + VALUE,
        rb"token(?:(?<=api[_-]token)|(?<=apitoken)|(?<=auth[_-]token)|(?<=authtoken)|(?<=access[_-]token)"
        rb"|(?<=accesstoken)|(?<=refresh_token)|(?<=session_token)|(?<=readygate_token))" + ASSIGNMENT + VALUE,
        rb"secret(?:(?<=[_-]secret)|(?<=clientsecret)|(?<=apisecret))" + ASSIGNMENT + VALUE,
        rb"bearer " + VALUE,
    )
]
# Any other name ending in "key" or "token" counts if it is in upper case or its value is hexadecimal, unless NO_SECRET
# matches it.
LOOSE_FIELDS = [re.compile(word + ASSIGNMENT + VALUE) for word in (rb"key", rb"token")]
LOOSE_NAME = re.compile(rb"[\w-]+(?:[_-](?i:key|token)|[a-z0-9](?:Key|Token))")
NOT_IN_NAME = re.compile(rb"\\[nrt]|[^\w-]")
MAX_FIELD_NAME_LENGTH = 60
HEXADECIMAL = re.compile(rb"[0-9a-fA-F]{32,128}")
NO_SECRET = re.compile(
    rb"(?:cache|hash|sha\d*|md5|digest|checksum|commit|etag|idempotency|dedupe?|pub|public|gpg|partition|sort|row"
    rb"|object|s3|file|content|group|trace|task|run|sample|prompt|job|message|page|next|continuation|sync)"
    rb"[_-]?(?:key|token)$",
    re.IGNORECASE,
)
PLACEHOLDER = re.compile(
    rb"example|placeholder|redacted|your|dummy|sample|changeme|xxxxx|0000000|1234567|abcdefg", re.I
)
RUNS = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def mask(text: str) -> str:
    """The text with any key in it cut down to its first characters."""
    data = storable(text).encode()
    for key in {data[start:end] for start, end, _ in find_keys(data)}:
        data = data.replace(key, masked(key).encode())
    return data.decode()


def find_keys(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Where each key starts and ends, and what it seems to be."""
    ends = set()
    for pattern, description in KEY_FORMATS.items():
        for match in pattern.finditer(data):
            start, end = match.span()
            if WORD_START.search(data, max(0, start - 3), start) and _is_random(match[0]):
                ends.add(end)
                yield start, end, description
    lowered = data.lower()
    for field in (*FIELDS, *LOOSE_FIELDS):
        for match in field.finditer(lowered):
            start, end = match.span(1)
            if end in ends or (field in LOOSE_FIELDS and not _is_named_as_secret(data, match)):
                continue
            if _is_random(data[start:end]):
                ends.add(end)
                yield start, end, "the value of a field named like a key"


def _is_named_as_secret(data: bytes, match: re.Match[bytes]) -> bool:
    name = NOT_IN_NAME.split(data[max(0, match.start() - MAX_FIELD_NAME_LENGTH) : match.start()])[-1]
    name += NOT_IN_NAME.split(data[match.start() : match.start(1)])[0]
    is_likely = name.isupper() or HEXADECIMAL.fullmatch(match[1])
    return bool(is_likely and LOOSE_NAME.fullmatch(name) and not NO_SECRET.search(name))


def _is_random(key: bytes) -> bool:
    """It is neither a placeholder nor a name made of words, such as `OPENAI_API_KEY_2` or `secrets/prod-v2`."""
    if PLACEHOLDER.search(key):
        return False
    runs = [len(RUNS.findall(part)) for part in re.split(rb"[\W_]+", key)]
    return max(runs) >= 5 or sum(count - 1 for count in runs if count) >= 6 or bool(AWS_ID.fullmatch(key))


def masked(key: bytes) -> str:
    return f"{key[:4].decode()}… ({len(key)} characters)"
