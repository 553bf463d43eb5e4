import json
from base64 import b64decode, b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.seals import NotVerified, Predicate, SealedDecision, Statement, Subject, open_bundle, seal


class Note(Predicate):
    TYPE = "urn:example:note"
    text: str


def pem(*keys):
    return b"".join(key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo) for key in keys)


KEY, OTHER = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())


def sealed(text="Hello", kind=Note):
    return seal(Statement(subject=[Subject.of("a.txt", "0" * 64)], predicate=kind(text=text)), KEY).encode()


@given(st.text())
def test_what_is_sealed_comes_back_with_any_list_that_holds_its_key(text):
    assert open_bundle(sealed(text), pem(OTHER, KEY), Note).predicate.text == text


def test_a_key_file_saved_on_windows_with_a_comment_reads_the_same():
    saved = b"\xef\xbb\xbfOur key\r\n" + pem(KEY).replace(b"\n", b"\r\n")
    assert open_bundle(sealed(), saved, Note).subject[0].name == "a.txt"


def test_any_changed_byte_is_caught():
    bundle, keys = sealed(), pem(KEY)
    for place in range(len(bundle)):
        for flip in (1, 32):
            with pytest.raises(NotVerified):
                open_bundle(bundle[:place] + bytes([bundle[place] ^ flip]) + bundle[place + 1 :], keys, Note)


def test_the_twin_that_anyone_can_make_of_a_signature_is_refused():
    bundle = sealed()
    signature = json.loads(bundle)["dsseEnvelope"]["signatures"][0]["sig"].encode()
    r, s = utils.decode_dss_signature(b64decode(signature))
    twin = b64encode(utils.encode_dss_signature(r, KEY.curve.group_order - s))

    with pytest.raises(NotVerified, match="does not match"):
        open_bundle(bundle.replace(signature, twin), pem(KEY), Note)


def test_a_statement_of_another_type_is_refused():
    with pytest.raises(NotVerified, match="wrong type: 'urn:example:note'"):
        open_bundle(sealed(), pem(KEY), SealedDecision)


def test_a_statement_that_only_claims_the_type_is_refused():
    class Pretender(Note):
        TYPE = SealedDecision.TYPE

    with pytest.raises(NotVerified, match="is not a statement of the type"):
        open_bundle(sealed(kind=Pretender), pem(KEY), SealedDecision)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        (pem(OTHER), "none of these keys"),
        (b"", "must hold P-256"),
        (pem(ed25519.Ed25519PrivateKey.generate()), "must hold P-256"),
        (pem(KEY)[:40] + pem(KEY)[60:], "damaged"),
    ],
    ids=["another", "none", "another kind", "damaged"],
)
def test_a_wrong_key_is_refused(keys, why):
    with pytest.raises(NotVerified, match=why):
        open_bundle(sealed(), keys, Note)


NAMES = st.sampled_from(["dsseEnvelope", "payload", "signatures", "sig"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner)
)


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()) | st.just(b"[" * 100_000))
def test_anything_else_is_refused_by_name(bundle):
    with pytest.raises(NotVerified):
        open_bundle(bundle, pem(KEY), Note)
