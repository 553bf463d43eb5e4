"""Signing a PDF (PAdES) with the key that makes seals. `fieldkit.verify.pdf_signature` checks the result."""

from datetime import UTC, datetime
from io import BytesIO

from asn1crypto import x509
from cryptography import x509 as certificates
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers

from fieldkit import seals

SIGNATURE_HEX_DIGITS = 4096  # reserved in the PDF


class _Signer(signers.Signer):
    def __init__(self, key: ec.EllipticCurvePrivateKey) -> None:
        super().__init__(signing_cert=_certificate(key))
        self.key = key

    async def async_sign_raw(self, data: bytes, digest_algorithm: str, dry_run: bool = False) -> bytes:
        return seals.sign(data, self.key)


def sign(pdf: bytes, key: ec.EllipticCurvePrivateKey) -> bytes:
    details = signers.PdfSignatureMetadata("Seal", md_algorithm="sha256", subfilter=fields.SigSeedSubFilter.PADES)
    signed = signers.sign_pdf(
        IncrementalPdfFileWriter(BytesIO(pdf)), details, _Signer(key), bytes_reserved=SIGNATURE_HEX_DIGITS
    )
    return bytes(signed.getvalue())


def _certificate(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    """A self-signed certificate. It is deterministic, so a PDF viewer that trusts it once trusts every record."""
    key_id = seals.key_id(key.public_key())
    name = certificates.Name.from_rfc4514_string(f"CN=Readygate signing key {key_id[:16]}")
    usage = certificates.KeyUsage(True, True, False, False, False, False, False, False, False)  # to sign, only
    certificate = (
        certificates.CertificateBuilder(name, name, key.public_key(), int(f"1{key_id[:30]}", 16))
        .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))  # RFC 5280's "no end"
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256(), ecdsa_deterministic=True)
    )
    return x509.Certificate.load(certificate.public_bytes(serialization.Encoding.DER))
