"""A record's PDF signature (PAdES), made with the key that makes seals."""

import hashlib
import re
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

from asn1crypto import cms, x509
from cryptography import x509 as certificates
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign import fields, signers

from formats import seals
from formats.seals import NotVerified

SIGNATURE_ROOM = 4096  # hexadecimal digits
CHANGED = "The PDF was changed after it was signed."
_RANGE = re.compile(rb"/ByteRange \[ ?0 (\d{1,12}) (\d{1,12}) (\d{1,12}) ?\]")


class _Signer(signers.Signer):
    def __init__(self, key: ec.EllipticCurvePrivateKey) -> None:
        super().__init__(signing_cert=_certificate(key))
        self.key = key

    async def async_sign_raw(self, data: bytes, digest_algorithm: str, dry_run: bool = False) -> bytes:
        return seals.sign(data, self.key)


def sign(pdf: bytes, key: ec.EllipticCurvePrivateKey) -> bytes:
    details = signers.PdfSignatureMetadata("Seal", md_algorithm="sha256", subfilter=fields.SigSeedSubFilter.PADES)
    signed = signers.sign_pdf(
        IncrementalPdfFileWriter(BytesIO(pdf)), details, _Signer(key), bytes_reserved=SIGNATURE_ROOM
    )
    return bytes(signed.getvalue())


def attachments(pdf: bytes, public_keys_pem: bytes) -> dict[str, bytes]:
    """The files in a PDF, by name. Raises `NotVerified` unless one of the keys signed it, and no byte has changed."""
    _check_signature(pdf, seals.public_keys(public_keys_pem))
    try:
        listed = PdfFileReader(BytesIO(pdf)).root["/Names"]["/EmbeddedFiles"]["/Names"]
    except KeyError:
        return {}
    return {str(spec["/UF"]): spec["/EF"]["/F"].data for spec in (one.get_object() for one in listed[1::2])}


def _check_signature(pdf: bytes, keys: list[ec.EllipticCurvePublicKey]) -> None:
    """Stricter than a PDF reader, which lets pass later edits and changes within the signature's own bytes.

    It works on the bytes, so that no PDF is parsed until it is known to be ours.
    """
    found = _RANGE.findall(pdf)
    if not found:
        raise NotVerified("The PDF is not signed. A preview is not a record, and printing one to PDF drops its seal.")
    start, end, rest = map(int, found[-1])
    if end + rest < len(pdf):
        raise NotVerified("Something was added to the PDF after it was signed.")
    if end + rest > len(pdf):
        raise NotVerified("The PDF was cut short or changed after it was signed.")
    try:
        signed = cms.ContentInfo.load(bytes.fromhex(pdf[start + 1 : end - 1].decode()))["content"]
        certificate, signer = signed["certificates"][0].chosen, signed["signer_infos"][0]
        attributes, signature = signer["signed_attrs"], signer["signature"].native
        message = attributes.untag().dump()
        expected = _container(certificate, message, signature)
        said = {one["type"]: one["values"][0] for one in attributes.native}
        digests = said["message_digest"], said["signing_certificate_v2"]["certs"][0]["cert_hash"]
    except (ValueError, TypeError, LookupError, AttributeError):
        raise NotVerified(CHANGED) from None
    if not any(seals.is_signed(message, signature, key) for key in keys):
        raise NotVerified("The PDF's signature does not match: it was changed, or none of these keys made it.")
    if digests != (hashlib.sha256(pdf[:start] + pdf[end:]).digest(), certificate.sha256):
        raise NotVerified(CHANGED)
    if pdf[start:end] != b"<%b>" % expected.hex().upper().encode().ljust(end - start - 2, b"0"):
        raise NotVerified(CHANGED)


def _container(certificate: x509.Certificate, attributes: bytes, signature: bytes) -> bytes:
    """The one way in which a signature may be wrapped. Nothing signs the wrapping, so it is compared with this."""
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


def _certificate(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    """PDF signatures need one. It is the same each time, so a reader that is told to trust it trusts every record."""
    key_id = seals.key_id(key.public_key())
    name = certificates.Name.from_rfc4514_string(f"CN=Readygate signing key {key_id[:16]}")
    usage = certificates.KeyUsage(True, True, False, False, False, False, False, False, False)  # to sign, only
    made = (
        certificates.CertificateBuilder(name, name, key.public_key(), int(f"1{key_id[:30]}", 16))
        .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))  # RFC 5280's "no end"
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256(), ecdsa_deterministic=True)
    )
    return x509.Certificate.load(made.public_bytes(serialization.Encoding.DER))
