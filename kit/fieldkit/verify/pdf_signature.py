"""Checking that a PDF is, to the byte, what `records.pdf.signing` signed."""

import hashlib
import re
from typing import Any

import pypdfium2
from asn1crypto import cms, tsp, x509  # noqa: F401  (importing tsp registers the signing-certificate attribute)
from cryptography.hazmat.primitives.asymmetric import ec

from fieldkit import seals
from fieldkit.seals import NotVerified

CHANGED = "The PDF was changed after it was signed."
_RANGE = re.compile(rb"/ByteRange \[ ?0 (\d{1,12}) (\d{1,12}) (\d{1,12}) ?\]")


def attachments(pdf: bytes, public_keys_pem: bytes) -> dict[str, bytes]:
    """The files in a PDF, by name. Raises `NotVerified` unless one of the keys signed it, and no byte has changed."""
    _check_signature(pdf, seals.public_keys(public_keys_pem))
    with pypdfium2.PdfDocument(pdf) as document:
        files = map(document.get_attachment, range(document.count_attachments()))
        return {file.get_name(): bytes(file.get_data()) for file in files}


def _check_signature(pdf: bytes, keys: list[ec.EllipticCurvePublicKey]) -> None:
    """Stricter than a PDF reader, which accepts later edits and changes within the signature's own bytes.

    It works on the bytes, so that no PDF is parsed until it is known to be ours.
    """
    ranges = _RANGE.findall(pdf)
    if not ranges:
        raise NotVerified("The PDF is not signed. A preview is not a record, and printing one to PDF drops its seal.")
    start, end, rest = map(int, ranges[-1])
    if end + rest < len(pdf):
        raise NotVerified("Something was added to the PDF after it was signed.")
    if end + rest > len(pdf):
        raise NotVerified("The PDF was cut short or changed after it was signed.")
    try:
        signed = cms.ContentInfo.load(bytes.fromhex(pdf[start + 1 : end - 1].decode()))["content"]
        certificate = signed["certificates"][0].chosen
        signer = signed["signer_infos"][0]
        attributes = signer["signed_attrs"].untag().dump()
        signature = signer["signature"].native
    except (ValueError, TypeError, LookupError, AttributeError):
        raise NotVerified(CHANGED) from None
    if not any(seals.is_signed(attributes, signature, key) for key in keys):
        raise NotVerified("The PDF's signature does not match: it was changed, or none of these keys made it.")
    try:
        values = {attribute["type"]: attribute["values"][0] for attribute in cms.CMSAttributes.load(attributes).native}
        digests = values["message_digest"], values["signing_certificate_v2"]["certs"][0]["cert_hash"]
    except (ValueError, LookupError):  # the key signed it, but not as a PDF's signature
        raise NotVerified(CHANGED) from None
    if digests != (hashlib.sha256(pdf[:start] + pdf[end:]).digest(), hashlib.sha256(certificate.dump()).digest()):
        raise NotVerified(CHANGED)
    expected = _build_container(certificate, attributes, signature).hex().upper().encode()
    if pdf[start:end] != b"<%b>" % expected.ljust(end - start - 2, b"0"):
        raise NotVerified(CHANGED)


def _build_container(certificate: x509.Certificate, attributes: bytes, signature: bytes) -> bytes:
    """The CMS structure expected around the signature. It is not itself signed, so it is rebuilt and compared."""
    sha256: dict[str, Any] = {"algorithm": "sha256"}
    signer = {
        "version": "v1",
        "sid": {"issuer_and_serial_number": {"issuer": certificate.issuer, "serial_number": certificate.serial_number}},
        "digest_algorithm": sha256,
        "signed_attrs": cms.CMSAttributes.load(attributes),
        "signature_algorithm": {"algorithm": "sha256_ecdsa"},
        "signature": signature,
    }
    content = {
        "version": "v1",
        "digest_algorithms": [sha256],
        "encap_content_info": {"content_type": "data"},
        "certificates": [certificate],
        "signer_infos": [signer],
    }
    return bytes(cms.ContentInfo({"content_type": "signed_data", "content": content}).dump())
