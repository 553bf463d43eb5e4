"""Opening a record offline, with nothing but the file and the public keys."""

from pathlib import Path

from fieldkit import seals
from fieldkit.seals import NotVerified, SealedDecision, Statement

MAX_RECORD_BYTES = 256 * 1024 * 1024


def open_record(path: Path, keys_pem: bytes) -> Statement[SealedDecision]:
    """The decision in a record's PDF or bundle. Raises `NotVerified` if any check fails, or `OSError`.

    It shows what was signed, and not that the decision still stands.
    """
    with path.open("rb") as file:
        return read_record(file.read(MAX_RECORD_BYTES + 1), keys_pem)


def read_record(record: bytes, keys_pem: bytes) -> Statement[SealedDecision]:
    """As `open_record`, from the file's bytes."""
    if len(record) > MAX_RECORD_BYTES:
        raise NotVerified(f"It is larger than {MAX_RECORD_BYTES // 2**20} MB, which no record is.")
    if record.startswith(b"%PDF-"):
        return _read_pdf(record, keys_pem)
    if not record.lstrip().startswith(b"{"):
        raise NotVerified("There is nothing to verify: it is not a record's PDF, a bundle or an audit pack.")
    return seals.open_bundle(record, keys_pem, SealedDecision)


def _read_pdf(pdf: bytes, keys_pem: bytes) -> Statement[SealedDecision]:
    try:
        from fieldkit.verify import pdf_signature  # its libraries are optional, and slow to import
    except ModuleNotFoundError as error:
        raise NotVerified(
            "Checking a record's PDF needs the kit's pdf extra, which is not installed. "
            'Run pip install "readygate-kit[pdf] @ git+URL#subdirectory=kit", or use the decision\'s bundle.'
        ) from error

    attached = pdf_signature.attachments(pdf, keys_pem)
    if attached.keys() != {seals.BUNDLE, seals.REVISION}:
        raise NotVerified(f"A record has {seals.BUNDLE} and {seals.REVISION} attached and no more. This PDF does not.")
    return seals.open_decision(attached[seals.BUNDLE], attached[seals.REVISION], keys_pem)
