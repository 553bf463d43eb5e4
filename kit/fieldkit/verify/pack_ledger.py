"""Checking the ledger's entries in an audit pack. They are an extract, so the chain has gaps."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from fieldkit.seals import LedgerHead, NotVerified


class AdmissionEntry(NamedTuple):
    """What a `build.admitted` entry says."""

    ledger: LedgerHead
    decision: str  # the SHA-256 of its frozen revision
    build: str


def read_admission_entries(lines: Iterable[bytes]) -> set[AdmissionEntry]:
    """Raises `NotVerified` unless every entry has its hash, and names the one before it where that is here too."""
    admitted = set()
    before = None
    for line in lines:
        entry = json.loads(line)
        head = LedgerHead(sequence=entry["sequence"], hash=entry.pop("hash"))
        if _digest(entry) != head.hash:
            raise NotVerified(f"Ledger entry {head.sequence} was changed after it was written.")
        if before and before.sequence + 1 == head.sequence and before.hash != entry["previous"]:
            raise NotVerified(f"Ledger entry {head.sequence} does not follow from the one before it.")
        if entry["action"] == "build.admitted":
            admitted.add(AdmissionEntry(head, entry["data"]["sha256"], entry["data"]["build"]))
        before = head
    return admitted


def _digest(fields: dict[str, Any]) -> str:
    """Of their RFC 8785 form. `json.dumps` gives that, since an entry has only ASCII keys and whole numbers."""
    canonical = json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode()).hexdigest()
