import base64
import gzip
import hashlib
import io
import json
import random
import string
import uuid
import warnings
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence import key_patterns, key_search


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Made here, so that no scanner takes this file for a leak."""
    return "".join(random.Random(length).choices(alphabet, k=length))


KEY = f"sk-proj-{noise(48)}"


def found(content):
    return [
        str(one) for one in key_search.search(io.BytesIO(content.encode() if isinstance(content, str) else content))
    ]


def zipped(*members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in members:
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        f"sk-ant-api03-{noise(90)}",
        f"sk-or-v1-{noise(64, '0123456789abcdef')}",
        json.dumps(f"the key is\n{KEY}"),
        f"AIza{noise(35)}",
        f"id=AKIA{noise(16, string.ascii_uppercase)}",
        f"hf_{noise(34, string.ascii_letters)}",
        f"ghp_{noise(36)}",
        f"sk_live_{noise(24)}",
        f"-----BEGIN RSA PRIVATE KEY-----\\n{noise(64)}",
        f'"apiKey": "{noise(32, "0123456789abcdef")}"',
        json.dumps(json.dumps({"x-api-key": noise(30)})),
        f"AWS_SECRET_ACCESS_KEY={noise(40)}",
        f'<property name="API_KEY" value="{noise(30)}"/>',
        f"api_key,{KEY}",
        f"AZURE_OPENAI_KEY={noise(32, '0123456789abcdef')}",
        f"export AZURE_OPENAI_KEY='{noise(84)}'",
        f'"azureKey": "{noise(32, "0123456789abcdef")}"',
        f"gateway_token: {noise(40, '0123456789ABCDEF')}",
        f"Authorization: Bearer {noise(30)}",
    ],
)
def test_a_key_is_found_once_with_its_line_and_never_repeated(text):
    (sighting,) = found(f"one\ntwo\n{text}\n{text}")
    assert sighting.startswith("line 3: ")
    assert not any(text[start : start + 8] in sighting for start in range(len(text) - 8))


@pytest.mark.parametrize(
    "text",
    [
        f'"sha256": "{hashlib.sha256().hexdigest()}", "id": "{uuid.UUID(int=7**45)}", "cache_key": "{noise(40)}"',
        f'"task-{noise(30)}" risk-assessment-of-the-2026-plan sk-learn-pipeline-for-the-2026-data',
        '"api_key": "OPENAI_API_KEY_FOR_STAGING_2", "apiKey": "{{ env.OPENAI_API_KEY }}", "api_key": "[REDACTED]"',
        "api_key=settings.providers.openai.api_key api_key = load_from_secret_manager(name)",
        f"sk-{'x' * 48} sk-your-key-goes-here-1a2b3c4d AKIAIOSFODNN7EXAMPLE Bearer YOUR_ACCESS_TOKEN_HERE",
        f'"max_tokens": 4096, "next_page_token": "{noise(40)}", "api_key": null',
        base64.b64encode(random.Random(1).randbytes(1_000_000)).decode(),
        *(
            f"{name}={hashlib.sha256().hexdigest()}"
            for name in ("key", "monkey", "CACHE_KEY", "idempotencyKey", "public_key", "KEY_SHA256", "next_page_token")
        ),
    ],
    ids=range(14),
)
def test_hashes_ids_names_and_placeholders_are_no_keys(text):
    assert found(text) == []


@given(st.integers(0, 5_000))
def test_a_key_is_found_whole_wherever_a_block_ends(offset):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(key_search, "BLOCK_BYTES", 1_500)
        (sighting,) = key_search.search(io.BytesIO(b"\n" * offset + KEY.encode() + b"\n" * (offset % 2_000)))
    assert (sighting.line, sighting.masked) == (offset + 1, "sk-p… (56 characters)")


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (f"\n{KEY}".encode("utf-16"), "line 2"),
        (gzip.compress(KEY.encode()), "line 1"),
        (zipped(("a.txt", "nothing"), ("xl/sharedStrings.xml", f"<t>{KEY}</t>")), "xl/sharedStrings.xml, line 1"),
        (zipped(("log.json", KEY), ("log.json", "replaced")), "log.json, line 1"),
        (zipped(("run.eval", zipped(("header.json", KEY)))), "run.eval/header.json, line 1"),
    ],
    ids=range(5),
)
def test_a_key_is_found_however_the_file_is_packed(content, place):
    assert [sighting.partition(":")[0] for sighting in found(content)] == [place]


def test_what_cannot_be_searched_says_so():
    bomb = zipped(("zeros", bytes(40 * 2**20)))
    deep = zipped(("a", zipped(("b", zipped(("c", zipped(("d", KEY))))))))
    for content in (bomb, zipped(("inner.zip", bomb)), deep, bomb[:-30], gzip.compress(KEY.encode())[:-12]):
        (sighting,) = found(content)
        assert "could not be searched" in sighting


@given(st.data())
def test_a_damaged_archive_never_crashes_the_search(data):
    content = bytearray(zipped(("a.txt", KEY), ("b.zip", zipped(("c", KEY))), ("d.gz", gzip.compress(b"e", mtime=0))))
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    assert KEY not in " ".join(found(bytes(content)))


def test_a_key_in_a_name_is_masked():
    assert key_patterns.mask(f"run {KEY}.json") == "run sk-p… (56 characters).json"
