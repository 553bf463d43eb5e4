"""Checking a record offline, with nothing but the file and the public keys."""

import hashlib
from pathlib import Path

from formats import seals
from formats.seals import Decision, NotVerified, Statement

MAX_RECORD_BYTES = 256 * 1024 * 1024


def open_record(path: Path, keys_pem: bytes) -> Statement[Decision]:
    """The decision in a record's PDF or bundle. Raises `NotVerified` unless all of it holds, or `OSError`.

    It shows what was signed, and not that the decision still stands.
    """
    with path.open("rb") as file:
        return read_record(file.read(MAX_RECORD_BYTES + 1), keys_pem)


def read_record(record: bytes, keys_pem: bytes) -> Statement[Decision]:
    """As `open_record`, from the file's bytes."""
    if len(record) > MAX_RECORD_BYTES:
        raise NotVerified(f"It is larger than {MAX_RECORD_BYTES // 2**20} MB, which no record is.")
    if is_pdf(record):
        return _open_pdf(record, keys_pem)
    if not record.lstrip().startswith(b"{"):
        raise NotVerified("There is nothing to verify: it is neither a record's PDF nor its bundle.")
    return seals.open_bundle(record, keys_pem, Decision)


def is_pdf(start: bytes) -> bool:
    return start.startswith(b"%PDF-")


def _open_pdf(pdf: bytes, keys_pem: bytes) -> Statement[Decision]:
    from formats import seals_pdf  # slow to import, and a bundle does not need it

    attached = seals_pdf.attachments(pdf, keys_pem)
    if attached.keys() != {seals.BUNDLE, seals.REVISION}:
        raise NotVerified(f"A record has {seals.BUNDLE} and {seals.REVISION} attached and no more. This PDF does not.")
    statement = seals.open_bundle(attached[seals.BUNDLE], keys_pem, Decision)
    if hashlib.sha256(attached[seals.REVISION]).hexdigest() != statement.subject[0].digest.sha256:
        raise NotVerified("The revision in the PDF is not the one that its seal names.")
    return statement
